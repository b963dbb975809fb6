"""A button that was pressed while the checks ran. What the page says of it has to change when they end."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.http import HttpRequest

from changesets.models import ChangeSet
from changesets.queries.detail import Detail
from gates.report.gate import Gate
from gates.report.verdict import IMPACT_RUNNING, RUNNING

STILL_RUNNING = frozenset({IMPACT_RUNNING, *(RUNNING.format(gate=gate.label) for gate in Gate)})
_UNDONE = {"submit": "Not submitted.", "approve": "Not approved.", "apply": "Not applied."}


@dataclass(frozen=True)
class Note:
    tone: str
    text: str


def marked(url: str, step: str) -> str:
    parts = urlsplit(url)
    return parts._replace(query=urlencode([*parse_qsl(parts.query), ("early", step)])).geturl()


def note_for(request: HttpRequest, detail: Detail) -> Note | None:
    """None once the step is done, or the verdict has something else to say."""
    step, verdict, state = request.GET.get("early", ""), detail.report.verdict, detail.change_set.state
    if step not in _UNDONE or not detail.offers[step].offered or (step == "submit" and state != ChangeSet.State.DRAFT):
        return None
    if not verdict.settled:
        return Note("warn", f"{_UNDONE[step]} The checks are still running. Press {step.title()} again when they end.")
    if verdict.submit.allowed and detail.offers[step].allowed:
        return Note("busy", f"The checks have ended, and nothing blocks. Press {step.title()} again.")
    return None
