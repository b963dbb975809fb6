"""Small parts that any page may use."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

from console.views.display.looks import Look, gate_look, impact_look, look_of

register = template.Library()
register.filter("look", look_of)
register.filter("gate_look", gate_look)
register.filter("impact_look", impact_look)

COMMIT = re.compile(r"\A([0-9a-f]{8})(?:[0-9a-f]{32}|[0-9a-f]{56})\Z")
NOTICE_ICONS = {"bad": "failed", "warn": "warning"}


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon icon-{0}" aria-hidden="true"><use href="{1}#{0}"/></svg>', name, static("icons.svg")
    )


@register.simple_tag
def state(subject: Any, style: str = "state") -> SafeString:
    """An icon and its word. `style` is `state`, `badge`, or `dot` where only a screen reader gets the word."""
    look = subject if isinstance(subject, Look) else look_of(subject)
    if style == "dot":
        html = '<span class="state tone-{1}">{2}<span class="unseen">{3}</span></span>'
    else:
        html = '<span class="{0} tone-{1}">{2}{3}</span>'
    return format_html(html, style, look.tone, icon(look.icon), look.word)


@register.simple_tag
def notice(tone: str, text: object, role: str = "") -> SafeString:
    context = {"tone": tone, "icon": NOTICE_ICONS.get(tone, "info"), "text": text, "role": role}
    return SafeString(render_to_string("parts/notice.html", context))


@register.filter
def when(moment: datetime | str | None) -> str:
    """How long ago for the last month, and the date otherwise."""
    if not moment:
        return "never"
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment)
        except ValueError:
            return str(moment)
    moment = moment.astimezone(UTC)
    age = timezone.now() - moment
    if abs(age) < timedelta(minutes=1):
        words = "just now"
    elif timedelta(0) < age < timedelta(days=30):
        words = f"{timesince(moment, depth=1)} ago"
    else:
        words = f"{moment.day} {moment:%b %Y}"
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat("T", "seconds"), exact, words)


@register.filter
def duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return ""
    return f"{max(milliseconds, 1)} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


@register.filter
def number(count: int | None) -> str:
    return "–" if count is None else f"{count:,}"


@register.filter
def commit(digest: str | None) -> SafeString:
    return format_html('<code title="{}">{}</code>', digest or "", (digest or "–")[:8])


@register.filter
def words(name: object) -> str:
    return str(name).replace("_", " ")


@register.filter
def above_zero(counts: dict[str, int]) -> list[tuple[str, int]]:
    # A filter, since a template would take a column called `items` for the method.
    return [(name, count) for name, count in counts.items() if count]


@register.filter
def facts(detail: dict[str, Any]) -> list[tuple[str, str]]:
    """An audit event's detail, less what is empty, and less its `changes` and `removed`. Commits are cut short."""
    apart = ("changes", "removed", *detail.get("changes", ())) if detail else ()
    return [(name, text) for name in detail if name not in apart and (text := _fact(detail[name]))]


@register.filter
def changes(detail: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Name, from and to. The events of earlier releases have none."""
    found = detail.get("changes", {})
    return [(name, _fact(each["from"]) or "none", _fact(each["to"]) or "none") for name, each in found.items()]


def _fact(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else COMMIT.sub(r"\1", str(value))


@register.simple_tag(takes_context=True)
def menu_link(context: template.Context, label: str, route: str, *others: str) -> SafeString:
    """A link that is marked as current on its own page, and on those of the other routes."""
    is_current = context["request"].resolver_match.url_name in (route, *others)
    html = '<a href="{}" aria-current="page">{}</a>' if is_current else '<a href="{}">{}</a>'
    return format_html(html, reverse(route), label)
