"""The Gates and Impact tabs: the report, as this viewer may see it."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from changesets.access.actor import Actor
from changesets.queries.detail import detail
from console.views.change_set.frame import changed_paths, render_tab
from console.views.display.impact import lay_out_impact
from console.views.page import page
from console.views.paging import page_of


@page
def gates(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    shown = detail(actor, change_set_id)
    return render_tab(request, shown, "gates", lambda: {"changed_paths": changed_paths(actor, shown)})


@page
def impact(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    shown = detail(actor, change_set_id)

    def context() -> dict[str, Any]:
        layout = lay_out_impact(shown.report)
        return {"layout": layout, "page": page_of(request, layout.models), "changed_paths": changed_paths(actor, shown)}

    return render_tab(request, shown, "impact", context)
