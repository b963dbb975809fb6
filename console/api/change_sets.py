from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from django.http import HttpResponseBase
from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set, find_environment
from changesets.actions import all_data, applying, checking, proposing, reviewing
from changesets.errors import Forbidden, Invalid
from changesets.queries import admin, detail, discussion, listing, pulls
from changesets.review.approvals import approvals_of
from console.api.auth import ApiRequest
from console.api.reports import report_response
from console.api.schemas import Acted, Body, ChangeSet, ChangeSets, Comment, Comments, Number, Proposed
from gates.common.serial import to_json
from gates.common.words import counted
from gates.report.document import Report

router = Router(tags=["Change sets"])


class Filters(BaseModel):
    environment: str = ""
    state: Literal["", "draft", "submitted", "approved", "applied", "closed"] = ""
    view: Literal["all", "open", "mine", "waiting"] = "all"
    search: str = ""
    limit: int = Field(100, ge=1, le=200)
    offset: int = Field(0, ge=0, le=10**9)


class Proposal(Body):
    branch: str
    environment: str | None = Field(default=None, description="Needed only by who has a role in several.")
    title: str = Field("", description="By default, the subject of the branch's last commit.")
    description: str = ""


class Seen(Body):
    revision: Number | None = Field(default=None, description="The one that you read. A newer one is a refusal.")


class Submission(Seen):
    # Submit was released taking no body, and so ignored any.
    model_config = ConfigDict(extra="ignore")


class Review(Body):
    revision: Number = Field(description="The one that you read. A newer one is a refusal.")
    body: str = ""


class Remark(Seen):
    body: str
    path: str = ""
    line: Number | None = None
    side: Literal["new", "old"] = "new"
    reply_to: Number | None = Field(default=None, description="The id of a comment on a line, to join its thread.")


class Resolution(Body):
    comment: Number = Field(description="The id of any comment of the thread.")
    resolved: bool = True


class Closing(Body):
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class ChangeSetReport(Report):
    change_set: ChangeSet
    judged: detail.Judged | None


@router.get("", response=ChangeSets)
def list_change_sets(request: ApiRequest, filters: Query[Filters]) -> ChangeSets:
    """The latest first."""
    if filters.environment:
        find_environment(request.auth, filters.environment)
    found = listing.change_sets(request.auth, filters.view, filters.search, filters.environment, filters.state)
    rows = found[filters.offset : filters.offset + filters.limit]
    linked = pulls.pull_requests_of([row.change_set for row in rows])
    shown = [ChangeSet.of(row.change_set, row.outcome, row.verdict, linked.get(row.change_set.pk)) for row in rows]
    return ChangeSets(count=found.count(), change_sets=shown)


@router.post("", response=Proposed)
def propose(request: ApiRequest, proposal: Proposal) -> Proposed:
    """Open a change set for a branch. Proposing your own open branch again takes in its new commits.

    A title or description that is given then replaces the earlier one.
    """
    environment = proposal.environment or _only_environment(request.auth)
    made, opened = proposing.open_or_update(
        request.auth, environment, proposal.branch, proposal.title, proposal.description
    )
    now = detail.detail(request.auth, made.pk)
    return Proposed.of(now.change_set, now.outcome, now.report.verdict, now.pull_request, opened=opened)


@router.get("/{change_set_id}", response=ChangeSet)
def show(request: ApiRequest, change_set_id: str) -> ChangeSet:
    return _summary(detail.detail(request.auth, change_set_id))


@router.get("/{change_set_id}/gates", response=ChangeSetReport)
def gates(request: ApiRequest, change_set_id: str) -> HttpResponseBase:
    """The report, cut down to what you may see. `verdict.settled` is false while any of it runs."""
    found = detail.detail(request.auth, change_set_id)
    about = {"change_set": _summary(found).model_dump(mode="json"), "judged": found.judged and to_json(found.judged)}
    return report_response(found.report, about)


@router.post("/{change_set_id}/submit", response=Acted)
def submit(request: ApiRequest, change_set_id: str, seen: Submission = Submission()) -> Acted:  # noqa: B008
    """Fetch the branch, ask again, wait a few seconds for the answer, and then submit or refuse.

    `revision` binds only a reviewer, who cannot approve what they submit.
    """
    done = checking.submit_seen(request.auth, change_set_id, seen.revision)

    def sentence(now: detail.Detail) -> str:
        has_cost = now.submit_costs_approval and done.submitter == request.auth.user
        return (
            f"Submitted. {now.report.verdict.submit.sentence}" + " As its submitter, you cannot approve it." * has_cost
        )

    return _acted(request, change_set_id, sentence)


