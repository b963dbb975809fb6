"""Sync on request."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from changesets.access.actor import Actor
from changesets.actions.sync import sync_now
from console.views.page import next_url, page


@page
def sync(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        for environment in sync_now(actor, request.POST.get("environment")):
            if environment.sync_error:
                messages.error(request, f"Could not sync {environment.name}. {environment.sync_error}")
            else:
                messages.success(
                    request, f"Synced {environment.name}: {environment.branch} is at {environment.tip[:8]}."
                )
    return HttpResponseRedirect(next_url(request))
