from datetime import datetime

from ninja import File, Form, Router, UploadedFile
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from changesets.access.rights import grants_of, is_site_admin
from changesets.actions import sync, uploads
from changesets.errors import Invalid
from changesets.queries import admin, resources
from changesets.syncing.compiled import Checkout
from console.api.auth import ApiRequest
from console.api.schemas import Body, Document, Environment, Environments
from gates.release import RELEASE

router = Router(tags=["Environments"])


class Account(Document):
    name: str
    is_agent: bool
    is_site_admin: bool
    roles: dict[str, str] = Field(description="By environment.")
    grants: dict[str, list[str]] = Field(default={}, description="By environment, the patterns of the tables you see.")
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
    blocks: bool = Field(default=False, description="A broken policy or redline.yml, which blocks change sets.")
    affected_by: str | None = Field(default=None, description="A later push that changed what its SQL stands on.")


class Warnings(Document):
    warnings: list[DirectPush]


class Artifacts(Document):
    commit: str
    tree: str
    sentence: str


class MissingArtifacts(Document):
    missing: list[uploads.Missing] = Field(description="`change_set` is null for the environment's own branch.")


class Snapshot(Document):
    taken_at: datetime
    sentence: str


@router.get("/me", response=Account, tags=["Account"])
def account(request: ApiRequest) -> Account:
    """Whose token this is, and what it may do."""
    actor = request.auth
    held = admin.environments(actor)
    return Account(
        name=actor.account.username,
        is_agent=actor.is_agent,
        is_site_admin=is_site_admin(actor),
        roles={environment.name: role for environment, role in held},
        grants={environment.name: list(grants_of(actor, environment).patterns) for environment, _ in held},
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
    """For admins: what a push straight to a branch brought or broke. `state=all` gives the rest too."""
    found = resources.warnings(request.auth, environment, state)
    fields = ("name", "kind", "file", "commit", "outcome", "blocks")
    pushes = [
        DirectPush(
            environment=each.environment.name,
            affected_by=each.affected_by or None,
            **{key: getattr(each, key) for key in fields},
        )
        for each in found
    ]
    return Warnings(warnings=pushes)


@router.post("/environments/{environment}/artifacts", response=Artifacts)
def upload_artifacts(
    request: ApiRequest,
    environment: str,
    commit: Form[str],
    manifest: File[UploadedFile],
    catalog: File[UploadedFile | None] = None,
    checkout: File[UploadedFile | None] = None,
) -> Artifacts:
    """dbt's artifacts for a commit, given by its whole id or as a branch. It takes the scope `upload`.

    For a merge that was never pushed, `checkout` is a JSON file with its `tree` and its two `parents`.
    """
    told = _checkout(_read(checkout) or b"{}")
    stored = uploads.upload_artifacts(request.auth, environment, commit, manifest.read(), _read(catalog), told)
    sentence = f"Uploaded the manifest{' and the catalog' if catalog else ''} of {stored.commit[:12]} to {environment}."
    branch, tip = stored.environment.branch, stored.environment.tip
    if len(told.parents) == 2 and tip not in (stored.commit, *told.parents):
        sentence += (
            f" That merge was not made with the latest commit of {branch}, {tip[:12]}."
            " `rl upload --missing` lists what is still to be compiled."
        )
    return Artifacts(commit=stored.commit, tree=stored.tree, sentence=sentence)


@router.post("/environments/{environment}/artifacts/missing", response=MissingArtifacts)
def missing_artifacts(request: ApiRequest, environment: str) -> MissingArtifacts:
    """Fetch now, and list the merges that dbt has yet to compile. It takes the scope `upload`."""
    return MissingArtifacts(missing=uploads.missing_artifacts(request.auth, environment))


@router.post("/environments/{environment}/metabase", response=Snapshot)
def upload_metabase(request: ApiRequest, environment: str, snapshot: File[UploadedFile]) -> Snapshot:
    """A snapshot from `rl metabase-extract`. It takes the scope `upload`."""
    stored = uploads.upload_metabase(request.auth, environment, snapshot.read())
    return Snapshot(taken_at=stored.taken_at, sentence=f"Uploaded the Metabase snapshot to {environment}.")


def _checkout(content: bytes) -> Checkout:
    try:
        return TypeAdapter(Checkout).validate_json(content)
    except ValidationError:
        raise Invalid("The checkout is JSON, with a `tree` and a list of `parents`.", "checkout") from None


def _read(file: UploadedFile | None) -> bytes | None:
    return None if file is None else file.read()
