"""What a worker looks for by itself, so that nothing depends on a message arriving."""

from datetime import datetime, timedelta

from django.db.models import F, Q
from django.utils import timezone

from changesets.access.lookup import change_sets_in_full
from changesets.judging.artifacts import uploads_serving
from changesets.judging.asking import run_again
from changesets.judging.direct import judge_again
from changesets.judging.results import give_up
from changesets.judging.retention import remove_old_reports
from changesets.judging.reuse import prune_answers
from changesets.judging.status import standings
from changesets.models import Application, ArtifactUpload, ChangeSet, DbtTree, Environment, Notice, SignInFailure
from changesets.review.life_cycle import recount_approvals
from changesets.storage.writing import locked, mark_moved
from gates.models import Run, WorkerRecord
from gates.runs import leases

# The lock is let go after this many change sets, so that nobody waits long for it.
_CHUNK = 100
ARTIFACTS_KEPT = timedelta(days=30)


def recover_runs() -> None:
    for run in leases.requeue_lapsed():
        give_up(run)


def drop_unwanted_runs() -> None:
    """Those of pushed SQL that has been pushed again, or removed."""
    unwanted = Run.objects.filter(stage__in=Run.UNDER_WAY, revision=None, waiting_resources=None)
    if keys := list(unwanted.values_list("pk", flat=True)[:500]):
        leases.supersede(Run.objects.filter(pk__in=keys))


def follow_moved_inputs() -> None:
    for environment in Environment.objects.filter(inputs_moved=True):
        # Cleared first: what moves during the pass asks for another.
        if Environment.objects.filter(pk=environment.pk, inputs_moved=True).update(inputs_moved=False):
            try:
                _follow(environment)
            except Exception:
                mark_moved(environment)
                raise


def unscanned() -> list[Environment]:
    return list(Environment.objects.exclude(tip="").exclude(scanned_tip=F("tip")))


def prune() -> None:
    now = timezone.now()
    yesterday = now - timedelta(days=1)
    unused = Q(revision=None, last_judged_of=None, judged_resources=None, waiting_resources=None, application=None)
    old_runs = Run.objects.filter(unused, approvals=None, finished_at__lt=now - timedelta(hours=1)).values_list(
        "pk", flat=True
    )
    Run.objects.filter(pk__in=list(old_runs[:5000])).only("pk").delete()
    Application.objects.filter(started_at__lt=now - timedelta(days=30)).delete()
    SignInFailure.objects.filter(at__lt=yesterday).delete()
    WorkerRecord.objects.filter(seen_at__lt=now - timedelta(minutes=10)).delete()
    Notice.objects.filter(created_at__lt=now - timedelta(days=90)).exclude(state=Notice.State.WAITING).delete()
    _prune_artifacts(now - ARTIFACTS_KEPT)
    prune_answers()
    remove_old_reports()


def _prune_artifacts(before: datetime) -> None:
    pairs = ChangeSet.objects.filter(state__in=ChangeSet.OPEN).values_list("current__tree", "current__run__tree")
    trees = {tree for pair in pairs for tree in pair} | {*Environment.objects.values_list("tip_tree", flat=True)}
    in_use = {served.upload for served in uploads_serving(trees).values()}
    ArtifactUpload.objects.filter(uploaded_at__lt=before).exclude(pk__in=in_use).delete()
    uploaded = Q(tree__in=ArtifactUpload.objects.values("tree"))
    DbtTree.objects.filter(seen_at__lt=before).exclude(uploaded | Q(tree__in=trees)).delete()


def _follow(environment: Environment) -> None:
    # One whose run is still queued needs nothing: that run will read its inputs when it starts.
    started = Q(current__run__inputs__isnull=False) | ~Q(state=ChangeSet.State.DRAFT)
    watched = environment.change_sets.filter(started, state__in=ChangeSet.OPEN).order_by("-updated_at")
    ids = list(watched.values_list("pk", flat=True))
    for start in range(0, len(ids), _CHUNK):
        with locked(environment.pk):
            chunk = list(change_sets_in_full().filter(pk__in=ids[start : start + _CHUNK]).order_by("-updated_at"))
            found = standings(chunk)
            for change_set in chunk:
                if found[change_set.pk].is_stale:
                    run_again(change_set, Run.Priority.STALE, may_reuse=True)
                recount_approvals(change_set)
    with locked(environment.pk) as environment:
        judge_again(environment)
        # A merge ends a pull request, and a new login or role gives one its author.
        environment.hosts.update(next_listing_at=timezone.now())
