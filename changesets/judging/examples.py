"""Examples for open change sets. They are looked for after the verdict, while this worker has nothing else to do."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from changesets.judging import holding
from changesets.judging.ruling import request_of
from changesets.models import ChangeSet, Environment
from gates.judging.examples import has_something_to_show, with_examples, with_search_state
from gates.models import Run
from gates.runs import leases
from gates.runs.stored import columns_for, report_in

MOST_MODELS = 25
SECONDS = 120
# If its worker has gone, another takes the search over after this long.
_LEASE = timedelta(seconds=2 * SECONDS)


def search_next() -> bool:
    """False if there was nothing to do."""
    if holding.in_hand or leases.queued().exists() or (run := _due().first()) is None:
        return False
    until = timezone.now() + _LEASE
    if not Run.objects.filter(pk=run.pk, examples_due=run.examples_due).update(examples_due=until):
        return True
    report, columns = report_in(run), {}
    if report and has_something_to_show(report):
        request = request_of(Environment.objects.get(name=run.environment), run)
        found = (
            with_examples(report, request, MOST_MODELS, SECONDS) if request else with_search_state(report, "stopped")
        )
        columns = {"report": columns_for(found)["report"]}
    Run.objects.filter(pk=run.pk, examples_due=until).update(examples_due=None, **columns)
    return True


def _due() -> QuerySet[Run]:
    current = ChangeSet.objects.filter(state__in=ChangeSet.OPEN).values("current__run")
    finished = Run.objects.filter(pk__in=current, stage=Run.Stage.DONE, examples_due__lte=timezone.now())
    return finished.order_by("priority", "id")
