"""Settles the rows of the large tables: those that the search chose, ordinary ones, and all that these need."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path

from gates.plane.job import PlaneJob
from gates.plane.sampling import zeros
from gates.plane.sampling.blocks import Block
from gates.plane.sampling.closure import Closure
from gates.plane.sampling.guide import judged_blocks, view_names
from gates.plane.sampling.links import needs_of
from gates.plane.sampling.lookups import RowProber
from gates.plane.sampling.partners import Partners
from gates.plane.sampling.sample import SearchStopped
from gates.plane.sampling.take import ordinary_rows
from gates.plane.sampling.typed_extract import Guidance, TypedExtract
from gates.plane.sampling.work import Work, WorkSpent
from gates.sandbox.budget import BudgetSpent, budget

# Shares of the search's work, which closing has again: for links, for ordinary rows, and for totals that are zero.
_LINK_WORK, _FILL_WORK, _ZERO_WORK = 0.15, 0.35, 0.5
# Shares of the cap: ordinary rows that each table keeps whatever they need, and room for mending totals.
_FEWEST_ORDINARY, _FOR_ZEROS = 0.02, 0.04
# Ordinary rows are added in batches, down to this share of the cap.
_SMALLEST_BATCH = 0.01
# No further need is tried after so many queries. By then there is seldom room for one.
_MOST_LOOKUPS = 64


def close(
    job: PlaneJob,
    extracts: Mapping[str, TypedExtract],
    found: Guidance,
    cap: int,
    seconds: float,
    spill: Path,
    work: int,
    strict: bool,
) -> Guidance:
    """`work` decides the rows. Raises `SearchStopped` if it takes more than `seconds` of processor time."""
    views = view_names(extracts)
    try:
        with (
            budget("the search for rows", seconds),
            closing(RowProber({views[name]: typed for name, typed in extracts.items()}, spill, strict)) as prober,
        ):
            return _close(prober, extracts, judged_blocks(job, extracts, cap), found, cap, work)
    except BudgetSpent:
        raise SearchStopped(f"The search for rows ran out of memory, or of its {seconds:g} seconds.") from None


def _close(
    prober: RowProber,
    extracts: Mapping[str, TypedExtract],
    roots: Sequence[Block],
    found: Guidance,
    cap: int,
    work: int,
) -> Guidance:
    views = view_names(extracts)
    large = [name for name, typed in extracts.items() if typed.rows > cap]
    needs, dividing = needs_of(roots, large), [root for root in roots if zeros.divides_by_totals(root)]
    linked = {key.table for need in needs for way in need.ways for link in way for key in (link.start, link.end)}
    linked |= {table for root in dividing for table in zeros.tables_of(root)}
    if not linked:
        return found
    prober.look_at(max(typed.rows for typed in extracts.values()))
    rows = {name: set(range(extracts[name].rows)) for name in extracts if name in linked and name not in large}
    ordinary = {}
    for name in (name for name in large if name in linked):
        kept = prober.kept_rows(views[name], found.wanted.get(name, ()), cap)
        ordinary[name] = ordinary_rows(extracts[name].rows, kept, cap)
        rows[name] = {*kept, *ordinary[name][: int(cap * _FEWEST_ORDINARY)]}
    closure = Closure(Partners(prober, views), rows, cap - int(cap * _FOR_ZEROS) * bool(dividing))

    prober.work = Work(work * _LINK_WORK)
    for need in takewhile(lambda _: closure.partners.asked < _MOST_LOOKUPS, needs):
        with suppress(WorkSpent):
            closure.meet(need)
    prober.work = Work(work * _FILL_WORK)
    _fill(closure, ordinary)
    prober.work, closure.cap = Work(work * _ZERO_WORK), cap
    lacking = zeros.mend(prober, views, dividing, closure)
    return replace(found, settled={name: sorted(rows[name]) for name in ordinary}, lacking=tuple(sorted(lacking)))


def _fill(closure: Closure, ordinary: Mapping[str, Sequence[int]]) -> None:
    """Tables that need others come before those, whose own ordinary rows would else take the partners' room."""
    for table in sorted(ordinary, key=lambda table: -len(closure.reach(table))):
        taken, size = closure.rows[table], closure.room(table)
        try:
            while batch := _next(ordinary[table], taken, min(size, closure.room(table))):
                if not closure.add({table: batch}):
                    if len(batch) <= closure.cap * _SMALLEST_BATCH:
                        break
                    size = len(batch) // 2
        except WorkSpent:
            # A small sample would miss more than an open one gets wrong.
            taken.update(_next(ordinary[table], taken, closure.room(table)))


def _next(rows: Sequence[int], taken: set[int], most: int) -> list[int]:
    return list(islice((row for row in rows if row not in taken), max(0, most)))
