"""Looks up the rows that a link leads to, among all the rows of the extracts, and remembers them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from gates.plane.sampling.links import Key, Link
from gates.plane.sampling.lookups import RowProber

# A key is read so many times as fast as a row is searched; a row that comes back costs as much as searching so many.
_KEYS_A_ROW, _ROWS_AN_ANSWER = 8, 4


class CannotFollow(Exception):
    """The link's SQL does not run here."""


@dataclass
class Partners:
    """A group is the rows that have one key. It goes by the number of its first row."""

    prober: RowProber
    views: Mapping[str, str]
    # How many queries it has run.
    asked: int = 0
    # By start and end of a link, and then by row: its partners' group, if it has any.
    _groups: dict[tuple[Key, Key], dict[int, int | None]] = field(default_factory=dict)
    _sizes: dict[Key, dict[int, int]] = field(default_factory=dict)
    _members: dict[Key, dict[int, list[int]]] = field(default_factory=dict)

    def groups(self, link: Link, rows: Collection[int]) -> dict[int, int]:
        """The groups that these rows need, and the size of each."""
        known, sizes = self._groups.setdefault((link.start, link.end), {}), self._sizes.setdefault(link.end, {})
        if new := [row for row in rows if row not in known]:
            keys = ", ".join(f"k{at}" for at in range(len(link.end.values)))
            matched = f"SELECT min(n) AS first, count(*) AS size, {keys} FROM b SEMI JOIN a {_on(link)} GROUP BY {keys}"
            answer = self._ask(link, new, f"SELECT a.n, first, size FROM a JOIN ({matched}) AS b {_on(link)}")
            known |= dict.fromkeys(new)
            for row, first, size in answer:
                known[row], sizes[first] = first, size
        return {group: sizes[group] for row in rows if (group := known[row]) is not None}

    def members(self, key: Key, groups: Collection[int]) -> Iterable[int]:
        known, link = self._members.setdefault(key, {}), Link(key, key)
        if new := [group for group in groups if group not in known and self._sizes[key][group] > 1]:
            for group, row in self._ask(link, new, f"SELECT a.n, b.n FROM b JOIN a {_on(link)}"):
                known.setdefault(group, []).append(row)
        return (row for group in groups for row in known.get(group, (group,)))

    def _ask(self, link: Link, rows: Collection[int], query: str) -> list[tuple[int, ...]]:
        """In the query, `a` is these rows of the link's start, and `b` all the rows of its end."""
        prober = self.prober
        scanned = sum(prober.length(self.views[key.table]) for key in (link.start, link.end))
        prober.work.spend(scanned // _KEYS_A_ROW + _ROWS_AN_ANSWER * len(rows))
        self.asked += 1
        start, end = self._keys(link.start), self._keys(link.end)
        sql = f"WITH a AS MATERIALIZED ({start} AND n IN (SELECT n FROM given)), b AS NOT MATERIALIZED ({end}) {query}"
        answer = prober.look_up(sql, rows)
        if answer is None:
            raise CannotFollow
        return answer

    def _keys(self, key: Key) -> str:
        values = ", ".join(f"{_tried(value)} AS k{at}" for at, value in enumerate(key.values))
        return f"SELECT n, {values} FROM {self.views[key.table]} WHERE {_tried(key.condition)}"


def _tried(sql: str) -> str:
    return sql if sql.isalnum() else f"TRY({sql})"


def _on(link: Link) -> str:
    """NULL joins nothing, but it is a group's key like any other."""
    equals = "IS NOT DISTINCT FROM" if link.start == link.end else "="
    return "ON " + " AND ".join(f"a.k{at} {equals} b.k{at}" for at in range(len(link.end.values)))
