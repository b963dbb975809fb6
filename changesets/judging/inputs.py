"""What a result depends on. The policy and `redline.yml` are in the tip."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from django.utils import timezone

from changesets.access.rights import grants_by_account
from changesets.judging.artifacts import uploads_serving
from changesets.models import ChangeSet, Environment, MetabaseUpload
from changesets.repository.folders import TOP
from gates.common.serial import from_json
from gates.grants import EVERYTHING, Grants
from gates.models import PlaneRecord, Run
from gates.release import RELEASE


@dataclass(frozen=True)
class Inputs:
    # Each is empty while its branch is missing.
    head: str
    tip: str
    grants: tuple[str, ...] = EVERYTHING.patterns
    # The plane's fingerprint, and the digests of uploads. The head's artifacts are those of the merge.
    plane: str = ""
    head_artifacts: str = ""
    base_artifacts: str = ""
    metabase: str = ""
    # The other environments' tips, as `tip:folder` below the top. None in a run that had no need of them.
    elsewhere: dict[str, str] | None = None
    release: str = ""
    # The environment's. None in a run from before folders were kept, which so reads as stale.
    folder: str | None = None
    # Where the project was found in the judged tree. The report's paths start there.
    judged_folder: str = field(default=TOP, compare=False)


def inputs_in(run: Run) -> Inputs | None:
    return from_json(Inputs, run.inputs) if run.inputs else None


def is_stale(run: Run, current: Inputs) -> bool:
    judged = inputs_in(run)
    if judged is None:
        return False
    return judged != (replace(current, elsewhere=None) if judged.elsewhere is None else current)


def current_inputs(change_sets: Sequence[ChangeSet]) -> dict[str, Inputs]:
    """By change set id, in a fixed number of queries."""
    environments = {environment.pk: environment for environment in Environment.objects.all()}
    grants = grants_by_account(change_set.author_id for change_set in change_sets)
    planes = _planes()
    # Only a run knows the merged tree. If it merged other commits than today's, it is stale whatever was uploaded.
    trees = {each.revision.run.tree for each in change_sets} | {each.tip_tree for each in environments.values()}
    artifacts = _artifacts(trees)
    snapshots = {upload.environment_id: upload for upload in MetabaseUpload.objects.defer("content")}
    found = {}
    for change_set in change_sets:
        environment, revision = environments[change_set.environment_id], change_set.revision
        found[change_set.pk] = Inputs(
            head="" if change_set.branch_missing else revision.head,
            tip=environment.tip,
            grants=grants.get((environment.pk, change_set.author_id), Grants()).patterns,
            plane=planes.get(environment.name, environment.plane_file),
            head_artifacts=artifacts.get((environment.pk, revision.run.tree), ""),
            base_artifacts=artifacts.get((environment.pk, environment.tip_tree), ""),
            metabase=_snapshot(snapshots.get(environment.pk), environment),
            elsewhere={other.name: _place(other) for other in environments.values() if other is not environment},
            release=RELEASE,
            folder=environment.folder,
        )
    return found


def inputs_of(change_set: ChangeSet) -> Inputs:
    return current_inputs([change_set])[change_set.pk]


def inputs_of_branch(environment: Environment) -> Inputs:
    """For SQL that is on the environment's branch already, which is judged against the whole catalog."""
    return Inputs(
        head=environment.tip,
        tip=environment.tip,
        plane=_planes().get(environment.name, environment.plane_file),
        head_artifacts=_artifacts({environment.tip_tree}).get((environment.pk, environment.tip_tree), ""),
        release=RELEASE,
        folder=environment.folder,
    )


def folder_judged_by(run: Run) -> str:
    return inputs.judged_folder if (inputs := inputs_in(run)) else TOP


def _place(environment: Environment) -> str:
    return environment.tip if environment.folder in ("", TOP) else f"{environment.tip}:{environment.folder}"


def _planes() -> dict[str, str]:
    return dict(PlaneRecord.objects.values_list("environment", "fingerprint"))


def _artifacts(trees: set[str]) -> dict[tuple[int, str], str]:
    return {key: served.digest for key, served in uploads_serving(trees).items()}


def _snapshot(upload: MetabaseUpload | None, environment: Environment) -> str:
    """A report says whether the snapshot is old, so growing old moves it too."""
    if upload is None:
        return ""
    is_old = timezone.now() - upload.taken_at > timedelta(hours=environment.metabase_stale_hours)
    return f"{upload.digest}:old" if is_old else upload.digest
