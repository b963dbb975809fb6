"""The report for a terminal. Findings read like a compiler's."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from click import style

from console.render import examples, phrases
from console.render.numbers import HEADING, MOST_MODELS, Numbers, numbers_of
from console.render.plain import plain
from gates.report.document import Report
from gates.report.examples import EngineExample, Example
from gates.report.finding import Finding
from gates.report.gate import GateResult, State

_COLOURS = {State.PASSED: "green", State.FAILED: "red", State.COULD_NOT_RUN: "yellow", State.RUNNING: "cyan"}
_DECISIONS = {"allow": ("✓", "green"), "warn": ("!", "yellow"), "block": ("✗", "red")}


def as_text(report: Report, impact_only: bool = False) -> Iterator[str]:
    if numbers := numbers_of(report):
        yield from _numbers(numbers)
    for result in report.gates:
        yield from _gate(result)
    yield from _impact(report)
    if lines := phrases.unchecked_lines(report):
        yield _row("?", "Unchecked", "", "yellow", phrases.unchecked_sentence(report))
        yield from (f"    {plain(line)}" for line in lines)
    if not impact_only:
        answer = report.verdict.submit
        yield ""
        yield style(plain(answer.sentence), bold=True, fg=None if answer.allowed else "red")


def finding_lines(finding: Finding, level: str = "error") -> Iterator[str]:
    colour = "red" if level == "error" else "cyan"
    heading = style(f"{plain(phrases.place(finding))}: ", bold=True) + style(f"{level}: ", bold=True, fg=colour)
    yield f"{heading}{plain(finding.message)} {style(f'[{plain(finding.rule)}]', dim=True)}"
    for line in finding.excerpt:
        text = plain(line.text)
        yield style(f"{line.number:>5} | ", dim=True) + text
        if line.end > line.start:
            underline = " " * _width(text[: line.start]) + "^" * max(1, _width(text[line.start : line.end]))
            yield style("      | ", dim=True) + style(underline, fg=colour)
    if finding.instead:
        first, *rest = finding.instead.splitlines()
        yield style("      = ", dim=True) + style("instead: ", bold=True) + plain(first)
        yield from (f"        {plain(line)}" for line in rest)


def _numbers(numbers: Numbers) -> Iterator[str]:
    yield style(HEADING, bold=True)
    yield from (style(f"  ! {plain(str(each))}", fg="yellow", bold=True) for each in numbers.dropped)
    for moved in numbers.models[:MOST_MODELS]:
        about = ["edited"] * moved.is_edited + [f"on {moved.where}"] * bool(moved.counts)
        yield f"  {style(plain(moved.model), bold=True)}" + (style(f" ({', '.join(about)})", dim=True) if about else "")
        if moved.sentence:
            gauge = f"{style(moved.gauge, fg='cyan')}  " if moved.gauge else ""
            yield f"    {gauge}{plain(str(moved.sentence))}"
        yield from (style(f"{' ' * (len(moved.gauge) + 6)}{plain(line)}", dim=True) for line in moved.details)
        yield from (style(f"    ✗ {plain(str(each))}", fg="red") for each in moved.failures)
        yield from (style(f"    ! {plain(each)}", fg="yellow") for each in moved.warnings)
    yield from (f"  {plain(str(line))}" for line in (*numbers.left_out, *numbers.rest))
    yield ""


def _gate(result: GateResult) -> Iterator[str]:
    mark, word = phrases.mark_and_word(result)
    yield _row(mark, result.gate.label, word, _COLOURS.get(result.state), result.sentence)
    yield from (style(f"    {plain(line)}", dim=True) for line in phrases.evidence_lines(result.evidence))
    yield from _findings(result.findings, "error")
    yield from _findings(result.notes, "note")
    yield from _examples(result.examples)


def _impact(report: Report) -> Iterator[str]:
    impact, policy = report.impact, report.policy
    if impact is None or policy is None:
        return
    if policy.decision is None:
        mark, word = phrases.mark_and_word(impact)
        yield _row(mark, "Impact", word, _COLOURS.get(impact.state), impact.sentence)
    else:
        mark, colour = _DECISIONS[policy.decision]
        yield _row(mark, "Impact", policy.decision, colour, impact.sentence)
    for heading, lines in (*phrases.changes_by_model(impact), *phrases.rules_that_fired(impact, policy)):
        yield f"    {style(plain(heading), bold=True)}"
        yield from (f"      {plain(line)}" for line in lines)
    yield from (style(f"    {plain(line)}", dim=True) for line in phrases.impact_remarks(impact, policy))
    yield from _findings(phrases.impact_findings(report), "error")
    yield from _examples(impact.examples)
    yield from (style(f"    {plain(str(each))}", dim=True) for each in examples.reasons_for_none(impact))


def _examples(found: Sequence[Example | EngineExample]) -> Iterator[str]:
    for each in found:
        yield ""
        yield style(f"    Example for {plain(each.model)}", bold=True) + style(
            " (made-up rows, not your data)", dim=True
        )
        yield from (f"      {line}".rstrip() for line in examples.as_lines(examples.shown(each)))
    yield from [""] * bool(found)


def _row(mark: str, label: str, word: str, colour: str | None, sentence: str) -> str:
    return (
        f"{style(mark, fg=colour)} {style(f'{label:<13}', bold=True)}{style(f'{word:<14}', fg=colour)}{plain(sentence)}"
    )


def _findings(findings: Iterable[Finding], level: str) -> Iterator[str]:
    lines = [line for finding in findings for line in ("", *finding_lines(finding, level))]
    yield from (*lines, "") if lines else ()


def _width(text: str) -> int:
    """In a terminal's cells."""
    return sum(0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF") for char in text)
