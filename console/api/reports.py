"""A report as an answer of the API."""

from itertools import chain, islice
from typing import Any

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from console.render.json_pieces import json_pieces
from gates.common.serial import to_json
from gates.report.document import Report
from gates.report.packing import without_reach

# Some megabytes. An answer that is no longer says its length.
HELD_PIECES = 64


def report_response(report: Report, about: dict[str, Any]) -> HttpResponseBase:
    document = to_json(without_reach(report))
    for place, change in enumerate(report.impact.changes if report.impact else ()):
        document["impact"]["changes"][place]["reach"] = change.reach
    for place, hit in enumerate(report.policy.hits if report.policy else ()):
        document["policy"]["hits"][place].update(reached=hit.reached, paths=hit.paths)
    pieces = json_pieces(document | about, indent=None)
    first = list(islice(pieces, HELD_PIECES))
    if len(first) < HELD_PIECES:
        return HttpResponse("".join(first), content_type="application/json")
    return StreamingHttpResponse(chain(first, pieces), content_type="application/json")
