"""What the API takes and gives. Keys may be added; none is renamed while `schema_version` is 1."""

from datetime import datetime
from typing import Annotated, Any, Self

from django.conf import settings
from django.urls import reverse
from pydantic import BaseModel, ConfigDict, Field

from changesets import models
from gates.models import Outcome
from gates.report.document import Verdict

Number = Annotated[int, Field(ge=1, lt=2**31)]


class Body(BaseModel):
    # A misspelt `revision` must not pass for none.
    model_config = ConfigDict(extra="forbid")


class Document(BaseModel):
    schema_version: int = 1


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

    @classmethod
    def of(cls, change_set: models.ChangeSet, outcome: Outcome, verdict: Verdict, **more: Any) -> Self:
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
            **more,
        )


class Acted(ChangeSet):
    sentence: str


class ChangeSets(Document):
    count: int = Field(description="Of all that match.")
    change_sets: list[ChangeSet]


class Environment(BaseModel):
    name: str
    branch: str
    tip: str
    synced_at: datetime | None
    sync_error: str | None

    @classmethod
    def of(cls, row: models.Environment) -> Self:
        error = row.sync_error or None
        return cls(name=row.name, branch=row.branch, tip=row.tip, synced_at=row.synced_at, sync_error=error)


class Environments(Document):
    environments: list[Environment]
