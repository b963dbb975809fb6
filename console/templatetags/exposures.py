"""Links to the exposures and dashboards that a report names."""

from urllib.parse import urlencode

from django import template
from django.urls import reverse

from changesets.access.actor import Actor
from changesets.queries.resources import resources
from gates.report.impact import Reached

register = template.Library()


@register.simple_tag(takes_context=True)
def exposure_pages(context: template.Context) -> dict[str, str]:
    """By name, those that the viewer can open. One that is new in the change, or is Metabase's, has no page."""
    change_set = context.get("change_set")
    if change_set is None or not context["layout"].exposures:
        return {}
    environment = change_set.environment.name
    found = resources(Actor(context["request"].user), environment, "exposure")
    page = reverse("resource", args=[environment])
    return {each.name: f"{page}?{urlencode({'name': each.name, 'kind': each.kind})}" for each in found}


@register.filter
def page_of(pages: dict[str, str], exposure: Reached | None) -> str:
    return pages.get(exposure.name, "") if exposure else ""


@register.filter
def web_address(exposure: Reached | None) -> str:
    """Authors write it, so anything but a web page's address is no link."""
    url = (exposure.url or "") if exposure else ""
    return url if url.lower().startswith(("http://", "https://")) and url.isprintable() else ""
