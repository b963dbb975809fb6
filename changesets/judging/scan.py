"""Read what is on an environment's branch, and tell SQL that a change set brought from SQL pushed straight to it."""

from django.utils import timezone

from changesets.inspection import Inventory, inventory
from changesets.judging.direct import BATCH, queue, warn
from changesets.judging.inputs import inputs_of_branch
from changesets.judging.requests import Prepared, prepare_branch
from changesets.models import Environment, Resource, ReviewedSql
from changesets.text import storable, storable_json
from changesets.writing import locked
from gates.models import Outcome, Run
from gates.report import document
from gates.report.finding import Finding
from gates.report.gate import Gate, GateResult, Reason, State
from gates.results import with_the_rest
from gates.runs.stored import columns_for
from gates.verdict import decide

_JUDGED_KINDS = ("asset", "view")
_BROKEN = "Not run: this file does not load, so the SQL that it declares could not be read."


def scan(environment: Environment) -> None:
    """Raises PlainError. It stores nothing if the branch has moved meanwhile."""
    inputs = inputs_of_branch(environment)
    prepared = prepare_branch(environment, inputs, None)
    if not isinstance(prepared, Prepared):
        return
    found = inventory(prepared.request)
    with locked(environment.pk) as environment:
        if environment.scanned_tip != environment.tip and inputs_of_branch(environment) == inputs:
            _store(environment, found)
            _store_broken_files(environment, found.broken)
            Environment.objects.filter(pk=environment.pk).update(scanned_tip=inputs.tip, inputs_moved=True)


def _store(environment: Environment, found: Inventory) -> None:
    stored = {(each.name, each.kind): each for each in environment.resources.exclude(kind=Resource.BROKEN_FILE)}
    brought = ReviewedSql.objects.filter(change_set__environment=environment)
    reviewed = {(each.name, each.digest): each.change_set_id for each in brought.order_by("id")}
    of_this_tree = brought.filter(change_set__current__tree=environment.tip_tree)
    recompiled = dict(of_this_tree.values_list("name", "change_set")) if found.source_digests else {}
    added, direct = [], []
    for (name, kind), each in {(storable(each.name), each.kind): each for each in found.resources}.items():
        resource = stored.pop((name, kind), None) or Resource(environment=environment, name=name, kind=kind)
        stands_on = (name,) if kind in (*_JUDGED_KINDS, "table") else found.stands_on.get(name, (name,))
        columns = {"file": each.file, "owners": each.owners, "engines": each.engines, "stands_on": stands_on}
        columns = storable_json(columns)
        source = found.source_digests.get(name, "")
        columns |= {"digest": each.digest, "source_digest": source}
        # The same dbt files compile to other SQL for each target, and that is no push.
        is_same = resource.digest == each.digest or (source and source == resource.source_digest)
        origin = reviewed.get((name, each.digest)) or recompiled.get(name)
        if resource.pk is None or not is_same or origin:
            columns |= _for_new_sql(environment, each, origin)
            direct += [resource] if columns["outcome"] else []
        if any(getattr(resource, column) != value for column, value in columns.items()):
            for column, value in columns.items():
                setattr(resource, column, value)
            if resource.pk:
                resource.save()
            else:
                added.append(resource)
    Resource.objects.bulk_create(added)
    if not found.broken and not found.is_waiting:
        Resource.objects.filter(pk__in=[resource.pk for resource in stored.values()]).delete()
        brought.delete()
    queue(environment, direct, BATCH)


def _for_new_sql(environment: Environment, resource: document.Resource, origin: str | None) -> dict[str, object]:
    return {
        "commit": environment.tip,
        "changed_at": timezone.now(),
        "change_set_id": origin,
        "outcome": Outcome.RUNNING if origin is None and resource.kind in _JUDGED_KINDS else "",
        "run_id": None,
        "next_run_id": None,
    }


def _store_broken_files(environment: Environment, broken: tuple[Finding, ...]) -> None:
    """Else a push that breaks a manifest would take its SQL out of sight, with no warning."""
    files = {storable(fault.file) for fault in broken}
    environment.resources.filter(kind=Resource.BROKEN_FILE).exclude(name__in=files).delete()
    for file in files:
        findings = tuple(fault for fault in broken if storable(fault.file) == file)
        gates = with_the_rest([GateResult(Gate.DIALECT, State.NOT_RUN, _BROKEN, Reason.UNREADABLE, findings=findings)])
        report = document.Report(gates, decide(gates, None, None))
        done = {"stage": Run.Stage.DONE, "finished_at": timezone.now(), **columns_for(report)}
        run = Run.objects.create(environment=environment.name, **done)
        columns = {"file": file, "commit": environment.tip, "outcome": Outcome.UNREADABLE, "stands_on": ["*"]}
        resource, is_new = environment.resources.update_or_create(
            name=file, kind=Resource.BROKEN_FILE, defaults={"run": run}, create_defaults={"run": run, **columns}
        )
        if is_new:
            warn(environment, resource, Outcome.UNREADABLE)
