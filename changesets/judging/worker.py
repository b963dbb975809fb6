"""Take runs from the queue and do them: the static gates here, the rest on the environment's plane."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from celery import current_app
from django.db.models import Count, QuerySet
from django.utils import timezone

from changesets.access.lookup import change_sets_in_full, mirror_of
from changesets.judging import holding, reuse
from changesets.judging.conflicts import in_conflict
from changesets.judging.inputs import Inputs, inputs_of, inputs_of_branch
from changesets.judging.pushed import jobs_after_push
from changesets.judging.requests import Prepared, prepare_branch, prepare_merge
from changesets.judging.results import conclude, record
from changesets.judging.unreadable import without_project
from changesets.models import ChangeSet, Environment
from changesets.repository import GitError
from changesets.repository.failures import RemoteError
from changesets.repository.mirror import MissingCommit
from changesets.storage.writing import locked, mark_moved
from changesets.syncing.project_folder import NoProject
from gates.common.serial import to_json
from gates.errors import class_and_place
from gates.judging import chain
from gates.models import SILENCE, PlaneRecord, Run
from gates.plane.job import PlaneInfo, PlaneJob
from gates.report.document import Obstacle, Report
from gates.report.gate import Gate
from gates.runs import leases
from gates.runs.messages import PLANE_CANCEL, PLANE_RUN, Announcement, Cancellation, Order, plane_queue, send
from gates.runs.planes import LoadedPlane, embedded, record_plane
from gates.sandbox.cancelling import Cancelled, cancelled_by

logger = logging.getLogger(__name__)

# Fewer than a worker's threads, so that the planes' messages are read while every slot is busy.
SLOTS = 4
# Runs that nobody waits for go one at a time, and only while the plane has no more than this in hand.
PLANE_BACKLOG = 2
# The next revision gains more from a sandbox with warm caches than it loses by this wait.
_STATIC_PATIENCE = 1.5

stopping = threading.Event()
in_hand = holding.in_hand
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


def cancel_on_plane(announcement: Announcement) -> None:
    """If the reply is lost, the next announcement gets it again."""
    if announcement.can_cancel and (unwanted := leases.lost(announcement.holding)):
        queue = plane_queue(announcement.environment)
        send(current_app, PLANE_CANCEL, Cancellation(tuple(sorted(unwanted))), queue, expires=60)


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
    try:
        with holding.holding(run) as cancelled:
            _judge(run, cancelled)
    except Cancelled:
        logger.info("Attempt %s of run %s was cancelled: nobody waits for it.", run.attempt, run.pk)
    except Exception as error:
        # It is tried again when its lease ends.
        logger.error("Attempt %s of run %s broke off: %s", run.attempt, run.pk, class_and_place(error))
    return True


def _judge(run: Run, cancelled: threading.Event) -> None:
    environment = Environment.objects.filter(name=run.environment).first()
    change_set = change_sets_in_full().filter(current__run=run).first()
    names = frozenset(() if change_set else run.waiting_resources.values_list("name", flat=True))
    if environment is None or not (change_set or names):
        leases.supersede(Run.objects.filter(pk=run.pk))
        return
    loaded = load_plane(environment) if environment.plane_file else None
    inputs = inputs_of(change_set) if change_set else inputs_of_branch(environment)
    try:
        prepared = _prepare(environment, inputs, names)
    except NoProject as missing:
        run.inputs = to_json(replace(inputs, elsewhere=None, judged_folder=inputs.folder or ""))
        record(run, without_project(missing.finding, compared=change_set is not None))
        return
    if not isinstance(prepared, Prepared):
        run.inputs = to_json(replace(inputs, elsewhere=None))
        record(run, in_conflict(environment, inputs) if prepared == "conflict" else chain.obstructed(prepared))
        return
    run.inputs, run.tree = to_json(prepared.inputs), prepared.tree
    if not leases.note(run, inputs=run.inputs, tree=run.tree):
        return
    with cancelled_by(cancelled, _STATIC_PATIENCE):
        static = chain.examine(replace(prepared.request, whole=bool(change_set and change_set.revision.whole)))
    if not static.jobs:
        record(run, static.report)
        return
    if change_set and _answered_before(run, change_set, prepared.inputs, static):
        return
    jobs = static.jobs if change_set else jobs_after_push(environment, run, static.jobs[0])
    if loaded:
        _run_here(run, static.report, jobs, loaded, cancelled)
    else:
        _send_to_plane(run, static.report, jobs)


def _answered_before(run: Run, change_set: ChangeSet, inputs: Inputs, static: chain.StaticResult) -> bool:
    """True if that settles the run, or this attempt has lost it."""
    run.question = reuse.question_of(change_set, inputs, static.jobs)
    # Under the lock, so that one who asks again either finds this run or leaves it no answer to take.
    with locked(change_set.environment_id):
        if leases.lost([(run.pk, run.attempt)]):
            return True
        earlier = reuse.earlier_answer(change_set, run.question, inputs.plane)
        run.data_read_at = earlier.read_at if earlier else None
        leases.note(run, question=run.question, data_read_at=run.data_read_at)
    if earlier:
        conclude(run, static.report, reuse.outcomes_in(earlier), earlier.fingerprint)
    return earlier is not None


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


def _run_here(
    run: Run, report: Report, jobs: Sequence[PlaneJob], loaded: LoadedPlane, cancelled: threading.Event
) -> None:
    if loaded.plane is None:
        record(run, chain.plane_lost(report))
    elif leases.note(run, report):
        with cancelled_by(cancelled):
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
