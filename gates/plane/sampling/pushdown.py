"""Has a source find the rows that the SQL asks for by key or range, so that a long table need not be copied."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from gates.plane.job import PlaneJob
from gates.plane.sources.probe import Found, Partners, Probe
from gates.project.model import Table

if TYPE_CHECKING:
    from gates.plane.sampling.narrowing import Use

# Each probe may scan its table once.
_MOST_PROBES = 16
_MOST_CHOICES, _MOST_JOINS = 4, 4


@dataclass(frozen=True)
class Wish:
    """For one use of a table."""

    # Any one of them holds all the rows that matter to it.
    choices: tuple[Probe, ...]
    is_new: bool
    may_raise: bool


@dataclass(frozen=True)
class Pushed:
    """For one table."""

    found: tuple[Found, ...] = ()
    # No other row matters to the SQL as it is with the change.
    is_enough: bool = False
    # Nor does any give a row to the SQL on either side, so reading further would find none.
    is_all: bool = False


def wishes(job: PlaneJob, tables: Mapping[str, Table]) -> dict[str, list[Wish]]:
    """By table, those of the new SQL first. It parses the job's SQL, so it belongs in a sandbox."""
    from gates.plane.sampling.uses import uses_of

    found: dict[str, dict[Wish, None]] = {name: {} for name in tables}
    for side, is_new in ((job.models, True), (job.before, False)):
        for use in uses_of(job, side, tables):
            choices = tuple(dict.fromkeys(islice(_choices(use), _MOST_CHOICES)))
            found[use.table][Wish(choices, is_new, use.may_raise)] = None
    return {name: list(each) for name, each in found.items()}


def _choices(start: "Use") -> Iterator[Probe]:
    """The fewest joins first."""
    paths, reached = [[start]], {start}
    for path in paths:
        *others, end = path
        if end.conditions:
            probe, last = Probe(end.table, tuple(end.conditions)), end
            for use in reversed(others):
                probe, last = Probe(use.table, tuple(use.conditions), Partners(probe, tuple(use.joins[last]))), use
            yield probe
        further = [use for use in end.joins if use not in reached and len(path) <= _MOST_JOINS]
        reached.update(further)
        paths += ([*path, use] for use in further)


def push(wanted: Sequence[Wish], ask: Callable[[Probe], Found | None], few: int, many: int) -> Pushed:
    """The probes of a table may find `few` rows in all, or `many` if those then stand in for its ordinary copy."""
    new = [wish for wish in wanted if wish.is_new] or wanted
    is_enough, is_all = bool(new) and all(wish.choices and not wish.may_raise for wish in new), bool(wanted)
    asked: dict[Probe, Found | None] = {}
    taken: list[Found] = []
    for wish in wanted:
        answers: list[Found] = []
        for probe in wish.choices:
            if probe not in asked and len(asked) < _MOST_PROBES:
                asked[probe] = ask(probe)
            answers += filter(None, [asked.get(probe)])
            if answers and answers[-1].rows <= few:
                break
        if any(each in taken for each in answers):
            continue
        room = (many if is_enough and wish in new else few) - sum(each.rows for each in taken)
        best = min(answers, key=lambda each: each.rows, default=None)
        if best and best.rows <= max(0, room):
            taken.append(best)
        else:
            is_enough, is_all = is_enough and wish not in new, False
    return Pushed(tuple(taken), is_enough, is_all)
