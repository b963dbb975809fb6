"""What the API takes and gives. Keys may be added; none is renamed while `schema_version` is 1."""

from datetime import datetime
from typing import Annotated, Any, Self

from django.conf import settings
from django.urls import reverse
from pydantic import BaseModel, ConfigDict, Field

from changesets import models
from changesets.queries.discussion import PlacedComment
from changesets.queries.pulls import Delivery, Linked
from changesets.review.merged import how_it_went_in, merge_of
from gates.models import Outcome
from gates.report.document import Verdict

Number = Annotated[int, Field(ge=1, lt=2**31)]


class Body(BaseModel):
    # A misspelt `revision` must not pass for none.
    model_config = ConfigDict(extra="forbid")


class Document(BaseModel):
    schema_version: int = 1


class Merged(BaseModel):
    how: models.ChangeSet.Merged
    commit: str | None = Field(description="The first on the target branch that holds the change.")
    beneath: str | None = Field(description="The id of the change set that brought it along.")
    sentence: str

    @classmethod
    def of(cls, change_set: models.ChangeSet) -> Self | None:
        if (merge := merge_of(change_set)) is None:
            return None
        said = how_it_went_in(change_set)
        return cls(how=merge.how, commit=merge.commit or None, beneath=merge.beneath, sentence=said)


class PullRequest(BaseModel):
    number: int
    url: str
    state: str = Field(description="`open`, `closed` or `merged`, as last read from the git host.")
    draft: bool
    from_fork: bool
    delivery: Delivery = Field(description="Whether the git host shows the statuses that it should.")
    error: str | None

    @classmethod
    def of(cls, linked: Linked) -> Self:
        return cls.model_validate(vars(linked) | {"error": linked.error or None})


class ChangeSet(Document):
    id: str
    url: str
    environment: str
    branch: str
    title: str
    description: str
    author: str
    state: models.ChangeSet.State
    revision: int
    head: str
    applied_commit: str | None
    outcome: Outcome
    verdict: Verdict
    created_at: datetime
    updated_at: datetime
    merged: Merged | None = Field(default=None, description="How it went in, if not by an Apply of its own.")
    pull_request: PullRequest | None = None

    @classmethod
    def of(
        cls, change_set: models.ChangeSet, outcome: Outcome, verdict: Verdict, linked: Linked | None = None, **more: Any
    ) -> Self:
        return cls(
            id=change_set.pk,
            url=settings.RL_PUBLIC_URL + reverse("change_set", args=[change_set.pk]),
            environment=change_set.environment.name,
            branch=change_set.branch,
            title=change_set.title,
            description=change_set.description,
            author=change_set.author.username,
            state=models.ChangeSet.State(change_set.state),
            revision=change_set.revision.number,
            head=change_set.revision.head,
            applied_commit=change_set.applied_commit or None,
            outcome=outcome,
            verdict=verdict,
            created_at=change_set.created_at,
            updated_at=change_set.updated_at,
            merged=Merged.of(change_set),
            pull_request=PullRequest.of(linked) if linked else None,
            **more,
        )


class Acted(ChangeSet):
    sentence: str


class Proposed(ChangeSet):
    opened: bool = Field(description="False if the branch had an open change set already.")


class ChangeSets(Document):
    count: int = Field(description="Of all that match.")
    change_sets: list[ChangeSet]


class Comment(BaseModel):
    id: int
    author: str
    body: str
    revision: int
    reply_to: int | None = Field(description="The first comment of its thread.")
    path: str | None = Field(description="As the file is named now. Null for a comment on the whole.")
    side: models.Comment.Side
    line: int | None = Field(description="In the current diff.")
    outdated: bool
    quoted: str = Field(description="The line as it was. Only on the first comment of a thread, as is `resolved_by`.")
    resolved_by: str | None
    created_at: datetime

    @classmethod
    def of(cls, placed: PlacedComment) -> Self:
        made = placed.comment
        return cls(
            id=made.pk,
            author=made.author.username,
            body=made.body,
            revision=made.revision.number,
            reply_to=made.reply_to_id,
            path=placed.path or None,
            side=models.Comment.Side(made.side),
            line=placed.line,
            outdated=placed.is_outdated,
            quoted=made.quoted,
            resolved_by=made.resolved_by.username if made.resolved_by else None,
            created_at=made.created_at,
        )


class Comments(Document):
    comments: list[Comment]


class Environment(BaseModel):
    name: str
    branch: str
    tip: str
    synced_at: datetime | None
    sync_error: str | None
    folder: str | None = Field(default=None, description="The project's, or `.` for the top. Null until it is found.")
    keep_approvals: bool = Field(default=False, description="Over a revision whose own diff is unchanged.")

    @classmethod
    def of(cls, row: models.Environment) -> Self:
        plain = {key: getattr(row, key) for key in ("name", "branch", "tip", "synced_at", "keep_approvals")}
        return cls(**plain, sync_error=row.sync_error or None, folder=row.folder or None)


class Environments(Document):
    environments: list[Environment]
