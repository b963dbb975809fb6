"""What a change set's run says now. A result whose inputs have moved reads as running."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from changesets.judging.inputs import current_inputs, folder_judged_by, is_stale
from changesets.judging.unjudged import in_place_of_removed
from changesets.models import ChangeSet
from changesets.syncing.project_folder import with_paths_from_top
from gates.common.serial import from_json
from gates.judging import chain
from gates.judging.examples import has_something_to_show, with_search_state
from gates.models import Outcome, Run
from gates.report.document import Report, Verdict
from gates.runs.leases import has_live_worker
from gates.runs.stored import Summary, report_in, summary_of

# How long a run reads as running while no worker lives.
PATIENCE = timedelta(seconds=60)
# The ways of ending that allow no Submit, Approve or Apply.
STOPPED = (Outcome.FAILED, Outcome.COULD_NOT_RUN, Outcome.BLOCKED, Outcome.UNREADABLE)


@dataclass(frozen=True)
class RunStatus:
    run: Run
    summary: Summary
    is_stale: bool
    # Shown in place of the run's own report.
    instead: Report | None
    # A worker will look for examples, if there is anything to show.
    awaits_examples: bool = False

    @property
    def verdict(self) -> Verdict:
        return self.summary.verdict

    def report(self) -> Report:
        """Whole. Cut it before anyone sees it."""
        report = self.instead or report_in(self.run) or chain.pending()
        if self.awaits_examples and has_something_to_show(report):
            report = with_search_state(report, "searching")
        return with_paths_from_top(report, folder_judged_by(self.run))


def standings(change_sets: Sequence[ChangeSet]) -> dict[str, RunStatus]:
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
        elif run.report_removed_at and not instead:
            instead = in_place_of_removed(
                run.report_removed_at, from_json(Summary, run.summary).verdict.submit.sentence
            )
        summary = summary_of(instead) if instead else from_json(Summary, run.summary)
        is_searched = change_set.is_open and has_worker and run.stage == Run.Stage.DONE and not instead
        found[change_set.pk] = RunStatus(run, summary, stale, instead, is_searched and run.examples_due is not None)
    return found


def standing_of(change_set: ChangeSet) -> RunStatus:
    return standings([change_set])[change_set.pk]
