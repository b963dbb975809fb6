"""The plane's work after a direct push, and whether what fails there is that push's doing."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from changesets.access.lookup import mirror_of
from changesets.judging.inputs import inputs_of_branch
from changesets.judging.requests import Prepared, prepare_branch
from changesets.models import Environment, Resource
from changesets.repository import GitError
from changesets.syncing.project_folder import NoProject
from gates.judging import chain
from gates.models import Outcome, Run
from gates.plane.job import PlaneJob, PlaneOutcome
from gates.report.document import Report
from gates.report.finding import Finding
from gates.report.gate import GateResult, State

AS_BEFORE = "It does not pass, and did not before the push either."
_TEST_FAILED = "test-failed"
_NO_INPUT = "input-unavailable"


def jobs_after_push(environment: Environment, run: Run, job: PlaneJob) -> tuple[PlaneJob, ...]:
    """A batch that fails is split. So only a resource that is judged alone is also run as it was before the push."""
    resources = list(run.waiting_resources.select_related("run").defer("run__report"))
    alone = len(resources) == 1 and _awaits_blame(resources[0])
    jobs = (job, *(_as_it_was(environment, resources[0]) if alone else ()))
    pushed = frozenset(environment.resources.exclude(pushed_onto="").values_list("name", flat=True))
    return tuple(_fitted(each, {resource.name for resource in resources}, pushed) for each in jobs)


def outcome_after_push(run: Run, outcomes: Sequence[PlaneOutcome]) -> PlaneOutcome:
    """What failed before the push becomes a note, unless it is the pushed SQL itself."""
    now, *earlier = outcomes
    resource = run.waiting_resources.first()
    if not earlier or resource is None:
        return now
    before, own_sql = earlier[0], not resource.affected_by
    differential = now.differential and _noted(now.differential, before.differential, own_sql)
    return replace(now, dry_run=_noted(now.dry_run, before.dry_run, own_sql), differential=differential)


def fails_as_before(report: Report) -> bool:
    return any(result.sentence == AS_BEFORE for result in report.gates)


def _awaits_blame(resource: Resource) -> bool:
    """One that has passed since the push, and is tried again for a new plane, has no push to clear of blame."""
    has_passed = resource.outcome == Outcome.PASSED and resource.run and resource.run.created_at > resource.pushed_at
    return bool(resource.pushed_onto) and not resource.is_warning and not has_passed


def _as_it_was(environment: Environment, resource: Resource) -> tuple[PlaneJob, ...]:
    """Empty where that cannot be told, as when a forced push took the commit away."""
    with suppress(GitError, NoProject):
        mirror, tip = mirror_of(environment), resource.pushed_onto
        mirror.fetch([tip])
        tree = mirror.commits([tip])[tip].tree
        then = Environment(pk=environment.pk, name=environment.name, folder=environment.folder, tip=tip, tip_tree=tree)
        prepared = prepare_branch(environment, inputs_of_branch(then), frozenset({resource.name}))
        if isinstance(prepared, Prepared):
            return chain.examine(prepared.request).jobs
    return ()


def _fitted(job: PlaneJob, names: Collection[str], pushed: frozenset[str]) -> PlaneJob:
    """What the plane holds of a pushed model is out of date, and a test counts against the resource that it tests."""
    build = job.build
    if build:
        tests = tuple(each for each in build.tests if each.test.model in names)
        build = replace(build, job=_fitted(build.job, names, pushed), tests=tests)
    rebuilt = pushed.intersection(each.model.name for each in job.models)
    return replace(job, build=build, edited_seeds=job.edited_seeds | rebuilt)


def _noted(now: GateResult, before: GateResult | None, own_sql: bool) -> GateResult:
    if before is None or now.state not in (State.FAILED, State.COULD_NOT_RUN):
        return now
    # Any other reason why it could not run is the plane's, and worth a warning whenever it began.
    known = {
        _identity(each)
        for each in before.findings
        if each.rule == _TEST_FAILED or (not own_sql and (before.state == State.FAILED or each.rule == _NO_INPUT))
    }
    new = tuple(each for each in now.findings if _identity(each) not in known)
    old = tuple(_as_note(each) for each in now.findings if _identity(each) in known)
    return replace(now, findings=new, notes=(*now.notes, *old), sentence=AS_BEFORE if old and not new else now.sentence)


def _identity(finding: Finding) -> tuple[str | None, str, str]:
    return finding.model, finding.rule, finding.construct


def _as_note(finding: Finding) -> Finding:
    rule = "test-failed-before" if finding.rule == _TEST_FAILED else "failed-before"
    return replace(finding, rule=rule, message=f"{finding.message} That was so before the push too.")
