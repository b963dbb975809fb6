"""The Changes tab: the diff, whole or since an earlier revision."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse

from changesets.actor import Actor
from changesets.errors import Refused
from changesets.queries import discussion, files
from changesets.queries.detail import Detail, detail
from console.views.change_set.frame import render_tab
from console.views.display.file_changes import Looking, file_diffs
from console.views.page import page
from console.views.paging import whole_number


@page
def changes(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    shown = detail(actor, change_set_id)
    return render_tab(request, shown, "changes", lambda: _diffs(request, actor, shown))


def _diffs(request: HttpRequest, actor: Actor, shown: Detail) -> dict[str, Any]:
    query, change_set_id = request.GET, shown.change_set.pk
    since, whole, line = whole_number(query.get("since")), query.get("whole", ""), whole_number(query.get("line"))
    # A line's number means something only in the revision whose diff it was picked from.
    is_current = whole_number(query.get("revision")) in (None, shown.revision.number)
    writing = (query.get("path", ""), (query.get("side", "new"), line)) if line and is_current else None
    context = {
        "since": since,
        "earlier": range(shown.revision.number - 1, 0, -1),
        "looking": urlencode({name: value for name, value in (("since", since), ("whole", whole)) if value}),
        "lost_line": bool(line) and not is_current,
    }
    try:
        changed = files.files(actor, change_set_id, since)
    except Refused as unreachable:
        return context | {"unreachable": str(unreachable)}
    diffs = file_diffs(
        changed, shown.report, discussion.comments(actor, change_set_id), Looking(bool(since), whole, writing)
    )
    totals = {"added": sum(diff.added for diff in diffs), "removed": sum(diff.removed for diff in diffs)}
    return context | totals | {"diffs": diffs, "left_out": sum(diff.is_left_out for diff in diffs)}
