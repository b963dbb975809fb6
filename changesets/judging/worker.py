"""Take runs from the queue and do them: the static gates here, the rest on the environment's plane."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from celery import current_app
from django.db.models import Count, QuerySet
from django.utils import timezone

from changesets.judging.inputs import Inputs, inputs_of, inputs_of_branch
from changesets.judging.requests import Prepared, prepare_branch, prepare_merge
from changesets.judging.results import conclude, record
from changesets.lookup import change_sets_in_full, mirror_of
from changesets.models import Environment
from changesets.repository import GitError
from changesets.repository.failures import RemoteError
from changesets.repository.mirror import MissingCommit
from changesets.writing import locked, mark_moved
from gates import chain
from gates.errors import class_and_place
from gates.messages import PLANE_RUN, Order, plane_queue, send
from gates.models import SILENCE, PlaneRecord, Run
from gates.plane.job import PlaneInfo, PlaneJob
from gates.report.document import Obstacle, Report
from gates.report.gate import Gate
from gates.runs import leases
from gates.runs.planes import LoadedPlane, embedded, record_plane
from gates.serial import to_json

logger = logging.getLogger(__name__)

# Fewer than a worker's threads, so that the planes' messages are read while every slot is busy.
SLOTS = 4
# Runs that nobody waits for go one at a time, and only while the plane has no more than this in hand.
PLANE_BACKLOG = 2

stopping = threading.Event()
in_hand: set[tuple[int, int]] = set()
_slots = threading.Semaphore(SLOTS)
_background_slot = threading.Semaphore(1)


def work() -> None:
    """Returns when there is nothing left that this thread may take."""
    if not _slots.acquire(blocking=False):
        return
    try:
        while not stopping.is_set() and (
            _do_next(leases.queued().filter(priority=Run.Priority.AWAITED)) or _do_background()
        ):
            pass
    finally:
        _slots.release()


def load_plane(environment: Environment) -> LoadedPlane:
    """The embedded plane as its file now reads. Its record is kept up to date."""
    loaded = embedded.load(environment.name, environment.plane_file)
    info = loaded.plane.info() if loaded.plane else None
    note_plane(environment, info, loaded.started_at, loaded.fault)
    return loaded


def note_plane(environment: Environment, info: PlaneInfo | None, started_at: datetime, fault: str = "") -> None:
    with locked(environment.pk) as fresh:
        if fresh.plane_file == environment.plane_file and record_plane(fresh.name, info, started_at, fault):
            mark_moved(fresh)


def _do_background() -> bool:
    if not _background_slot.acquire(blocking=False):
        return False
    try:
        alive = PlaneRecord.objects.filter(seen_at__gt=timezone.now() - SILENCE).values("environment")
        on_planes = Run.objects.filter(stage=Run.Stage.ON_PLANE, environment__in=alive).values("environment")
        busy = on_planes.annotate(runs=Count("pk")).filter(runs__gte=PLANE_BACKLOG).values("environment")
        return _do_next(leases.queued().exclude(environment__in=busy))
    finally:
        _background_slot.release()


def _do_next(candidates: QuerySet[Run]) -> bool:
    run = leases.claim(candidates)
    if run is None:
        return False
    in_hand.add((run.pk, run.attempt))
    try:
        _judge(run)
    except Exception as error:
        # It is tried again when its lease ends.
        logger.error("Attempt %s of run %s broke off: %s", run.attempt, run.pk, class_and_place(error))
    finally:
        in_hand.discard((run.pk, run.attempt))
    return True


def _judge(run: Run) -> None:
    environment = Environment.objects.filter(name=run.environment).first()
    change_set = change_sets_in_full().filter(current__run=run).first()
    names = frozenset(() if change_set else run.waiting_resources.values_list("name", flat=True))
    if environment is None or not (change_set or names):
        leases.supersede(Run.objects.filter(pk=run.pk))
        return
    loaded = load_plane(environment) if environment.plane_file else None
    inputs = inputs_of(change_set) if change_set else inputs_of_branch(environment)
    prepared = _prepare(environment, inputs, names)
    if not isinstance(prepared, Prepared):
        run.inputs = to_json(replace(inputs, elsewhere=None))
        record(run, chain.obstructed(prepared))
        return
    run.inputs, run.tree = to_json(prepared.inputs), prepared.tree
    if not leases.note(run, inputs=run.inputs, tree=run.tree):
        return
    examination = chain.examine(prepared.request)
    if not examination.jobs:
        record(run, examination.report)
    elif loaded:
        _run_here(run, examination.report, examination.jobs, loaded)
    else:
        _send_to_plane(run, examination.report, examination.jobs)


def _prepare(
    environment: Environment, inputs: Inputs, names: frozenset[str], again: bool = True
) -> Prepared | Obstacle:
    try:
        return prepare_branch(environment, inputs, names) if names else prepare_merge(environment, inputs)
    except MissingCommit:
        return "branch_missing"
    except RemoteError:
        return "repository"
    except GitError as error:
        logger.warning("The git cache of %s failed: %s", environment.name, error)
        if not again:
            return "fault"
        mirror_of(environment).discard_if_damaged([inputs.tip, inputs.head])
        return _prepare(environment, inputs, names, again=False)


def _run_here(run: Run, report: Report, jobs: Sequence[PlaneJob], loaded: LoadedPlane) -> None:
    if loaded.plane is None:
        record(run, chain.plane_lost(report))
    elif leases.note(run, report):
        outcomes = [loaded.plane.run(job) for job in jobs]
        if stopping.is_set() or not embedded.is_current(run.environment, loaded):
            # The plane was closed under the run.
            leases.release([(run.pk, run.attempt)])
        else:
            conclude(run, report, outcomes, loaded.plane.info().fingerprint)


def _send_to_plane(run: Run, report: Report, jobs: Sequence[PlaneJob]) -> None:
    plane = PlaneRecord.objects.filter(environment=run.environment).first()
    if plane is None or (plane.info and Gate.DRY_RUN not in plane.info.gates):
        record(run, chain.without_plane(report))
    elif leases.note(run, report, stage=Run.Stage.ON_PLANE):
        # If the broker or the plane is down, the lease ends and the run is tried again.
        send(current_app, PLANE_RUN, Order(run.pk, run.attempt, tuple(jobs)), plane_queue(run.environment), expires=60)
