"""The words that the text and Markdown forms share. They hold users' text, which each form escapes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from console.render import builds
from console.render.folding import Entry, fold_changes, fold_hits
from console.render.movement import where
from gates.common.words import counted
from gates.report.document import Report
from gates.report.evidence import (
    CatalogEvidence,
    DifferentialEvidence,
    DryRunEvidence,
    Evidence,
    ModelCompared,
    ModelRun,
    TestRun,
)
from gates.report.finding import Finding
from gates.report.gate import GateResult, Reason, State
from gates.report.impact import Change, Impact, Step
from gates.report.reach import objects_in
from gates.report.ruling import Hit, Ruling

MOST_NAMES = 8
MOST_ROWS = 40

_STATES = {
    State.PASSED: ("✓", "passed"),
    State.FAILED: ("✗", "failed"),
    State.COULD_NOT_RUN: ("!", "could not run"),
    State.RUNNING: ("…", "running"),
}
_REASONS: dict[Reason | None, tuple[str, str]] = {
    Reason.WAITING: ("·", "waiting"),
    Reason.UNREADABLE: ("?", "unreadable"),
    Reason.UNSUPPORTED: ("-", "unsupported"),
    Reason.ONE_ENGINE: ("-", "not compared"),
}


def mark_and_word(result: GateResult | Impact) -> tuple[str, str]:
    return _STATES.get(result.state) or _REASONS.get(result.reason, ("-", "not run"))


def place(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}:{finding.column}" + (" (compiled SQL)" if finding.compiled else "")


def impact_findings(report: Report) -> tuple[Finding, ...]:
    """Those that no gate has listed."""
    impact, policy = report.impact, report.policy
    unreadable = impact.unreadable if impact and not report.gates else ()
    listed = {(place(finding), finding.rule) for result in report.gates for finding in result.findings}
    breaks = [each for each in impact.breaks if (place(each), each.rule) not in listed] if impact else []
    return (*unreadable, *(policy.faults if policy else ()), *breaks)


def evidence_lines(evidence: Evidence) -> Iterator[str]:
    if isinstance(evidence, CatalogEvidence) and evidence.tables:
        yield "found " + some([_with_snapshot(found.table, found.snapshot) for found in evidence.tables])
    elif isinstance(evidence, DryRunEvidence):
        inputs = [
            f"{_with_snapshot(each.table, each.snapshot)} ({counted(each.rows_read, 'row')})"
            for each in evidence.inputs
        ]
        engine = f"{evidence.engine} {evidence.engine_version}"
        yield f"{engine} read {some(inputs) or 'no table'} in {evidence.duration_ms:,} ms"
        runs = sorted(evidence.models, key=lambda run: (not run.error_class, not run.empty))
        yield from _first([_run(run) for run in runs])
        yield from _reader_lines(evidence)
        yield from _test_lines(evidence)
    elif isinstance(evidence, DifferentialEvidence):
        yield from _first([_comparison(each) for each in builds.comparisons_in_order(evidence.models)])
        yield from _first([f"reader {_comparison(each)}" for each in builds.comparisons_in_order(evidence.readers)])
        yield from _hidden(evidence.hidden_readers, "reader")


def change_word(change: Change) -> str:
    """`meaning_changed` claims no more than that no proof was found."""
    if change.kind == "logic_changed" and change.breaking:
        return "changes results" if change.confirmed else "not proven the same"
    return (change.semantic or change.kind).replace("_", " ")


def change_line(change: Change) -> str:
    return f"{change.column}: {change_word(change)}" + (f", {change.summary}" if change.summary else "")


def changes_by_model(impact: Impact) -> Iterator[tuple[str, list[str]]]:
    for model, group in groupby(impact.changes, key=lambda change: change.model):
        changes = list(group)
        lines = _first([_entry_line(entry) for entry in fold_changes(changes)])
        reached = list(dict.fromkeys(each.name for change in changes for each in objects_in(change.reach)))
        if hidden := max(change.hidden for change in changes):
            reached.append(f"{counted(hidden, 'object')} that you may not see")
        if reached:
            lines.append(f"reaches {some(reached)}")
        if any(change.reach_unknown for change in changes):
            lines.append("may reach more: some lineage is unresolved")
        yield model, lines


def rules_that_fired(impact: Impact, policy: Ruling) -> list[tuple[str, list[str]]]:
    return [hit_lines(hit) for hit in fold_hits(policy.hits, impact.changes)]


def hit_lines(hit: Hit) -> tuple[str, list[str]]:
    subject = ".".join(part for part in (hit.model, hit.column) if part)
    lines = [hit.description] if hit.description else []
    lines += _first([" → ".join(map(_step, path)) for path in hit.paths[:MOST_NAMES]], MOST_NAMES, len(hit.paths))
    doubts = (
        (hit.hidden, f"It reaches {counted(hit.hidden, 'object')} that you may not see."),
        (hit.fired_on_unknown, "It fired on an unknown: a label is missing, or lineage is unresolved."),
        (hit.stale, "It rests on a stale Metabase snapshot."),
        (hit.precision == "table", "It rests on table-level reach."),
    )
    lines += [sentence for holds, sentence in doubts if holds]
    lines += [f"To clear it: {way}" for way in hit.how_to_clear]
    return f"{hit.decision}: rule {hit.rule}" + (f" on {subject}" if subject else ""), lines


def impact_remarks(impact: Impact, policy: Ruling) -> Iterator[str]:
    for each in impact.relabelled:
        yield f"Relabelled {_step(Step(each.name, each.column))}: {each.summary}"
    yield from _first([f"Unresolved {each.name}: {each.message}" for each in impact.unresolved], MOST_NAMES)
    if impact.hidden:
        yield f"{counted(impact.hidden, 'more result')} on objects that you may not see."
    if policy.skipped:
        yield f"{counted(policy.skipped, 'ruling')} skipped on an unknown."
    for label, names in (("Build set", policy.build_set), ("Test set", policy.test_set)):
        if names:
            yield f"{label}: {' '.join(names)}"
    for notification in policy.notifications:
        yield f"Notify {notification.channel} {notification.target}: {notification.message}"
    if impact.metabase:
        yield f"Metabase snapshot of {impact.metabase.taken_at}" + (", stale." if impact.metabase.stale else ".")
    elif any(change.breaking for change in impact.changes):
        yield "No Metabase snapshot, so no dashboard reach."


def unchecked_lines(report: Report) -> list[str]:
    named = ((f"{each.file} ({each.name})" if each.name else each.file, each.sentence) for each in report.unchecked)
    hidden = [f"{counted(report.hidden_unchecked, 'part')} that you may not see."] if report.hidden_unchecked else []
    return _first([f"{part}: {sentence}" for part, sentence in named]) + hidden


def unchecked_sentence(report: Report) -> str:
    return f"{counted(len(report.unchecked) + report.hidden_unchecked, 'part')} of this change went unchecked."


def some(names: list[str]) -> str:
    more = len(names) - MOST_NAMES
    return ", ".join(names[:MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def _first(lines: list[str], most: int = MOST_ROWS, of: int = 0) -> list[str]:
    count = of or len(lines)
    return lines if count <= most else [*lines[:most], f"and {count - most:,} more (see -o json)"]


def _step(step: Step) -> str:
    return f"{step.name}.{step.column}" if step.column else step.name


def _with_snapshot(table: str, snapshot: str | None) -> str:
    return f"{table} at {snapshot}" if snapshot else table


def _run(run: ModelRun) -> str:
    if run.rows_out is None:
        return f"{run.model}: {run.error_class or 'not run'}"
    nulls = some([f"{column} {count:,}" for column, count in run.nulls.items() if count])
    return f"{run.model}: {counted(run.rows_out, 'row')} on the sample{', empty' * run.empty}" + (
        f"; nulls: {nulls}" if nulls else ""
    )


def _comparison(compared: ModelCompared) -> str:
    word = {True: "matched", False: "differs", None: "not compared"}[compared.matched]
    columns = f" in {some(list(compared.differing_columns))}" if compared.differing_columns else ""
    engines = "; ".join(
        f"{each.engine} {each.error_class or counted(each.rows_out or 0, 'row')} {(each.digest or '')[:8]}".rstrip()
        for each in compared.engines
    )
    return f"{compared.model}: {word}{columns}" + (f" ({engines})" if engines else "")


def _entry_line(entry: Entry) -> str:
    subject = f"the rows ({len(entry.columns):,} columns)" if entry.is_of_rows else some(list(entry.columns))
    return change_line(replace(entry.change, column=subject))


def _reader_lines(evidence: DryRunEvidence) -> Iterator[str]:
    on, readers = where(evidence.whole), builds.readers_in_order(evidence.readers)
    yield from _first(
        [
            f"reader {run.model}: {builds.READER_WORDS[run.outcome]}, on {on}"
            + (f" ({run.error_class})" if run.error_class else "")
            for run in readers
            if run.outcome not in ("ran", "unmoved")
        ]
    )
    if ran := [f"{run.model} ({counted(run.rows_out or 0, 'row')})" for run in readers if run.outcome == "ran"]:
        yield f"{counted(len(ran), 'reader')} ran on {on}: {some(ran)}"
    if unmoved := [run.model for run in readers if run.outcome == "unmoved"]:
        yield f"{counted(len(unmoved), 'reader')} with inputs as before on {on}: {some(unmoved)}"
    yield from _hidden(evidence.hidden_readers, "reader")


def _test_lines(evidence: DryRunEvidence) -> Iterator[str]:
    yield from _first([_test(run) for run in builds.tests_in_order(evidence.tests) if run.outcome != "passed"])
    for whole in (True, False):
        if passed := sum(run.outcome == "passed" and run.whole == whole for run in evidence.tests):
            yield f"{counted(passed, 'test')} passed on {where(whole)}"
    yield from _hidden(evidence.hidden_tests, "test")


def _test(run: TestRun) -> str:
    rows = "" if run.failing_rows is None else f" ({counted(run.failing_rows, 'row')} of {where(run.whole)})"
    return f"test {run.name}: {builds.TEST_WORDS[run.outcome]}{rows}"


def _hidden(count: int, noun: str) -> list[str]:
    return [f"{counted(count, noun)} that you may not see"] if count else []
