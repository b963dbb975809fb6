"""What every tab of a change set shows: the heading, the verdict, the buttons and the tabs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from changesets.access.actor import Actor
from changesets.errors import Refused
from changesets.queries import files
from changesets.queries.detail import Detail
from changesets.review.merged import how_it_went_in
from console.views.change_set.too_early import note_for
from console.views.display.file_changes import findings_of
from console.views.live import render_live

TABS = {"overview": "change_set", "changes": "changes", "gates": "gates", "impact": "impact", "edit": "edit_file"}


def render_tab(
    request: HttpRequest, detail: Detail, tab: str, context: Callable[[], dict[str, Any]] = dict, status: int = 200
) -> HttpResponse:
    """`context` is called only if the page is to be drawn."""
    change_set = detail.change_set
    urls = {f"{name}_url": reverse(route, args=[change_set.pk]) for name, route in TABS.items()}
    shared = {
        "detail": detail,
        "change_set": change_set,
        "report": detail.report,
        "offers": detail.offers,
        "went_in": how_it_went_in(change_set),
        "too_early": note_for(request, detail),
        "tab": tab,
        "here": urls[f"{tab}_url"],
    }
    return render_live(
        request,
        f"change_set/{tab}.html",
        lambda: urls | shared | context(),
        running=change_set.is_open and (not detail.report.verdict.settled or _awaits_more(detail, tab)),
        shown=(
            change_set.state,
            change_set.updated_at,
            detail.revision.number,
            detail.report,
            detail.judged,
            detail.pull_request,
        ),
        path=urls[f"{tab}_url"],
        status=status,
    )


def _awaits_more(detail: Detail, tab: str) -> bool:
    if tab == "overview" and detail.pull_request and detail.pull_request.delivery == "waiting":
        return True
    impact = detail.report.impact
    return tab in ("overview", "gates", "impact") and impact is not None and impact.example_search == "searching"


def changed_paths(actor: Actor, shown: Detail) -> set[str]:
    """The files in which a finding can link to its line of the diff."""
    with suppress(Refused):
        if findings_of(shown.report) or shown.report.unchecked:
            return {file.path for file in files.files(actor, shown.change_set.pk)}
    return set()
