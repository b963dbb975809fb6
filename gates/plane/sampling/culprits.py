"""Finds the rows on which a model raises an error, by running it on fewer and fewer. The engines then judge them."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from gates.plane.sampling.blocks import Block, Piece, glued, joined
from gates.plane.sampling.probes import Prober
from gates.plane.sampling.work import WorkSpent

# An error that takes more rows of one table than this is one of a total, which no choice of a few rows shows.
_MOST_ROWS = 4
_MOST_QUERIES = 2
_MOST_ERRORS = 6
# A join that multiplies its rows is stopped here.
_TRIED_ROWS = 1_000_000


@dataclass
class Culprits:
    # Row numbers, by view.
    rows: dict[str, list[int]] = field(default_factory=dict)
    # The model as a whole raised the error, and not just a part of it that the search tried by itself.
    of_model: bool = False
    # An error is left for which no rows were found.
    at_large: bool = False


def find_culprits(
    prober: Prober, root: Block, views: Sequence[str], met: Sequence[Piece], is_doubtful: bool = False
) -> Culprits:
    """`views` are those of its large tables, and `met` the queries of its search that raised an error over a value.

    `is_doubtful`: the engines may accept a row that is refused here, and so the errors behind it matter too.
    Raises `WorkSpent` if it could not even be tried.
    """
    raises, found = cache(prober.raises), Culprits()
    is_tried_in_parts = not met and _may_multiply(root)
    if is_tried_in_parts:
        met = [query for query in _row_by_row(root) if raises(query)]
    if met or not is_tried_in_parts:
        found = _of_model(prober, root, views, met, is_doubtful)
    if not (found.of_model or found.at_large):
        # An engine's plan decides whether it meets such an error. On all the data it may, and not on a sample.
        found.at_large = any(map(raises, _before_joins(root)))
    return found


def _of_model(prober: Prober, root: Block, views: Sequence[str], met: Sequence[Piece], is_doubtful: bool) -> Culprits:
    found, whole = Culprits(), None
    try:
        model = _whole(root, None if met else _TRIED_ROWS)
        whole = prober.raises(model)
        found.of_model = whole is True
    except WorkSpent:
        if not met:
            raise
    if found.of_model and _runs_on_all_rows(prober, root, views):
        return Culprits()
    # Where the model as a whole is known to run, an error of a part of it can hide none of its own.
    exhaustively = is_doubtful and whole is not False
    parts = list(dict.fromkeys(met)) if exhaustively else met[:_MOST_QUERIES]
    for query in [model] if found.of_model else parts:
        try:
            found.at_large |= not _follow(prober, query, views, found.rows, exhaustively)
        except WorkSpent:
            found.at_large = True
        finally:
            prober.leave_out(())
    return found


def _follow(
    prober: Prober, query: Piece, views: Sequence[str], found: dict[str, list[int]], exhaustively: bool
) -> bool:
    """Adds to `found` the rows of the query's first error, or of all its errors. False if an error is left.

    Any other error lacks at least one of an error's rows, so each of those is left out in turn.
    """
    waiting: list[frozenset[tuple[str, int]]] = [frozenset()]
    for _ in range(_MOST_ERRORS):
        left_out, *waiting = waiting
        needed = {view: _narrow(prober, query, view) for view in views}
        rows = [(view, number) for view, numbers in needed.items() for number in numbers or ()]
        for view, number in rows:
            found.setdefault(view, []).append(number)
        if None in needed.values() or not exhaustively:
            return None not in needed.values()
        if not rows:  # it comes of a constant or a small table, so there is no way past it
            return False
        waiting += [left_out | {row} for row in rows]
        while waiting and not _raises_without(prober, query, waiting[0]):
            del waiting[0]
        if not waiting:
            return True
    return False


def _raises_without(prober: Prober, query: Piece, rows: Collection[tuple[str, int]]) -> bool:
    prober.leave_out(rows)
    return prober.raises(query) is True


def _whole(root: Block, limit: int | None) -> Piece:
    """Computes every output of every row."""
    outputs = ", ".join(f"o{at}" for at in range(root.width))
    rows = glued("SELECT * FROM (", root.query, f") AS model({outputs})", f" LIMIT {limit}" if limit else "")
    return glued(f"SELECT max(hash({outputs})) FROM (", rows, ")")


def _row_by_row(root: Block) -> Iterator[Piece]:
    """For each SELECT, a query that computes what it does of single rows, and adds nothing up."""
    for block in root.with_all_below():
        if block.has_choice and (block.row_values or block.conditions) and block.froms and not block.query.uses:
            values, conditions = joined(", ", "1", *block.row_values), joined(" AND ", "true", *block.conditions)
            rows = glued("SELECT hash(", values, ") AS h FROM ", block.froms[-1], " WHERE ", conditions)
            yield glued("SELECT max(h) FROM (", rows, f" LIMIT {_TRIED_ROWS})")


def _before_joins(root: Block) -> Iterator[Piece]:
    """What an engine may compute on rows that a join then drops: each side's own conditions, and its subqueries."""
    for block in root.with_all_below():
        if block.has_choice and block.has_join:
            yield from block.early_filters
            for inlet in block.inlets:
                yield from _row_by_row(inlet.block)


def _may_multiply(root: Block) -> bool:
    """Nothing tells how many rows a join of large tables gives, and no LIMIT stops it below a total or a sort."""
    return any(
        len(block.numbers) + sum(each.block.has_choice and not each.is_numbered for each in block.inlets) > 1
        for block in root.with_all_below()
    )


def _runs_on_all_rows(prober: Prober, root: Block, views: Sequence[str]) -> bool:
    """The error may come of seeing only the first rows: a sum is zero on them, or a row's partner lies further on."""
    horizon, everything = prober.horizon, max(map(prober.length, views))
    if everything <= horizon:
        return False
    prober.look_at(everything)
    try:
        return prober.raises(_whole(root, None)) is False
    except WorkSpent:
        return False
    finally:
        prober.look_at(horizon)


def _narrow(prober: Prober, query: Piece, view: str) -> list[int] | None:
    """Leaves the view showing only rows that the error needs. The last row of the shortest start that fails is one."""
    needed: list[int] = []

    def fails(needed: Sequence[int], before: int) -> bool:
        prober.show_only(view, before, needed)
        return prober.raises(query) is True

    end = prober.reach(view)
    while not fails(needed, 0):
        if len(needed) == _MOST_ROWS or end == 0:
            prober.show_only(view, end, needed)
            return None
        end = bisect_left(range(end), True, lo=1, key=partial(fails, needed)) - 1
        needed.append(end)
    return needed
