"""The report for a pull-request comment or a job summary."""

import re
from collections.abc import Iterable, Iterator

from click import unstyle

from console.render import examples, phrases
from console.render.numbers import HEADING, MOST_MODELS, Numbers, numbers_of
from console.render.plain import plain
from console.render.text import finding_lines
from gates.report.document import Report
from gates.report.examples import EngineExample, Example
from gates.report.finding import Finding

# What starts markup, and what git hosts turn into a link, a mention or an emoji.
_MARKUP = re.compile(r"[\\`*\[\]()!|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=/]|(?<=\d)\.(?= )|:(?=\S*[:/])|(?<=www)\.")
# Gitea looks for these in the finished page, where a backslash is gone. A space of no width hides them.
_AUTOLINK = re.compile(r"[#!](?=\d)|:(?=//|[a-z+-][\w+-]*:)|\[(?=\[)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;", "\u200b": "&#8203;"})


def as_markdown(report: Report, impact_only: bool = False) -> Iterator[str]:
    yield "## Redline"
    if not impact_only:
        yield from ("", f"**{escape(report.verdict.submit.sentence)}**")
    yield from as_comment(report)


def as_comment(report: Report) -> Iterator[str]:
    """All below the verdict."""
    if numbers := numbers_of(report):
        yield from _numbers(numbers)
        yield from ("", "### Gates") if report.gates else ()
    if report.gates:
        yield from ("", "| Gate | State | |", "|---|---|---|")
        for result in report.gates:
            yield f"| {result.gate.label} | {' '.join(phrases.mark_and_word(result))} | {escape(result.sentence)} |"
    if lines := phrases.unchecked_lines(report):
        yield from ("", "### Unchecked", "", *(f"- {escape(line)}" for line in lines))
    for result in report.gates:
        evidence = [f"- {escape(line)}" for line in phrases.evidence_lines(result.evidence)]
        if evidence or result.findings or result.notes or result.examples:
            yield from ("", f"### {result.gate.label}")
            yield from _findings(result.findings, "error")
            yield from _findings(result.notes, "note")
            yield from ("", *evidence) if evidence else ()
            yield from _examples(result.examples)
    yield from _impact(report)


def escape(text: str) -> str:
    unlinked = _AUTOLINK.sub("\\g<0>\u200b", plain(text).strip())
    return _MARKUP.sub(r"\\\g<0>", unlinked).translate(_ENTITIES)


def _numbers(numbers: Numbers) -> Iterator[str]:
    yield from ("", f"### {HEADING}")
    for each in numbers.dropped:
        yield from ("", f"> **{escape(str(each))}**")
    if numbers.models:
        yield from ("", "| Model | Rows moved | What happens | On |", "|---|---|---|---|")
    for moved in numbers.models[:MOST_MODELS]:
        said = [escape(str(line)) for line in (moved.sentence, *moved.details) if line]
        said += [f"✗ **{escape(str(each))}**" for each in moved.failures]
        said += [f"⚠ {escape(each)}" for each in moved.warnings]
        model = f"**{escape(moved.model)}**" + " (edited)" * moved.is_edited
        gauge = f"`{moved.gauge}`" if moved.gauge else ""
        yield f"| {model} | {gauge} | {'<br>'.join(said)} | {moved.where if moved.counts else ''} |"
    for line in (*numbers.left_out, *numbers.rest):
        yield from ("", escape(str(line)))


def _impact(report: Report) -> Iterator[str]:
    impact, policy = report.impact, report.policy
    if impact is None or policy is None:
        return
    yield from (
        "",
        f"### Impact: {policy.decision or phrases.mark_and_word(impact)[1]}",
        "",
        escape(impact.sentence),
        "",
    )
    for heading, lines in (*phrases.rules_that_fired(impact, policy), *phrases.changes_by_model(impact)):
        yield f"- **{escape(heading)}**"
        yield from (f"  - {escape(line)}" for line in lines)
    yield from (f"- {escape(line)}" for line in phrases.impact_remarks(impact, policy))
    yield from _findings(phrases.impact_findings(report), "error")
    yield from _examples(impact.examples)
    for reason in examples.reasons_for_none(impact):
        yield from ("", escape(str(reason)))


def _examples(found: Iterable[Example | EngineExample]) -> Iterator[str]:
    for example in map(examples.shown, found):
        yield from (
            "",
            f"#### Example for {escape(example.model)}",
            "",
            f"{escape(str(example.sentence))} _{examples.MADE_UP}_",
        )
        for grid in (*example.inputs, *example.results):
            yield from ("", f"**{escape(grid.label)}**", "")
            if grid.rows:
                yield from (f"| {' | '.join(map(escape, grid.columns))} |", "|---" * len(grid.columns) + "|")
            for row in grid.rows:
                cells = (f"**{escape(cell.text)}**" if cell.differs else escape(cell.text) for cell in row)
                yield f"| {' | '.join(cells)} |"
            yield from ("", grid.remark) if grid.remark else ()
        yield from ("", example.remark) if example.remark else ()


def _findings(findings: tuple[Finding, ...], level: str) -> Iterator[str]:
    for finding in findings:
        block = unstyle("\n".join(finding_lines(finding, level)))
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", block)))
        yield from ("", f"{fence}text", block, fence)
