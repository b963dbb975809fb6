"""The Gates and Impact tabs: the report, as this viewer may see it."""

from contextlib import suppress

from django.http import HttpRequest, HttpResponse

from changesets.actor import Actor
from changesets.errors import Refused
from changesets.queries import files
from changesets.queries.detail import Detail, detail
from console.views.change_set.frame import render_tab
from console.views.display.file_changes import findings_of
from console.views.display.impact import lay_out_impact
from console.views.page import page


@page
def gates(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    shown = detail(actor, change_set_id)
    return render_tab(request, shown, "gates", lambda: {"changed_paths": _changed_paths(actor, shown)})


@page
def impact(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    shown = detail(actor, change_set_id)
    return render_tab(
        request,
        shown,
        "impact",
        lambda: {"layout": lay_out_impact(shown.report), "changed_paths": _changed_paths(actor, shown)},
    )


def _changed_paths(actor: Actor, shown: Detail) -> set[str]:
    """The files in which a finding can link to its line of the diff."""
    with suppress(Refused):
        if findings_of(shown.report):
            return {file.path for file in files.files(actor, shown.change_set.pk)}
    return set()
