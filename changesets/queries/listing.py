"""Lists of change sets. A page costs the same number of queries however many there are."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from django.db.models import Exists, OuterRef, Q, QuerySet

from changesets.access.actor import Actor
from changesets.access.lookup import change_sets_in_full
from changesets.access.rights import environments_with, roles_of
from changesets.errors import Invalid
from changesets.judging.status import STOPPED, standings
from changesets.models import ChangeSet, Environment, Review, Role
from changesets.storage.text import storable
from gates.models import Outcome
from gates.report.document import Verdict
from gates.report.gate import GateResult

VIEWS = ("waiting", "mine", "open", "all")
# Counting stops here, so that it costs the same however many there are.
COUNT_LIMIT = 100
_SEARCH_WORDS = 8
# Past any real list, and within what a database takes for a limit.
_FAR = 2**31 - 1
_STATES = {"open": ChangeSet.OPEN, "waiting": ChangeSet.IN_REVIEW}


@dataclass(frozen=True)
class Row:
    # With its environment, author, submitter and revision loaded.
    change_set: ChangeSet
    verdict: Verdict
    outcome: Outcome
    # States and sentences only.
    gates: tuple[GateResult, ...]


class Listing:
    """Latest first. Slice it, or hand it to Django's `Paginator`; `page` saves the count."""

    def __init__(self, matching: QuerySet[ChangeSet], states: Sequence[str] = ()) -> None:
        # One query for each state walks that state's index and stops at the page's end. One for all would sort.
        self._parts = [matching.filter(state=state) for state in states] or [matching]

    def count(self) -> int:
        return sum(part.count() for part in self._parts)

    def __len__(self) -> int:
        return self.count()

    def __iter__(self) -> Iterator[Row]:
        return iter(self[:])

    def __getitem__(self, part: slice) -> list[Row]:
        # Ids first: the joins are then made for one page, whatever the planner thinks of the filter.
        part = slice(min(part.start or 0, _FAR), min(_FAR if part.stop is None else part.stop, _FAR))
        latest = (each.order_by("-updated_at").values_list("updated_at", "pk")[: part.stop] for each in self._parts)
        ids = [key for _, key in list(heapq.merge(*latest, key=itemgetter(0), reverse=True))[part]]
        loaded = change_sets_in_full().defer("current__items").in_bulk(ids)
        found = standings(list(loaded.values()))
        summaries = ((loaded[key], found[key].summary) for key in ids)
        return [Row(change_set, each.verdict, each.outcome, each.gates) for change_set, each in summaries]

    def page(self, number: int, size: int = 25) -> tuple[list[Row], bool]:
        """From 1. Also whether there is a next one."""
        start = (max(number, 1) - 1) * size
        rows = self[start : start + size + 1]
        return rows[:size], len(rows) > size


def change_sets(
    actor: Actor,
    view: str = "all",
    text: str = "",
    environment: str = "",
    state: str = "",
    author: str = "",
    outcome: str = "",
) -> Listing:
    """`waiting` is what the actor can approve or apply. `text` looks in title, description, branch, id and author."""
    for name, value, known in (("view", view, VIEWS), ("state", state, ChangeSet.State), ("outcome", outcome, Outcome)):
        if value and value not in list(known):
            raise Invalid(f"The {name} is one of {', '.join(known)}.", name)
    found = _waiting(actor) if view == "waiting" else _visible(list(roles_of(actor)))
    if view == "mine":
        found = found.filter(author=actor.account)
    exact = {
        "environment__name": environment,
        "state": state,
        "author__username": author,
        "current__run__outcome": outcome,
    }
    found = found.filter(**{lookup: storable(value) for lookup, value in exact.items() if value})
    for word in storable(text[:500]).split()[:_SEARCH_WORDS]:
        words = Q(title__icontains=word) | Q(description__icontains=word) | Q(branch__icontains=word)
        found = found.filter(words | Q(pk__iexact=word) | Q(author__username__iexact=word))
    # A state narrows a view, and never widens it.
    return Listing(found, _STATES.get(view, ()))


def waiting_count(actor: Actor) -> int:
    """At most COUNT_LIMIT."""
    return _waiting(actor).values("pk")[:COUNT_LIMIT].count()


def _visible(environments: list[int]) -> QuerySet[ChangeSet]:
    """Put as what to leave out, so that the database walks the index by time and stops at the page's end."""
    return ChangeSet.objects.exclude(environment__in=Environment.objects.exclude(pk__in=environments))


def _waiting(actor: Actor) -> QuerySet[ChangeSet]:
    if actor.user is None or actor.is_agent:
        return ChangeSet.objects.none()
    mine = Review.objects.filter(revision=OuterRef("current"), reviewer=actor.user, kind=Review.Kind.APPROVAL)
    mine = mine.filter(Q(carried_from=None) | Q(revision__change_set__environment__keep_approvals=True))
    lenient = Q(environment__in=Environment.objects.filter(allow_self_approval=True))
    to_approve = ~Exists(mine.filter(voided_at=None)) & (lenient | ~(Q(author=actor.user) | Q(submitter=actor.user)))
    wanted = Q(state=ChangeSet.State.APPROVED) | Q(to_approve, state=ChangeSet.State.SUBMITTED)
    # One that is being run again counts as it last ended, or the list would change each time that the tip moves.
    rerun = Q(current__run__outcome=Outcome.RUNNING, current__last_judged__outcome__in=STOPPED)
    blocked = Q(current__run__outcome__in=STOPPED) | rerun
    return _visible(environments_with(actor, Role.REVIEWER)).filter(wanted).exclude(blocked)
