"""The report for a pull-request comment or a job summary."""

import re
from collections.abc import Iterator

from click import unstyle

from console.cli.output import plain
from console.cli.render import phrases
from console.cli.render.text import finding_lines
from gates.report.document import Report
from gates.report.finding import Finding

# What starts markup, and what git hosts turn into a link, a mention or an emoji.
_MARKUP = re.compile(r"[\\`*\[\]()!|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)\.(?= )|:(?=\S*[:/])|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})


def as_markdown(report: Report, impact_only: bool = False) -> Iterator[str]:
    yield "## Redline"
    if not impact_only:
        yield from ("", f"**{escape(report.verdict.submit.sentence)}**")
    if report.gates:
        yield from ("", "| Gate | State | |", "|---|---|---|")
        for result in report.gates:
            yield f"| {result.gate.label} | {' '.join(phrases.mark_and_word(result))} | {escape(result.sentence)} |"
    for result in report.gates:
        evidence = [f"- {escape(line)}" for line in phrases.evidence_lines(result.evidence)]
        if evidence or result.findings or result.notes:
            yield from ("", f"### {result.gate.label}")
            yield from _findings(result.findings, "error")
            yield from _findings(result.notes, "note")
            yield from ("", *evidence) if evidence else ()
    yield from _impact(report)


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", plain(text).strip()).translate(_ENTITIES)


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
    for heading, lines in (*map(phrases.hit_lines, policy.hits), *phrases.changes_by_model(impact)):
        yield f"- **{escape(heading)}**"
        yield from (f"  - {escape(line)}" for line in lines)
    yield from (f"- {escape(line)}" for line in phrases.impact_remarks(impact, policy))
    yield from _findings(phrases.impact_findings(report), "error")


def _findings(findings: tuple[Finding, ...], level: str) -> Iterator[str]:
    for finding in findings:
        block = unstyle("\n".join(finding_lines(finding, level)))
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", block)))
        yield from ("", f"{fence}text", block, fence)
