"""The audit log, and its export."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from changesets.access.actor import Actor
from changesets.errors import Invalid
from changesets.models import AuditEvent
from changesets.queries import admin, audit
from console.views.forms import Filters, search_field
from console.views.page import page
from console.views.paging import page_of

FORMATS = {"csv": (audit.as_csv, "text/csv; charset=utf-8"), "json": (audit.as_json, "application/json")}


class AuditFilters(Filters):
    environment = forms.CharField(required=False)
    account = forms.CharField(required=False)
    action = forms.CharField(required=False, max_length=200, widget=forms.TextInput({"placeholder": "approved"}))
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    text = search_field("Any words")

    def events(self, actor: Actor) -> QuerySet[AuditEvent]:
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        # Both days are included, and no day follows the last that a date can hold.
        days = {"since": since, "until": until + timedelta(days=1) if until and until < date.max else None}
        times: dict[str, Any] = {name: day and datetime.combine(day, time.min, UTC) for name, day in days.items()}
        return audit.events(actor, **self.cleaned_data | times)


@page
def audit_log(request: HttpRequest, actor: Actor) -> HttpResponse:
    admin.administered(actor)
    filters = AuditFilters.of(request)
    shown = page_of(request, filters.events(actor) if filters.is_valid() else [], 50)
    return render(request, "admin/audit.html", {"page": shown, "filters": filters})


@page
def export(request: HttpRequest, actor: Actor, suffix: str) -> StreamingHttpResponse:
    admin.administered(actor)
    filters = AuditFilters.of(request)
    if not filters.is_valid():
        raise Invalid(f"The filter {next(iter(filters.errors))} cannot be read.")
    write, content_type = FORMATS[suffix]
    headers = {"Content-Disposition": f'attachment; filename="redline-audit.{suffix}"'}
    return StreamingHttpResponse(write(filters.events(actor)), content_type=content_type, headers=headers)
