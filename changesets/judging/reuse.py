"""The plane's last answer for a change set. A stale result takes it again where the plane would be asked the same.

All else is worked out anew for the new merge: the static gates, impact, the unchecked files and the policy's ruling.
"""

import json
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from changesets.judging.inputs import Inputs, inputs_in
from changesets.models import ChangeSet, PlaneAnswer
from gates.common.serial import from_json, to_json
from gates.models import Run
from gates.plane.job import PlaneJob, PlaneOutcome
from gates.runs.answers import digest_of, is_conclusive

# New data makes no result stale, but a result that is worked out today must not rest on last month's.
MOST_AGE = timedelta(hours=24)


def question_of(change_set: ChangeSet, inputs: Inputs, jobs: Sequence[PlaneJob]) -> str:
    """It names the revision, so no answer passes to another author, and a push always reads today's data."""
    return digest_of(change_set.revision.pk, inputs.grants, inputs.release, jobs)


def earlier_answer(change_set: ChangeSet, question: str, fingerprint: str) -> PlaneAnswer | None:
    """One that does not fit is dropped, so while there is one, a run under way may be using it."""
    own = PlaneAnswer.objects.filter(change_set=change_set)
    found = own.filter(question=question, fingerprint=fingerprint, read_at__gt=timezone.now() - MOST_AGE).first()
    if found is None:
        forget_answer(change_set)
    return found


def outcomes_in(answer: PlaneAnswer) -> list[PlaneOutcome]:
    return [from_json(PlaneOutcome, each) for each in json.loads(answer.outcomes)]


def keep_answer(change_set: ChangeSet, run: Run, outcomes: Sequence[PlaneOutcome]) -> None:
    """Under the lock, for the run that has just finished with these."""
    inputs = inputs_in(run)
    if inputs and run.question and not run.data_read_at and outcomes and all(map(is_conclusive, outcomes)):
        asked = {"question": run.question, "fingerprint": inputs.plane, "read_at": run.started_at}
        text = json.dumps([to_json(each) for each in outcomes])
        PlaneAnswer.objects.update_or_create(change_set=change_set, defaults=asked | {"outcomes": text})


def has_answer(change_set: ChangeSet) -> bool:
    return PlaneAnswer.objects.filter(change_set=change_set).exists()


def forget_answer(change_set: ChangeSet) -> None:
    PlaneAnswer.objects.filter(change_set=change_set).delete()


def prune_answers() -> None:
    PlaneAnswer.objects.filter(
        Q(read_at__lte=timezone.now() - MOST_AGE) | ~Q(change_set__state__in=ChangeSet.OPEN)
    ).delete()
