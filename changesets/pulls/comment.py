"""The one comment. It holds states and fixed sentences, and a report only as the group that an admin named sees it."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.conf import settings
from django.utils.module_loading import import_string

from changesets.hosts.interface import APPROVAL_STATUS, GATES_STATUS
from changesets.judging.status import RunStatus
from changesets.models import ChangeSet, GitHost, Grant
from changesets.pulls.wanted import Wanted, is_live, link_to
from gates.grants import Grants
from gates.report.visibility import cut_for

NOT_FOLLOWED = "Redline no longer follows this pull request."
STEPS = (
    "To get this merged: the gates pass, a person presses **Submit** on the change set, and reviewers approve it "
    "there. Then merge it here, or press **Apply** there. Approvals on this page do not count in Redline."
)
PARTIAL = "*What follows is only what may be shown here. The change set may show you more.*"
# Below every host's limit.
_LONGEST = 60_000
_MARKS = {"success": "✓", "failure": "✗", "pending": "…"}


@dataclass(frozen=True)
class Comment:
    summary: str
    # Both None unless a report follows.
    standing: RunStatus | None = None
    grants: Grants | None = None

    @property
    def version(self) -> object:
        """What the text depends on. It is asked for each second, and a report is slow to read."""
        run = self.standing.run if self.standing else None
        return self.summary, self.grants, run and (run.pk, run.attempt, run.examples_due is None)

    def text(self) -> str:
        if self.standing is None or self.grants is None:
            return self.summary
        report = cut_for(self.standing.report(), self.grants)
        lines = import_string(settings.COMMENT_RENDERER)(report)
        return "\n".join([self.summary, "", PARTIAL, *_within(lines, _LONGEST - len(self.summary))])


def grants_shown(host: GitHost) -> Grants | None:
    if host.comment_group_id is None:
        return None
    rows = Grant.objects.filter(environment=host.environment_id, group=host.comment_group_id)
    return Grants(tuple(rows.values_list("pattern", flat=True)))


def comment_for(wanted: Wanted, grants: Grants | None) -> Comment | None:
    """None while there is no change set, so that a stranger's pull request gets none."""
    pull, change_set, standing = wanted.pull, wanted.pull.change_set, wanted.standing
    if change_set is None:
        return None
    where = f"[`{change_set.pk}`]({link_to(change_set)})"
    lines = ["### Redline", "", f"Change set {where}, revision {change_set.revision.number}: **{change_set.state}**."]
    if not is_live(pull) and (pull.state != "merged" or pull.host.removed_at):
        return Comment("\n".join([*lines, "", NOT_FOLLOWED]))
    lines += ["", f"For commit `{pull.head[:12]}`:", ""]
    for label, context in (("Gates", GATES_STATUS), ("Approval", APPROVAL_STATUS)):
        status = wanted.statuses[context]
        lines.append(f"- {_MARKS[status.state]} **{label}:** {status.sentence}")
    is_judged = standing is not None and standing.verdict.settled
    if standing and is_judged and grants is None and standing.summary.gates:
        lines += ["", "| Gate | State |", "|---|---|"]
        lines += [f"| {each.gate.label} | {each.state.replace('_', ' ')} |" for each in standing.summary.gates]
    if change_set.state in ChangeSet.OPEN:
        lines += ["", STEPS]
    return (
        Comment("\n".join(lines), standing, grants) if is_judged and grants is not None else Comment("\n".join(lines))
    )


def _within(lines: Iterable[str], room: int) -> list[str]:
    """Cut between two blocks: inside a fence, the rest of a finding would be read as Markdown."""
    kept: list[str] = []
    whole = 0
    for line in lines:
        whole = whole if line else len(kept)
        if (room := room - len(line.encode()) - 1) < 0:
            return [*kept[:whole], "", "*Cut short. The change set has the rest.*"]
        kept.append(line)
    return kept
