"""One model's counts of before and after, as a sentence and as bars."""

from dataclasses import dataclass

from console.render.sentence import Name, Sentence, joined, names, say
from gates.common.words import counted
from gates.report.evidence import BeforeAfter, ColumnMoves

MOST_COLUMNS = 6

# For each field of `ColumnMoves`: its word beside a bar, and its verb for one row and for many.
_WAYS = {
    "up": ("up", "goes up", "go up"),
    "down": ("down", "goes down", "go down"),
    "to_null": ("to NULL", "becomes NULL", "become NULL"),
    "from_null": ("from NULL", "is no longer NULL", "are no longer NULL"),
}


@dataclass(frozen=True)
class Segment:
    # `up`, `down`, `added`, `removed` or `other`
    kind: str
    count: int
    word: str


@dataclass(frozen=True)
class Bar:
    # None for the rows themselves.
    column: str | None
    segments: tuple[Segment, ...]
    total: int

    @property
    def count(self) -> int:
        return sum(each.count for each in self.segments)

    @property
    def figures(self) -> str:
        return ", ".join(f"{each.count:,} {each.word}" for each in self.segments)


def where(whole: bool) -> str:
    return "all the data" if whole else "the sample"


def was_skipped(counts: BeforeAfter) -> bool:
    """Its inputs came out as before, so it was not run."""
    return counts.rows_before is None and counts.rows_after is None and counts.rows_changed == 0


def is_same(counts: BeforeAfter) -> bool:
    return (counts.only_before, counts.only_after) == (0, 0) and not counts.error_class


def has_moved(counts: BeforeAfter) -> bool:
    is_counted = counts.rows_before is not None and counts.rows_after is not None
    return is_counted and bool(counts.only_before or counts.only_after or counts.rows_before != counts.rows_after)


def whole_bar(counts: BeforeAfter) -> Bar | None:
    """Every row that moved, among all those that either side has."""
    if not has_moved(counts) or counts.only_before is None:
        return None
    changed, added, removed = _rows(counts)
    return _bar(
        None,
        (counts.rows_before or 0) + added,
        Segment("other", changed, "changed" if counts.key else "replaced"),
        Segment("removed", removed, "removed"),
        Segment("added", added, "added"),
    )


def bars(counts: BeforeAfter) -> list[Bar]:
    """The rows have a bar of their own unless the columns' bars say it all."""
    rows = whole_bar(counts)
    if rows is None:
        return []
    total = counts.rows_before or 0
    columns = [_column_bar(name, counts.columns[name], total) for name in _moved_columns(counts)[:MOST_COLUMNS]]
    return columns if columns and rows.count == counts.rows_changed else [rows, *columns]


def share(bar: Bar) -> str:
    """Never rounded to none or to all."""
    percent = 100 * bar.count / max(bar.total, 1)
    return "<1%" if 0 < percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"


def blocks(bar: Bar, width: int = 10) -> str:
    """The bar in text. It is neither empty nor full unless the count is."""
    filled = min(max(round(width * bar.count / max(bar.total, 1)), 1), width - (bar.count < bar.total))
    return "█" * filled + "░" * (width - filled)


def sentence(counts: BeforeAfter) -> Sentence:
    before, after = counts.rows_before, counts.rows_after
    if counts.error_class or before is None or after is None:
        gives = "" if after is None else f"It gives {counted(after, 'row')}. "
        cause = (counts.error_class or "not run").replace("_", " ")
        return say(f"{gives}There is nothing to compare with: the old version gave no result ({cause}).")
    if counts.only_before is None:
        return say(f"{counted(before, 'row')} before and {after:,} after. Their values could not be compared.")
    changed, added, removed = _rows(counts)
    clauses: list[str | Sentence] = []
    if changed:
        clauses.append(say(f"{changed:,} of {counted(before, 'row')} ", _how(counts, changed)))
    if removed:
        clauses.append(f"{removed:,} of {counted(before, 'row')} {_verb(removed, 'is', 'are')} removed")
    if added:
        clauses.append(f"{counted(added, 'row')} {_verb(added, 'is', 'are')} added")
    if before != after and clauses:
        clauses[-1] = say(clauses[-1], f" ({before:,} → {after:,})")
    if repeated := counts.repeated_keys:
        verb = _verb(repeated, " repeats", " repeat")
        clauses.append(say(f"{counted(repeated, 'value')} of the key ", joined([*map(Name, counts.key)], ", "), verb))
    return say(joined(clauses, "; ") if clauses else f"None of {counted(before, 'row')} moves", ".")


def _rows(counts: BeforeAfter) -> tuple[int, int, int]:
    """Changed, added and removed. With no key, as many rows as both went and came count as replaced."""
    if counts.key and counts.rows_changed is not None:
        return counts.rows_changed, counts.rows_added or 0, counts.rows_removed or 0
    went, came = counts.only_before or 0, counts.only_after or 0
    return min(went, came), max(came - went, 0), max(went - came, 0)


def _how(counts: BeforeAfter, changed: int) -> Sentence:
    if not counts.key or not counts.columns:
        # Where the number of rows changed, every column differs.
        differing = counts.differing_columns if counts.rows_before == counts.rows_after else ()
        verb = _verb(changed, "is replaced", "are replaced")
        return say(verb, ", with other values in ", names(differing, 4)) if differing else say(verb)
    verb = _verb(changed, "changes", "change")
    for way, (_, one, many) in _WAYS.items():
        if all(getattr(moves, way) == changed for moves in counts.columns.values()):
            verb = _verb(changed, one, many)
    return say(verb, " in ", names(_moved_columns(counts), 4))


def _moved_columns(counts: BeforeAfter) -> list[str]:
    return sorted(counts.columns, key=lambda name: (-counts.columns[name].changed, name))


def _column_bar(name: str, moves: ColumnMoves, total: int) -> Bar:
    ways = [
        Segment(way if way in ("up", "down") else "other", getattr(moves, way), word)
        for way, (word, _, _) in _WAYS.items()
    ]
    return _bar(name, total, *ways, Segment("other", moves.changed - sum(each.count for each in ways), "changed"))


def _bar(column: str | None, total: int, *segments: Segment) -> Bar:
    return Bar(column, tuple(each for each in segments if each.count > 0), total)


def _verb(count: int, one: str, many: str) -> str:
    return one if count == 1 else many
