"""Reports of superseded revisions go after the environment's time. Their verdicts stay."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from changesets.access.actor import SERVER
from changesets.access.lookup import change_sets_in_full
from changesets.models import Application, Environment, Review, Revision
from changesets.storage.writing import audit, locked
from gates.models import Run

# For one pass, so that a first one over years of reports keeps no other tidying waiting.
_MOST_CHANGE_SETS = 1000


def remove_old_reports() -> None:
    for environment in Environment.objects.filter(keep_reports_days__gt=0):
        keys = _due(environment).order_by().values_list("change_set", flat=True).distinct()
        for key in list(keys[:_MOST_CHANGE_SETS]):
            with locked(environment.pk) as fresh:
                _remove(_due(fresh).filter(change_set=key), key)


def _due(environment: Environment) -> QuerySet[Revision]:
    """Never a change set's current revision, nor its last with a verdict, be it open, closed, merged or applied."""
    if not environment.keep_reports_days:
        return Revision.objects.none()
    before = timezone.now() - timedelta(days=environment.keep_reports_days)
    later = Revision.objects.filter(change_set=OuterRef("change_set"), number__gt=OuterRef("number"))
    approvals = Review.objects.filter(revision=OuterRef("pk"), kind=Review.Kind.APPROVAL)
    # A push in doubt may yet turn up on the branch, and its revision be the applied one.
    pushes = Application.objects.filter(revision=OuterRef("pk"))
    return Revision.objects.filter(
        Exists(later.filter(created_at__lt=before).exclude(sentence="")),
        ~Exists(approvals),
        ~Exists(pushes),
        change_set__environment=environment,
        current_of=None,
        run__report_removed_at=None,
    )


def _remove(revisions: QuerySet[Revision], change_set_id: str) -> None:
    rows = list(revisions.values_list("number", "run", "last_judged"))
    if not rows:
        return
    runs = Q(pk__in=[run for _, run, _ in rows]) | Q(pk__in=[run for _, _, run in rows if run])
    Run.objects.filter(runs).update(report="", report_removed_at=timezone.now())
    # One that was superseded before it had a verdict had no report to lose.
    judged = Revision.objects.filter(change_set=change_set_id, number__in=[row[0] for row in rows]).exclude(sentence="")
    if numbers := list(judged.values_list("number", flat=True)):
        change_set = change_sets_in_full().get(pk=change_set_id)
        audit(SERVER, "change_set.reports_removed", change_set, removed={"reports_of_revisions": numbers})
