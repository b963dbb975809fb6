"""Read what is on an environment's branch, and tell what a change set brought from what was pushed straight to it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from django.utils import timezone

from changesets.access.lookup import mirror_of
from changesets.judging.direct import BATCH, queue, warn
from changesets.judging.inputs import Inputs, inputs_of_branch
from changesets.judging.requests import Prepared, prepare_branch
from changesets.judging.unreadable import unreadable
from changesets.models import ChangeSet, Environment, Resource, ReviewedSql
from changesets.repository import Commit, GitError
from changesets.repository.folders import from_top
from changesets.storage.text import storable, storable_json
from changesets.storage.writing import locked
from changesets.syncing.inspection import Declaration, Inventory, inventory
from changesets.syncing.project_folder import NoProject, with_paths_from_top
from gates.common.serial import from_json, to_json
from gates.models import Outcome, Run
from gates.report import document
from gates.report.finding import Finding
from gates.runs.stored import columns_for

_JUDGED_KINDS = ("asset", "view", "semantic_model")
_BROKEN = "Not run: this file does not load, so the SQL that it declares could not be read."
_BLOCKING = "Not run: this file is missing or does not load, and every change is judged by it."
# More applies than this between two scans are judged again, as if they had been pushed.
_RECENT_COMMITS = 100


def scan(environment: Environment) -> None:
    """Raises PlainError. It stores nothing if the branch has moved meanwhile."""
    inputs = inputs_of_branch(environment)
    try:
        prepared = prepare_branch(environment, inputs, None)
    except NoProject as missing:
        found, folder = (
            Inventory((), {}, (), False, {}, blocking=(missing.finding,), is_whole=False),
            environment.folder,
        )
    else:
        if not isinstance(prepared, Prepared):
            return
        rows = environment.resources.filter(declaration__isnull=False).values_list("name", "declaration")
        found = inventory(prepared.request, {name: from_json(Declaration, stored) for name, stored in rows})
        inputs, folder = prepared.inputs, prepared.inputs.judged_folder
    affected = frozenset() if not found.affected or _was_all_applied(environment) else found.affected
    followed_tip = environment.followed_tip
    with locked(environment.pk) as environment:
        if _is_due(environment, inputs, followed_tip):
            _store(environment, found, folder, affected)
            _store_broken_files(environment, found, folder)
            followed = {"followed_tip": inputs.tip} if found.is_whole else {}
            Environment.objects.filter(pk=environment.pk).update(scanned_tip=inputs.tip, inputs_moved=True, **followed)


def _is_due(environment: Environment, inputs: Inputs, followed_tip: str) -> bool:
    is_same = inputs_of_branch(environment) == inputs and environment.followed_tip == followed_tip
    return is_same and environment.scanned_tip != environment.tip


def _was_all_applied(environment: Environment) -> bool:
    """Whether change sets alone have moved the branch. Impact has then looked at the readers, and nobody pushed."""
    if not environment.followed_tip:
        return False
    mirror = mirror_of(environment)
    with suppress(GitError):
        mirror.fetch([environment.followed_tip])
        if commits := mirror.history(environment.tip, _RECENT_COMMITS, environment.followed_tip):
            applied = environment.change_sets.filter(applied_commit__in=[commit.id for commit in commits])
            # A merge on the git host may hold more than was judged.
            facts = ("applied_commit", "current__run__tree", "current__run__inputs__tip")
            rows = applied.filter(state=ChangeSet.State.APPLIED).values_list(*facts)
            judged_onto = {(commit, tree): onto for commit, tree, onto in rows}
            return _is_judged_chain(commits, environment.followed_tip, judged_onto)
    return environment.tip == environment.followed_tip


def _is_judged_chain(commits: Sequence[Commit], start: str, judged_onto: Mapping[tuple[str, str], str]) -> bool:
    """Newest first. `judged_onto` gives, by an applied commit and its judged tree, the tip that it was judged on."""
    by_id, at = {commit.id: commit for commit in commits}, commits[0].id
    while commit := by_id.pop(at, None):
        at = "".join(commit.parents[:1])
        if onto := judged_onto.get((commit.id, commit.tree)):
            # A rebase on the host makes several commits of one change, and only the last has the judged tree.
            at = onto if onto in by_id or onto == start else at
        elif at not in by_id or by_id[at].tree != commit.tree:
            return False
    return at == start


def _store(environment: Environment, found: Inventory, folder: str, affected: frozenset[str]) -> None:
    stored = {(each.name, each.kind): each for each in environment.resources.exclude(kind=Resource.BROKEN_FILE)}
    brought = ReviewedSql.objects.filter(change_set__environment=environment)
    reviewed = {(each.name, each.digest): each.change_set_id for each in brought.order_by("id")}
    of_this_tree = brought.filter(change_set__current__run__tree=environment.tip_tree)
    recompiled = dict(of_this_tree.values_list("name", "change_set")) if found.source_digests else {}
    added, to_judge = [], []
    for (name, kind), each in {(storable(each.name), each.kind): each for each in found.resources}.items():
        resource = stored.pop((name, kind), None) or Resource(environment=environment, name=name, kind=kind)
        columns = _described(each, found, folder)
        source = columns["source_digest"]
        # The same dbt files compile to other SQL for each target, and that is no push.
        is_same = resource.digest == each.digest or (source and source == resource.source_digest)
        origin = reviewed.get((name, each.digest)) or recompiled.get(name)
        # While the project is in doubt, what was reviewed is kept, and is not news each time.
        if resource.pk is None or not is_same or (origin and origin != resource.change_set_id):
            columns |= _for_new_sql(environment, each, origin)
        is_judged = kind in _JUDGED_KINDS or (kind == "table" and each.name in found.tested)
        if kind == "table" and found.is_whole and not is_judged:
            columns |= {"outcome": "", "run_id": None, "next_run_id": None}
        # While an earlier push may be to blame, it is held against the tip before that one.
        is_open = resource.is_warning or resource.next_run_id
        onto = {"pushed_onto": resource.pushed_onto if is_open else environment.followed_tip}
        if columns.get("outcome"):
            to_judge.append(resource)
            columns |= onto
        elif each.name in affected and is_judged:
            to_judge.append(resource)
            columns |= onto
            # With nothing to compare with, there is no push to blame.
            if environment.followed_tip and not resource.is_warning:
                columns |= {"affected_by": environment.tip, "affected_at": timezone.now()}
        if any(getattr(resource, column) != value for column, value in columns.items()):
            for column, value in columns.items():
                setattr(resource, column, value)
            if resource.pk:
                resource.save()
            else:
                added.append(resource)
    Resource.objects.bulk_create(added)
    if found.is_whole:
        _forget(list(stored.values()), found, folder)
        (brought.filter(name__in=found.gone | found.declarations.keys()) if found.broken else brought).delete()
    queue(environment, to_judge, BATCH)


def _forget(missing: Sequence[Resource], found: Inventory, folder: str) -> None:
    """What a broken file declared keeps its row and its origin, and is judged again when it is back."""
    known, broken = found.gone | found.declarations.keys(), {from_top(folder, fault.file) for fault in found.broken}
    gone = []
    for resource in missing:
        if not broken or (resource.file not in broken if resource.kind == "exposure" else resource.name in known):
            gone.append(resource.pk)
        elif resource.declaration and resource.declaration["digest"]:
            resource.declaration["digest"] = ""
            resource.save(update_fields=["declaration"])
    Resource.objects.filter(pk__in=gone).delete()


def _described(resource: document.Resource, found: Inventory, folder: str) -> dict[str, object]:
    name = storable(resource.name)
    stands_on = (name,) if resource.kind in ("asset", "view", "table") else found.stands_on.get(name, (name,))
    columns = {"file": from_top(folder, resource.file), "owners": resource.owners, "engines": resource.engines}
    described: dict[str, object] = storable_json(columns | {"stands_on": stands_on})
    if found.is_whole and resource.kind != "exposure":
        described["declaration"] = storable_json(to_json(found.declarations[resource.name]))
    return described | {"digest": resource.digest, "source_digest": found.source_digests.get(name, "")}


def _for_new_sql(environment: Environment, resource: document.Resource, origin: str | None) -> dict[str, object]:
    return {
        "commit": environment.tip,
        "changed_at": timezone.now(),
        "change_set_id": origin,
        "outcome": Outcome.RUNNING if origin is None and resource.kind in _JUDGED_KINDS else "",
        "affected_by": "",
        "affected_at": None,
        "pushed_onto": "",
        "run_id": None,
        "next_run_id": None,
    }


def _store_broken_files(environment: Environment, found: Inventory, folder: str) -> None:
    """Else a push that breaks a manifest would take its SQL out of sight, with no warning."""
    faults: dict[str, list[Finding]] = {}
    for fault in dict.fromkeys((*found.blocking, *found.broken)):
        faults.setdefault(storable(from_top(folder, fault.file)), []).append(fault)
    environment.resources.filter(kind=Resource.BROKEN_FILE).exclude(name__in=faults).delete()
    for file, findings in faults.items():
        blocks = findings[0] in found.blocking
        latest = {"run": _finished_run(environment, findings, folder, blocks), "blocks": blocks}
        columns = {"file": file, "commit": environment.tip, "outcome": Outcome.UNREADABLE, "stands_on": ["*"]}
        resource, is_new = environment.resources.update_or_create(
            name=file, kind=Resource.BROKEN_FILE, defaults=latest, create_defaults=latest | columns
        )
        if is_new:
            warn(environment, resource, Outcome.UNREADABLE)


def _finished_run(environment: Environment, findings: Sequence[Finding], folder: str, blocks: bool) -> Run:
    report = with_paths_from_top(unreadable(_BLOCKING if blocks else _BROKEN, tuple(findings)), folder)
    done = {"stage": Run.Stage.DONE, "finished_at": timezone.now(), **columns_for(report)}
    return Run.objects.create(environment=environment.name, **done)