@router.post("/{change_set_id}/check-again", response=Acted)
def check_again(request: ApiRequest, change_set_id: str) -> Acted:
    """Fetch the branch, ask again, and wait a few seconds for the answer. It never submits."""
    checking.check_again(request.auth, change_set_id)
    return _acted(request, change_set_id, lambda now: now.report.verdict.submit.sentence)


@router.post("/{change_set_id}/run-whole", response=Acted)
def run_whole(request: ApiRequest, change_set_id: str, seen: Seen = Seen()) -> Acted:  # noqa: B008
    """Run the present revision once on all the data, past the plane file's bound. It does not wait for the answer."""
    number = all_data.run_on_all_data(request.auth, change_set_id, seen.revision).revision.number
    return _acted(request, change_set_id, lambda now: f"A run of revision {number} on all the data is asked for.")


@router.post("/{change_set_id}/approve", response=Acted)
def approve(request: ApiRequest, change_set_id: str, review: Review) -> Acted:
    head = reviewing.approve(request.auth, change_set_id, review.revision, review.body).revision.head
    said = f"Approved revision {review.revision} ({head[:12]})."
    return _acted(
        request, change_set_id, lambda now: said if now.approvals.is_met else f"{said} {now.approvals.sentence}"
    )


@router.post("/{change_set_id}/request-changes", response=Acted)
def request_changes(request: ApiRequest, change_set_id: str, review: Review) -> Acted:
    reviewing.request_changes(request.auth, change_set_id, review.body, review.revision)
    return _acted(request, change_set_id, lambda now: "Changes requested. It is a draft again.")


@router.post("/{change_set_id}/apply", response=Acted)
def apply(request: ApiRequest, change_set_id: str, seen: Seen = Seen()) -> Acted:  # noqa: B008
    """Check the verdict once more, and push exactly the tree that was judged, or have the git host merge it."""
    done = applying.apply(request.auth, change_set_id, seen.revision)
    said = f"Applied to {done.environment.branch} as {done.applied_commit[:12]}."
    return _acted(request, change_set_id, lambda now: said)


@router.get("/{change_set_id}/comments", response=Comments)
def comments(request: ApiRequest, change_set_id: str) -> Comments:
    """The oldest first."""
    return Comments(comments=[Comment.of(each) for each in discussion.comments(request.auth, change_set_id)])


@router.post("/{change_set_id}/resolve", response=Acted)
def resolve(request: ApiRequest, change_set_id: str, resolution: Resolution) -> Acted:
    """Resolve a thread, or open it again."""
    reviewing.resolve(request.auth, change_set_id, resolution.comment, resolution.resolved)
    return _acted(request, change_set_id, lambda now: f"The thread is {'resolved' if resolution.resolved else 'open'}.")


@router.post("/{change_set_id}/comments", response=Acted)
def comment(request: ApiRequest, change_set_id: str, remark: Remark) -> Acted:
    """On the whole change set, on a line of a file, or as a reply."""
    reviewing.comment(request.auth, change_set_id, **remark.model_dump())
    return _acted(request, change_set_id, lambda now: "Comment added.")


@router.post("/{change_set_id}/close", response=Acted)
def close(request: ApiRequest, change_set_id: str, closing: Closing = Closing()) -> Acted:  # noqa: B008
    given = len(approvals_of(find_change_set(request.auth, change_set_id)).standing)
    proposing.close(request.auth, change_set_id, closing.reason)
    said = f"Closed. That voided {counted(given, 'approval')}." if given else "Closed."
    return _acted(request, change_set_id, lambda now: said)


def _summary(found: detail.Detail) -> ChangeSet:
    return ChangeSet.of(found.change_set, found.outcome, found.report.verdict, found.pull_request)


def _acted(request: ApiRequest, change_set_id: str, sentence: Callable[[detail.Detail], str]) -> Acted:
    now = detail.detail(request.auth, change_set_id)
    return Acted.of(now.change_set, now.outcome, now.report.verdict, now.pull_request, sentence=sentence(now))


def _only_environment(actor: Actor) -> str:
    names = [environment.name for environment, _ in admin.environments(actor)]
    if not names:
        raise Forbidden("That takes the author role in an environment.")
    if len(names) > 1:
        raise Invalid(f"Name the environment: {', '.join(names)}.", "environment")
    return names[0]
