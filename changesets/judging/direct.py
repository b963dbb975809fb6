"""SQL that was pushed straight to an environment's branch goes through the gates too, as advice."""

from collections.abc import Sequence

from django.db.models import Q

from changesets.access.actor import SERVER
from changesets.judging.asking import new_run
from changesets.judging.inputs import inputs_in, inputs_of_branch
from changesets.judging.pushed import fails_as_before
from changesets.models import Environment, Resource
from changesets.notices import events
from changesets.storage.writing import audit, changed
from gates.judging.results import PLANE_LOST
from gates.models import Outcome, Run
from gates.report.document import Report
from gates.report.gate import Gate
from gates.runs.stored import summary_of

# Most pass, so they are judged together, and a batch that does not pass is split.
BATCH = 50


def queue(environment: Environment, resources: Sequence[Resource], size: int) -> None:
    for start in range(0, len(resources), max(size, 1)):
        batch = [resource.pk for resource in resources[start : start + size]]
        Resource.objects.filter(pk__in=batch).update(next_run=new_run(environment, Run.Priority.ADVICE))


def judge_again(environment: Environment, *, faults_too: bool = False) -> None:
    """Under the lock. A warning is tried again when the branch or the plane moves; a pass, when the plane does."""
    if environment.scanned_tip != environment.tip:
        return
    inputs = inputs_of_branch(environment)
    judged = environment.resources.filter(next_run=None, run__isnull=False).exclude(kind=Resource.BROKEN_FILE)
    runs = Run.objects.filter(pk__in=judged.values("run")).only("inputs")
    inputs_then = {run.pk: inputs_in(run) for run in runs}
    again = []
    for resource in judged.only("outcome", "run", "environment"):
        then = inputs_then[resource.run_id or 0]
        if resource.is_warning:
            is_due = then != inputs or (faults_too and resource.outcome == Outcome.COULD_NOT_RUN)
        else:
            is_due = then is None or then.plane != inputs.plane
        again += [resource] if is_due else []
    alone = (Outcome.FAILED, Outcome.UNREADABLE)
    queue(environment, [resource for resource in again if resource.outcome in alone], 1)
    queue(environment, [resource for resource in again if resource.outcome not in alone], BATCH)


def record_for_resources(environment: Environment, run: Run, report: Report) -> None:
    resources = list(run.waiting_resources.all())
    # With no gates none of them could be found, as while their manifest is broken.
    outcome = summary_of(report).outcome if report.gates else Outcome.UNREADABLE
    outcome = Outcome.UNCHECKED if fails_as_before(report) else outcome
    if len(resources) > 1 and outcome in Resource.WARNINGS and not _is_shared_fault(report):
        blamed = {finding.model for result in report.gates for finding in result.findings}
        suspects = [resource for resource in resources if resource.name in blamed]
        rest = [resource for resource in resources if resource.name not in blamed]
        queue(environment, suspects, 1)
        queue(environment, rest, BATCH if suspects else (len(rest) + 1) // 2)
        return
    run.waiting_resources.update(outcome=outcome, run=run, next_run=None)
    models = (each for each in resources if each.kind != "table")
    if missed := [each for each in models if report.items and each.name not in {i.name for i in report.items}]:
        Resource.objects.filter(pk__in=[each.pk for each in missed]).update(outcome=Outcome.UNREADABLE)
    # Reviewed SQL that a push left sound is no direct push, and nor is a table whose tests hold.
    sound = run.judged_resources.filter(Q(change_set__isnull=False) | Q(kind="table")).exclude(
        outcome__in=Resource.WARNINGS
    )
    sound.update(outcome="", run=None)
    for resource in resources:
        if outcome in Resource.WARNINGS and resource.outcome != outcome:
            warn(environment, resource, outcome)


def warn(environment: Environment, resource: Resource, outcome: Outcome) -> None:
    moved = changed({"outcome": resource.outcome}, {"outcome": outcome})
    named = {"name": resource.name, "commit": resource.pushed_in}
    audit(SERVER, "resource.warned", environment, **named, outcome=outcome, changes=moved)
    events.new_warning(environment, resource, outcome)


def _is_shared_fault(report: Report) -> bool:
    """Splitting would only repeat it."""
    is_lost = any(result.gate == Gate.DRY_RUN and result.sentence == PLANE_LOST for result in report.gates)
    return is_lost or report.obstacle is not None or not report.gates
