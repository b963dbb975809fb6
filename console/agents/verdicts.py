"""A report, as an agent reads it: one word for the result, what to do next, and only what bears on that."""

from collections.abc import Iterator

from console.agents.answers import PASSES, Answer, answer
from console.render import builds, examples, phrases
from console.render.folding import fold_hits
from console.render.numbers import numbers_of
from gates.report.document import Report
from gates.report.evidence import DifferentialEvidence
from gates.report.examples import EngineExample, Example
from gates.report.finding import Finding
from gates.report.gate import State

_AROUND = 120
_NEXT = {
    "failed": "Fix the findings.",
    "blocked": "Nobody can override this. See `findings` and the ways to clear each rule in `policy`.",
    "unreadable": "Do what the findings say, so that the project can be read.",
    "could_not_run": "This is no pass, and no fault of the SQL. Mend what a finding names, or else try again.",
    "running": "There is no verdict yet. Call `gates` again.",
    "partly_checked": "This is no pass. Have the rest checked, if this says how, or tell your user what was not.",
    "nothing_judged": "This is no pass: no SQL was checked.",
    "nothing_changed": "This is no pass: nothing was checked. Is the edit saved, and in this project?",
}


def of_gates(report: Report, caveat: str = "") -> Answer:
    result = _stop(report) or _doubt(report) or PASSES[_warns(report) or bool(caveat)]
    gates = [f"{each.gate.label}: {phrases.mark_and_word(each)[1]}. {each.sentence}" for each in report.gates]
    said = answer(result, report.verdict.submit.sentence, _NEXT.get(result, ""), passed=result in PASSES, gates=gates)
    return said | _details(report) | {"warnings": [*filter(None, [caveat]), *_warnings(report)]}


def of_impact(report: Report) -> Answer:
    impact, policy = report.impact, report.policy
    assert impact and policy
    result = _stop(report) or ("partly_checked" if _has_unchecked(report) else None)
    if result is None:
        is_moved = report.items or report.hidden_items
        result = "nothing_judged" if not is_moved else "allowed_with_warnings" if _warns(report) else "allowed"
    sentence = impact.sentence if report.verdict.submit.allowed else report.verdict.submit.sentence
    next_step = _NEXT[result] if _stop(report) else "No gate has run. Call `check` for a verdict."
    return answer(result, sentence, next_step) | _details(report)


def nothing_changed(said: Answer) -> Answer:
    return said | answer("nothing_changed", "The working tree is the same as its base.", _NEXT["nothing_changed"])


def _stop(report: Report) -> str | None:
    """Why it cannot be submitted. What is not known to be otherwise could not run."""
    verdict, states = report.verdict, [each.state for each in report.gates]
    if verdict.submit.allowed:
        return None if verdict.settled else "running"
    if report.obstacle:
        return "blocked" if report.obstacle in ("conflict", "branch_missing") else "could_not_run"
    if State.FAILED in states:
        return "failed"
    if verdict.blocked_by == "impact" and report.impact and report.impact.state == State.PASSED:
        return "blocked" if report.policy and report.policy.decision else "could_not_run"
    if verdict.exit_code == 2:
        return "unreadable" if verdict.settled else "running"
    return "could_not_run"


def _doubt(report: Report) -> str | None:
    """Why one that may be submitted is no pass."""
    if not report.gates and not _has_unchecked(report):
        return "nothing_judged"
    return "partly_checked" if report.verdict.exit_code or _has_unchecked(report) else None


def _has_unchecked(report: Report) -> bool:
    return bool(report.unchecked or report.hidden_unchecked)


def _warns(report: Report) -> bool:
    return bool(report.policy and report.policy.decision == "warn") or any(_warnings(report))


def _details(report: Report) -> Answer:
    impact, policy = report.impact, report.policy
    found = [(each.gate.value, finding) for each in report.gates for finding in each.findings]
    found += [("impact", finding) for finding in phrases.impact_findings(report)]
    details: Answer = {
        "findings": [_finding(by, finding) for by, finding in found],
        "unchecked": [{"file": each.file, "model": each.name, "why": each.sentence} for each in report.unchecked],
        "warnings": list(_warnings(report)),
        "notes": [_finding(each.gate.value, note) for each in report.gates for note in each.notes],
        "hidden": report.hidden_items + report.hidden_unchecked + (impact.hidden if impact else 0) or None,
    }
    if impact is None or policy is None:
        return details
    hits = (phrases.hit_lines(hit) for hit in fold_hits(policy.hits, impact.changes) if hit.decision != "allow")
    shown: list[Example | EngineExample] = [
        *impact.examples,
        *(example for each in report.gates for example in each.examples),
    ]
    return details | {
        "policy": [{"ruling": heading, "why": _ways_out_first(lines)} for heading, lines in hits],
        "changes": [{"model": model, "what": _reach_first(lines)} for model, lines in phrases.changes_by_model(impact)],
        "numbers": list(_numbers(report)),
        "examples": [
            {"model": each.model, "made_up_rows": "\n".join(examples.as_lines(examples.shown(each)))} for each in shown
        ]
        + [{"none": str(each)} for each in examples.reasons_for_none(impact)],
    }


def _ways_out_first(lines: list[str]) -> list[str]:
    """The end of a long list is cut."""
    return sorted(lines, key=lambda line: " → " in line)


def _reach_first(lines: list[str]) -> list[str]:
    return sorted(lines, key=lambda line: not line.startswith(("reaches ", "may reach ")))


def _finding(by: str, finding: Finding) -> Answer:
    line = next((each for each in finding.excerpt if each.end > each.start), None)
    start = max(0, line.start - _AROUND) if line else 0
    return {
        "by": by,
        "rule": finding.rule,
        "file": finding.file,
        "line": finding.line,
        "column": finding.column,
        "in_compiled_sql": finding.compiled or None,
        "source": line and line.text[start : line.start + _AROUND].strip(),
        "message": finding.message,
        "instead": finding.instead,
    }


def _warnings(report: Report) -> Iterator[str]:
    """What a pass leaves open."""
    if run := builds.dry_run_of(report):
        yield from (f"{each.model} gave no rows, or only NULLs, on the sample." for each in run.models if each.empty)
        for test in builds.tests_in_order(run.tests):
            if test.outcome not in ("passed", "failed"):
                yield f"Test {test.name}: {builds.TEST_WORDS[test.outcome]}."
        for reader in run.readers:
            if reader.outcome in ("failed_before", "not_run"):
                yield f"Reader {reader.model}: {builds.READER_WORDS[reader.outcome]}."
    for result in report.gates:
        yield from (note.message for note in result.notes if note.rule == "repeats-rows")
        if isinstance(result.evidence, DifferentialEvidence):
            left = (each.model for each in result.evidence.models if each.narrowed and each.matched is None)
            yield from (f"{name} is routed to one engine, so it was not compared." for name in left)
    if impact := report.impact:
        yield from (f"The lineage of {each.name} is not known. {each.message}" for each in impact.unresolved)
        yield from ["The Metabase snapshot is stale."] if impact.metabase and impact.metabase.stale else []


def _numbers(report: Report) -> Iterator[str]:
    numbers = numbers_of(report)
    yield from map(str, numbers.dropped)
    for moved in numbers.models:
        said = [str(each) for each in (moved.sentence, *moved.failures) if each]
        if said:
            yield f"{moved.model}{f', on {moved.where}' * bool(moved.counts)}: {' '.join(said)}"
    yield from map(str, numbers.rest)
