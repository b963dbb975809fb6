"""Who has a run, and until when. Each step is a compare-and-swap, so a late or repeated one changes nothing."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from functools import reduce
from operator import or_

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from gates.models import SILENCE, Run, WorkerRecord
from gates.report.document import Report
from gates.runs.stored import columns_for

LEASE = timedelta(seconds=8)
ATTEMPTS = 4
# For work that hangs while its process lives on.
DEADLINE = timedelta(minutes=30)
_LEASED = (Run.Stage.ON_WORKER, Run.Stage.ON_PLANE)


def queued() -> QuerySet[Run]:
    return Run.objects.filter(stage=Run.Stage.QUEUED).order_by("priority", "id")


def claim(candidates: QuerySet[Run]) -> Run | None:
    """Take the most urgent one."""
    while run := candidates.defer("report").first():
        run.started_at = timezone.now()
        taken = Run.objects.filter(pk=run.pk, stage=Run.Stage.QUEUED, attempt=run.attempt).update(
            stage=Run.Stage.ON_WORKER, attempt=F("attempt") + 1, lease_until=Now() + LEASE, started_at=run.started_at
        )
        if taken:
            run.stage, run.attempt = Run.Stage.ON_WORKER, run.attempt + 1
            return run
    return None


def note(run: Run, report: Report | None = None, **columns: object) -> bool:
    """Save progress, and renew the lease. False if this attempt no longer has the run."""
    columns |= columns_for(report) if report else {}
    return bool(_held([(run.pk, run.attempt)]).update(lease_until=Now() + LEASE, **columns))


def finish(run: Run, report: Report) -> bool:
    return note(run, report, stage=Run.Stage.DONE, finished_at=timezone.now(), inputs=run.inputs)


def renew(attempts: Iterable[tuple[int, int]], environment: str | None = None) -> None:
    runs = _held(attempts).filter(started_at__gt=timezone.now() - DEADLINE)
    (runs.filter(environment=environment) if environment else runs).update(lease_until=Now() + LEASE)


def release(attempts: Iterable[tuple[int, int]]) -> None:
    """For a worker that is stopping: another may start at once."""
    _held(attempts).filter(stage=Run.Stage.ON_WORKER).update(stage=Run.Stage.QUEUED)


def lost(attempts: Collection[tuple[int, int]]) -> set[tuple[int, int]]:
    """Those that no longer have their run. An attempt never gets it back."""
    return set(attempts) - set(_held(attempts).values_list("pk", "attempt"))


def supersede(runs: QuerySet[Run]) -> None:
    runs.filter(stage__in=Run.UNDER_WAY).update(stage=Run.Stage.SUPERSEDED, finished_at=timezone.now())


def requeue_lapsed() -> list[Run]:
    """Put interrupted runs back in the queue, and return those that have been tried enough."""
    lapsed = Run.objects.filter(stage__in=_LEASED, lease_until__lt=Now())
    if not lapsed.exists():
        return []
    lapsed.filter(attempt__lt=ATTEMPTS, started_at__gt=timezone.now() - DEADLINE).update(stage=Run.Stage.QUEUED)
    return list(lapsed.filter(Q(attempt__gte=ATTEMPTS) | Q(started_at__lte=timezone.now() - DEADLINE)))


def has_live_worker() -> bool:
    return WorkerRecord.objects.filter(seen_at__gt=timezone.now() - SILENCE).exists()


def _held(attempts: Iterable[tuple[int, int]]) -> QuerySet[Run]:
    by_attempt: dict[int, list[int]] = {}
    for run_id, attempt in attempts:
        by_attempt.setdefault(attempt, []).append(run_id)
    wanted = reduce(or_, (Q(attempt=attempt, pk__in=ids) for attempt, ids in by_attempt.items()), Q(pk__in=[]))
    return Run.objects.filter(wanted, stage__in=_LEASED)
