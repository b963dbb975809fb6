"""The Changes tab: the diff, whole or since an earlier revision."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse

from changesets.access.actor import Actor
from changesets.errors import Refused
from changesets.queries import discussion, files
from changesets.queries.detail import Detail, detail
from console.views.change_set.frame import render_tab
from console.views.display.file_changes import Looking, file_diffs, threads_elsewhere
from console.views.page import page
from console.views.paging import whole_number

# Each is in the address of every line, so the oldest close again.
_MAX_OPENED = 20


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
    opened = query.getlist("open")[-_MAX_OPENED:]
    comments = discussion.comments(actor, change_set_id)
    context: dict[str, Any] = {
        "earlier": range(shown.revision.number - 1, 0, -1),
        "lost_line": bool(line) and not is_current,
        "unresolved": [each for each in comments if each.starts_thread and not each.comment.resolved_by],
    }
    try:
        if since and not files.can_show_since(actor, change_set_id, since):
            context["not_since"], since = since, None
        changed = files.files(actor, change_set_id, since)
    except Refused as unreachable:
        context["unreachable"], changed = str(unreachable), []
    diffs = file_diffs(changed, shown.report, comments, Looking(bool(since), whole, writing, tuple(opened)))
    looking = {"since": since, "whole": whole, "open": opened}
    chosen = {name: query.get(name) for name in ("path", "side", "line", "revision")} if writing else {}
    return context | {
        "since": since,
        "looking": _query(looking),
        # Opening more lines keeps the box that a comment is being written in.
        "staying": _query(looking | chosen),
        "diffs": diffs,
        "elsewhere": threads_elsewhere(changed, comments),
        "added": sum(diff.added for diff in diffs),
        "removed": sum(diff.removed for diff in diffs),
        "left_out": sum(diff.is_left_out for diff in diffs),
    }


def _query(values: Mapping[str, object]) -> str:
    return urlencode({name: value for name, value in values.items() if value}, doseq=True)
