"""Planes, their queues, and the workers."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from changesets.access.actor import Actor
from changesets.actions.environments import forget_plane
from changesets.queries import admin, deliveries
from console.views.page import page, reporting


@page
def health(request: HttpRequest, actor: Actor) -> HttpResponse:
    healths = admin.health(actor)
    if request.method == "POST":
        with reporting(request, "The plane is forgotten. Dry runs now read as not checked."):
            forget_plane(actor, request.POST.get("environment", ""))
        return redirect("health")
    undelivered = [each for each in deliveries.tallies(actor) if each.failed or each.retrying]
    context = {"healths": healths, "workers": admin.workers(actor), "undelivered": undelivered}
    return render(request, "admin/health.html", context | {"hosts": admin.git_hosts(actor)})
