"""A set of rows that is closed over some links: with a row, it has all the rows that this one needs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gates.plane.sampling.links import Kind, Link, Need
from gates.plane.sampling.partners import CannotFollow, Partners

Rows = Mapping[str, Collection[int]]

# A key with more rows than this share of the cap brings only its first, so that it does not crowd out all others.
_LARGEST_GROUP = 0.1
_PARTNERS_OF_A_LOOKUP = 1.5


@dataclass
class Closure:
    """Its methods change nothing where they give False, or raise `WorkSpent`."""

    partners: Partners
    # By table. Those that are taken whole have all their rows here.
    rows: dict[str, set[int]]
    # The most rows that a table may have.
    cap: int
    links: list[Link] = field(default_factory=list)

    def meet(self, need: Need) -> bool:
        """Closes the rows over the links of one of the need's ways too, if there is room."""
        for way in need.ways:
            new = [link for link in way if link not in self.links]
            try:
                if need.kind is Kind.LOOKUP and any(map(self._multiplies, new)):
                    continue
                if self._grow({}, new):
                    return True
            except CannotFollow:
                continue
        return False

    def add(self, rows: Rows) -> bool:
        """Adds these rows and all that they need, if there is room."""
        try:
            return self._grow(rows, ())
        except CannotFollow:
            return False

    def room(self, table: str) -> int:
        return self.cap - len(self.rows[table])

    def reach(self, table: str) -> set[str]:
        """The tables in which one of its rows may need rows, and itself."""
        tables = [table]
        for each in tables:
            tables += {link.end.table for link in self.links if link.start.table == each}.difference(tables)
        return set(tables)

    def _multiplies(self, link: Link) -> bool:
        groups = self.partners.groups(link, self.rows[link.start.table])
        return sum(groups.values()) > _PARTNERS_OF_A_LOOKUP * len(groups)

    def _grow(self, rows: Rows, links: Sequence[Link]) -> bool:
        added: dict[str, set[int]] = {table: set() for table in self.rows}
        # For each link, the rows that it has yet to be followed from.
        waiting = {link: set[int]() for link in self.links} | {link: {*self.rows[link.start.table]} for link in links}

        def take(table: str, numbers: Iterable[int], by: Link | None = None) -> bool:
            new = set(numbers) - self.rows[table] - added[table]
            added[table] |= new
            for link, pending in waiting.items():
                if link.start.table == table and not (link is by and link.start == link.end):
                    pending |= new
            return not new or len(added[table]) <= self.room(table)

        if not all(take(table, numbers) for table, numbers in rows.items()):
            return False
        # The new links first: if there is no room, it is likely to show there.
        while link := next((link for link in (*links, *self.links) if waiting[link]), None):
            groups, waiting[link] = self.partners.groups(link, waiting[link]), set()
            largest = 1 if link.any_one else max(1, _LARGEST_GROUP * self.cap)
            whole = [group for group, size in groups.items() if size <= largest]
            if sum(groups[group] for group in whole) > self.cap:
                return False
            if not take(link.end.table, [*groups, *self.partners.members(link.end, whole)], link):
                return False
        for table, numbers in added.items():
            self.rows[table] |= numbers
        self.links += links
        return True
