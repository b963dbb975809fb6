"""Runs a job's build once its judged models have passed, and adds what that shows to the outcome."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from gates.common.words import counted, in_a_row
from gates.plane.build.blame import TOO_LARGE, Blame
from gates.plane.build.counts import seed_moves
from gates.plane.build.other_engines import with_readers_compared
from gates.plane.build.walk import Walk, Walked
from gates.plane.causes.inquiry import inquire
from gates.plane.compare.comparer import Comparer
from gates.plane.config import Limits
from gates.plane.engines.registry import engine_label
from gates.plane.failure import ErrorClass
from gates.plane.job import Build, PlaneJob, PlaneOutcome, PlannedModel
from gates.plane.native.adoption import adopt, native_first
from gates.plane.native.gaps import Gaps
from gates.plane.native.unchecked import unchecked
from gates.plane.reporting.findings import why_not_run
from gates.plane.run.connection import EngineConnection
from gates.plane.run.steps import plan, route
from gates.plane.sampling.located import InPlace
from gates.plane.sampling.sample import Sample
from gates.report.evidence import DryRunEvidence
from gates.report.gate import GateResult, State
from gates.report.unchecked import Unchecked
from gates.sandbox.pool import SandboxPool

_TOO_LARGE = (
    "On all the data a result passed the plane's limits, or an input could not be built, so a sample stood in. "
    "The plane's operator can raise `limits.output_rows`, `limits.output_mb` and `limits.memory_mb`."
)
_NOT_IN_PLACE = (
    "In place, a query passed one of the cluster's limits, or the engine's login could not read an input, "
    "so a sample stood in."
)


@dataclass(frozen=True)
class BuildStage:
    build: Build
    connections: Mapping[str, EngineConnection]
    deployed: tuple[str, ...]
    limits: Limits
    sandboxes: SandboxPool
    progress: Callable[[str], None]

    def run(self, outcome: PlaneOutcome, whole: Sample | InPlace | None, sample: Callable[[], Sample]) -> PlaneOutcome:
        """`sample` draws one, for where the data is too large, and for the engines after the first."""
        started, left = time.monotonic(), list(outcome.unchecked)
        walked, blame = self._walk(whole or sample())
        if whole and self._outgrew_the_plane(walked, isinstance(whole, InPlace)) and not _failures(blame):
            model = next(each.model for each in self.build.job.models if each.judged)
            sentence = _NOT_IN_PLACE if isinstance(whole, InPlace) else _TOO_LARGE
            left.append(Unchecked(model.statement.file if model.statement else "", None, "whole_too_large", sentence))
            (walked, blame), whole = self._walk(sample()), None
        dry_run = _with_build(outcome.dry_run, blame, round((time.monotonic() - started) * 1000))
        if isinstance(whole, InPlace):
            dry_run = replace(
                dry_run, sentence=f"{dry_run.sentence} All the data was read in place, on {engine_label(whole.engine)}."
            )
        seeds = ((each, self.build.old_seeds.get(each.name)) for each in self.build.job.tables)
        counts = tuple(seed_moves(table.name, old, table.seed) for table, old in seeds if old and table.seed)
        counts += tuple(replace(each, whole=blame.whole) for each in walked.counts.values())
        outcome = replace(outcome, dry_run=dry_run, before_after=counts, unchecked=(*left, *blame.unchecked))
        if dry_run.state is not State.PASSED:
            return replace(outcome, differential=None)
        readers = [each.model for each in blame.readers if each.outcome == "ran"]
        return with_readers_compared(self, outcome, readers, sample)

    def _walk(self, rows: Sample | InPlace) -> tuple[Walked, Blame]:
        sample, deployed = (rows.as_sample, (rows.engine,)) if isinstance(rows, InPlace) else (rows, self.deployed)
        adoption = adopt(self.build.job, sample, self.connections)
        job = _on_first_engines(native_first(self.build.job, sample, adoption, deployed), deployed)
        steps, comparer = plan(job, sample.tables, deployed), Comparer(self.sandboxes)
        if isinstance(rows, InPlace):
            from gates.plane.build.in_place import InPlaceWalk  # with sqlglot

            walk: Walk = InPlaceWalk(self.build, job, steps, rows, self.connections, comparer)
        else:
            walk = Walk(self.build, job, steps, adoption.fitted(sample), self.connections, comparer)
        walked = walk.run(self.limits.run_seconds, self.progress)
        clues = inquire(job, {ran.step: ran.new for ran in walked.models.values()}, self.sandboxes)
        gaps = Gaps(job, sample, adoption)
        # Even a draw of everything lacks the rows that row security hides.
        whole = all(table.is_whole for table in sample.tables.values())
        blame = Blame(self.build, sample, gaps, self.limits, clues, whole)
        blame.weigh(walked)
        blame.unchecked += unchecked(
            [ran.step for name, ran in walked.models.items() if name in self.build.readers], gaps, ()
        )
        return walked, blame

    def _outgrew_the_plane(self, walked: Walked, in_place: bool) -> bool:
        failures = [(name in self.build.edited, ran.new.failure) for name, ran in walked.models.items()]
        failures += [(False, new.failure) for _, _, new, _ in walked.tests]
        # An edited model has run on the sample, so there its inputs can be had.
        lacking = (ErrorClass.INPUT_UNAVAILABLE, ErrorClass.LOAD_FAILED)
        # In place, each model's query holds those of all that is built for it.
        too_large = {*TOO_LARGE, ErrorClass.ENGINE_LIMIT, ErrorClass.LOAD_FAILED} if in_place else TOO_LARGE
        return any(
            f and (f.error_class in too_large or (edited and f.error_class in lacking)) for edited, f in failures
        )


def _on_first_engines(job: PlaneJob, deployed: tuple[str, ...]) -> PlaneJob:
    def narrowed(planned: PlannedModel) -> PlannedModel:
        return replace(planned, model=replace(planned.model, engines=route(planned.model, job.settings, deployed)[:1]))

    return replace(job, models=tuple(map(narrowed, job.models)), before=tuple(map(narrowed, job.before)))


def _failures(blame: Blame) -> list[str]:
    counts = (
        (blame.failed_models, "model"),
        (sum(each.outcome == "failed" for each in blame.readers), "reader"),
        (sum(each.outcome == "failed" for each in blame.tests), "test"),
    )
    return [counted(count, noun) for count, noun in counts if count]


def _with_build(first: GateResult, blame: Blame, duration_ms: int) -> GateResult:
    where = "on all the data" if blame.whole else "on the sample"
    state, sentence = State.PASSED, " ".join(filter(None, (first.sentence, _passes(blame, first, where))))
    if failures := _failures(blame):
        state, sentence = (
            State.FAILED,
            f"{'With this change, ' * blame.build.has_base}{in_a_row(failures)} failed {where}.",
        )
    elif blame.stops:
        causes = dict.fromkeys(filter(None, map(why_not_run, blame.stops)))
        lower = (
            ["The plane's operator can raise its limits, or lower `whole.rows`."] if blame.whole and not causes else []
        )
        state = State.COULD_NOT_RUN
        sentence = " ".join((f"The readers and tests could not all be run {where}.", *causes, *lower))
    evidence = first.evidence
    if isinstance(evidence, DryRunEvidence):
        evidence = replace(evidence, readers=tuple(blame.readers), tests=tuple(blame.tests), whole=blame.whole)
    findings, notes = (*first.findings, *blame.findings), (*first.notes, *blame.notes)
    spent = (first.duration_ms or 0) + duration_ms
    return replace(
        first, state=state, sentence=sentence, findings=findings, notes=notes, evidence=evidence, duration_ms=spent
    )


def _passes(blame: Blame, first: GateResult, where: str) -> str:
    inputs = first.evidence.inputs if isinstance(first.evidence, DryRunEvidence) else ()
    sampled = {each.table: each.rows_read for each in inputs}
    readers = sum(each.outcome == "ran" for each in blame.readers)
    held = sum(each.outcome == "passed" for each in blame.tests)
    done = [f"{counted(readers, 'reader')} ran"] * bool(readers) + [f"{counted(held, 'test')} held"] * bool(held)
    sentences = [f"{' and '.join(done)} {where}."] if done else []
    larger = (name in sampled and each.rows.num_rows > sampled[name] for name, each in blame.sample.tables.items())
    if not done and blame.whole and any(larger):
        sentences.append("The SQL also ran on all the data.")
    if dropped := sum(each.outcome == "dropped" for each in blame.tests):
        sentences.append(f"It drops {counted(dropped, 'test')} that would now fail.")
    others = [each for each in blame.tests if each.outcome not in ("passed", "dropped")]
    if others:
        sentences.append(f"{counted(len(others), 'test')} did not hold or did not run, which blocks nothing.")
    if skipped := sum(each.outcome in ("failed_before", "not_run") for each in blame.readers):
        sentences.append(f"{counted(skipped, 'reader')} went unchecked.")
    return " ".join(sentences)
