"""What a change set's run says now. A result whose inputs have moved reads as running."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from changesets.judging.inputs import current_inputs, is_stale
from changesets.models import ChangeSet
from gates import chain
from gates.models import Run
from gates.report.document import Report, Verdict
from gates.runs.leases import has_live_worker
from gates.runs.stored import Summary, report_in, summary_of
from gates.serial import from_json

# How long a run reads as running while no worker lives.
PATIENCE = timedelta(seconds=60)


@dataclass(frozen=True)
class Standing:
    run: Run
    summary: Summary
    is_stale: bool
    # Shown in place of the run's own report.
    instead: Report | None

    @property
    def verdict(self) -> Verdict:
        return self.summary.verdict

    def report(self) -> Report:
        """Whole. Cut it before anyone sees it."""
        return self.instead or report_in(self.run) or chain.pending()


def standings(change_sets: Sequence[ChangeSet]) -> dict[str, Standing]:
    """By change set id, in a fixed number of queries."""
    inputs, has_worker = current_inputs(change_sets), has_live_worker()
    found = {}
    for change_set in change_sets:
        run = change_set.revision.run
        # What was applied or closed keeps the result that it had then.
        stale = change_set.is_open and is_stale(run, inputs[change_set.pk])
        abandoned = run.stage in Run.UNDER_WAY and not has_worker and timezone.now() - run.created_at > PATIENCE
        instead = chain.pending() if stale or not run.summary else None
        if abandoned or run.stage == Run.Stage.SUPERSEDED:
            instead = chain.obstructed("fault")
        summary = summary_of(instead) if instead else from_json(Summary, run.summary)
        found[change_set.pk] = Standing(run, summary, stale, instead)
    return found


def standing_of(change_set: ChangeSet) -> Standing:
    return standings([change_set])[change_set.pk]
