"""Filters for the parts of a report."""

import re

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString

from console.views.display.diff import anchor
from console.views.display.highlight import Line, Span, lines_of
from gates.report.document import Report
from gates.report.evidence import DifferentialEvidence, DryRunEvidence, EngineResult
from gates.report.finding import Finding
from gates.report.impact import Change, Reached
from gates.report.reach import objects_in
from gates.report.ruling import Hit

register = template.Library()
register.filter("anchor", anchor)


@register.filter
def place(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}:{finding.column}"


@register.filter
def excerpt(finding: Finding) -> list[tuple[int, SafeString]]:
    """Numbered lines, with the construct underlined."""
    rows = []
    for line in finding.excerpt:
        coloured = next(iter(lines_of(line.text, finding.file)), Line(""))
        # A fault at the end of a line needs a space to be underlined.
        at_end = line.number == finding.line and line.start >= len(line.text)
        shown = coloured._replace(text=coloured.text + "\xa0" * at_end)
        end = max(line.end, line.start + 1) if line.number == finding.line else line.end
        rows.append((line.number, shown.html([Span(line.start, end, "fault")])))
    return rows


@register.filter
def with_code(message: str, construct: str = "") -> SafeString:
    """Sets what a message puts between backticks as code, unless they may be the SQL's own."""
    if "`" in construct:
        return escape(message)
    return SafeString(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(message)))


@register.filter
def note_tone(note: Finding) -> str:
    return "warn" if note.rule in ("test-dropped", "repeats-rows", "would-differ") else "neutral"


@register.filter
def ways_out(hits: list[Hit]) -> list[str]:
    return list(dict.fromkeys(way for hit in hits for way in hit.how_to_clear))


@register.filter
def engines(report: Report) -> list[str]:
    """Each engine that ran, with its version."""
    ran: list[DryRunEvidence | EngineResult] = []
    for evidence in (result.evidence for result in report.gates):
        if isinstance(evidence, DryRunEvidence):
            ran.append(evidence)
        elif isinstance(evidence, DifferentialEvidence):
            ran += [engine for model in (*evidence.models, *evidence.readers) for engine in model.engines]
    return sorted({f"{each.engine} {each.engine_version}" for each in ran})


@register.filter
def reach(change: Change) -> list[Reached]:
    """A model is left out where its columns stand for it."""
    objects = objects_in(change.reach)
    by_column = {each.name for each in objects if each.kind == "column"}
    return [each for each in objects if each.kind != "model" or each.name not in by_column]
