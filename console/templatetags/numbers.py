"""Filters for what happens to the numbers, and for readers and tests."""

from django import template
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

from console.render import builds, movement
from console.render.numbers import numbers_of
from console.render.sentence import Name, Sentence
from console.views.display.looks import run_look
from gates.report.evidence import DryRunEvidence, Evidence

register = template.Library()
register.filter("numbers", numbers_of)
register.filter("share", movement.share)
register.filter("where", movement.where)
register.filter("run_look", run_look)
register.filter("short_name", builds.short_name)
register.filter("readers_in_order", builds.readers_in_order)
register.filter("tests_in_order", builds.tests_in_order)
register.filter("comparisons_in_order", builds.comparisons_in_order)

# In percent, so that one row in a million still shows.
_THINNEST = 1.5


@register.filter
def has_failed_reader(evidence: Evidence) -> bool:
    return isinstance(evidence, DryRunEvidence) and any(run.outcome == "failed" for run in evidence.readers)


@register.filter
def with_names(sentence: Sentence) -> SafeString:
    parts = (
        format_html("<code>{}</code>", each) if isinstance(each, Name) else escape(each) for each in sentence.parts
    )
    return SafeString("".join(parts))


@register.filter
def drawn(bar: movement.Bar) -> SafeString:
    """An SVG, since the content security policy allows no inline style. The figures stand beside it as text."""
    widths = [max(100 * each.count / max(bar.total, 1), _THINNEST) for each in bar.segments]
    scale = 100 / max(100, sum(widths))
    rects = [
        (each.kind, f"{scale * sum(widths[:at]):.2f}", f"{scale * widths[at]:.2f}")
        for at, each in enumerate(bar.segments)
    ]
    inside = format_html_join("", '<rect class="moved-{}" x="{}%" width="{}%" height="100%"/>', rects)
    return format_html('<svg class="bar" aria-hidden="true">{}</svg>', inside)
