from datetime import datetime

from ninja import File, Form, Router, UploadedFile
from pydantic import BaseModel, Field

from changesets.actions import sync, uploads
from changesets.queries import admin, resources
from changesets.rights import is_site_admin
from console.api.auth import ApiRequest
from console.api.schemas import Body, Document, Environment, Environments
from gates.release import RELEASE

router = Router(tags=["Environments"])


class Account(Document):
    name: str
    is_agent: bool
    is_site_admin: bool
    roles: dict[str, str] = Field(description="By environment.")
    scopes: list[str]
    release: str = Field(description="Of the server.")


class SyncRequest(Body):
    environment: str | None = Field(default=None, description="By default, all of yours.")


class DirectPush(BaseModel):
    environment: str
    name: str
    kind: str
    file: str
    commit: str
    outcome: str


class Warnings(Document):
    warnings: list[DirectPush]


class Artifacts(Document):
    commit: str
    tree: str
    sentence: str


class Snapshot(Document):
    taken_at: datetime
    sentence: str


@router.get("/me", response=Account, tags=["Account"])
def account(request: ApiRequest) -> Account:
    """Whose token this is, and what it may do."""
    actor = request.auth
    return Account(
        name=actor.account.username,
        is_agent=actor.is_agent,
        is_site_admin=is_site_admin(actor),
        roles={environment.name: role for environment, role in admin.environments(actor)},
        scopes=actor.token.scopes if actor.token else [],
        release=RELEASE,
    )


@router.get("/environments", response=Environments)
def list_environments(request: ApiRequest) -> Environments:
    return Environments(environments=[Environment.of(each) for each, _ in admin.environments(request.auth)])


@router.post("/sync", response=Environments)
def sync_now(request: ApiRequest, wanted: SyncRequest = SyncRequest()) -> Environments:  # noqa: B008
    """Fetch now. An environment whose repository did not answer has a `sync_error`."""
    return Environments(environments=[Environment.of(each) for each in sync.sync_now(request.auth, wanted.environment)])


@router.get("/warnings", response=Warnings)
def list_warnings(request: ApiRequest, environment: str = "", state: str = "") -> Warnings:
    """For admins: SQL that was pushed straight to a branch, and did not pass. `state=all` gives the rest too."""
    found = resources.warnings(request.auth, environment, state)
    fields = ("name", "kind", "file", "commit", "outcome")
    pushes = [DirectPush(environment=r.environment.name, **{key: getattr(r, key) for key in fields}) for r in found]
    return Warnings(warnings=pushes)


@router.post("/environments/{environment}/artifacts", response=Artifacts)
def upload_artifacts(
    request: ApiRequest,
    environment: str,
    commit: Form[str],
    manifest: File[UploadedFile],
    catalog: File[UploadedFile | None] = None,
) -> Artifacts:
    """dbt's artifacts for a commit, given by its whole id or as a branch. It takes the scope `upload`."""
    stored = uploads.upload_artifacts(request.auth, environment, commit, manifest.read(), _read(catalog))
    sentence = f"Uploaded the manifest{' and the catalog' if catalog else ''} of {stored.commit[:12]} to {environment}."
    return Artifacts(commit=stored.commit, tree=stored.tree, sentence=sentence)


@router.post("/environments/{environment}/metabase", response=Snapshot)
def upload_metabase(request: ApiRequest, environment: str, snapshot: File[UploadedFile]) -> Snapshot:
    """A snapshot from `rl metabase-extract`. It takes the scope `upload`."""
    stored = uploads.upload_metabase(request.auth, environment, snapshot.read())
    return Snapshot(taken_at=stored.taken_at, sentence=f"Uploaded the Metabase snapshot to {environment}.")


def _read(file: UploadedFile | None) -> bytes | None:
    return None if file is None else file.read()
