from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from django.http import HttpResponse, JsonResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from changesets.actions import applying, proposing, reviewing
from changesets.actor import Actor
from changesets.errors import Forbidden, Invalid
from changesets.lookup import find_environment
from changesets.queries import admin, detail, listing
from console.api.auth import ApiRequest
from console.api.schemas import Acted, Body, ChangeSet, ChangeSets, Number
from gates.report.document import Report
from gates.serial import to_json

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


class Review(Body):
    revision: Number = Field(description="The one that you read. A newer one is a refusal.")
    body: str = ""


class Remark(Seen):
    body: str
    path: str = ""
    line: Number | None = None
    side: Literal["new", "old"] = "new"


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
    return ChangeSets(count=found.count(), change_sets=[ChangeSet.of(r.change_set, r.outcome, r.verdict) for r in rows])


@router.post("", response=ChangeSet)
def propose(request: ApiRequest, proposal: Proposal) -> ChangeSet:
    """Open a change set for a branch. Proposing your own open branch again takes in its new commits."""
    environment = proposal.environment or _only_environment(request.auth)
    made = proposing.propose(request.auth, environment, proposal.branch, proposal.title, proposal.description)
    return show(request, made.pk)


@router.get("/{change_set_id}", response=ChangeSet)
def show(request: ApiRequest, change_set_id: str) -> ChangeSet:
    return _summary(detail.detail(request.auth, change_set_id))


@router.get("/{change_set_id}/gates", response=ChangeSetReport)
def gates(request: ApiRequest, change_set_id: str) -> HttpResponse:
    """The report, cut down to what you may see. `verdict.settled` is false while any of it runs."""
    found = detail.detail(request.auth, change_set_id)
    about = {"change_set": _summary(found).model_dump(mode="json"), "judged": found.judged and to_json(found.judged)}
    return JsonResponse(to_json(found.report) | about)


@router.post("/{change_set_id}/submit", response=Acted)
def submit(request: ApiRequest, change_set_id: str) -> Acted:
    """Fetch the branch, ask again, wait a few seconds for the answer, and then submit or refuse."""
    proposing.submit(request.auth, change_set_id)
    return _acted(request, change_set_id, lambda now: f"Submitted. {now.report.verdict.submit.sentence}")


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
    """Check the verdict once more, and push exactly the tree that was judged."""
    done = applying.apply(request.auth, change_set_id, seen.revision)
    said = f"Applied to {done.environment.branch} as {done.applied_commit[:12]}."
    return _acted(request, change_set_id, lambda now: said)


@router.post("/{change_set_id}/comments", response=Acted)
def comment(request: ApiRequest, change_set_id: str, remark: Remark) -> Acted:
    """On the whole change set, or on a line of a file."""
    reviewing.comment(request.auth, change_set_id, **remark.model_dump())
    return _acted(request, change_set_id, lambda now: "Comment added.")


@router.post("/{change_set_id}/close", response=Acted)
def close(request: ApiRequest, change_set_id: str, closing: Closing = Closing()) -> Acted:  # noqa: B008
    proposing.close(request.auth, change_set_id, closing.reason)
    return _acted(request, change_set_id, lambda now: "Closed.")


def _summary(found: detail.Detail) -> ChangeSet:
    return ChangeSet.of(found.change_set, found.outcome, found.report.verdict)


def _acted(request: ApiRequest, change_set_id: str, sentence: Callable[[detail.Detail], str]) -> Acted:
    now = detail.detail(request.auth, change_set_id)
    return Acted.of(now.change_set, now.outcome, now.report.verdict, sentence=sentence(now))


def _only_environment(actor: Actor) -> str:
    names = [environment.name for environment, _ in admin.environments(actor)]
    if not names:
        raise Forbidden("That takes the author role in an environment.")
    if len(names) > 1:
        raise Invalid(f"Name the environment: {', '.join(names)}.", "environment")
    return names[0]
