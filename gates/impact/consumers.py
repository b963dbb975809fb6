"""What stands at the end of lineage: exposures, as declared on either side, and dashboards."""

from collections.abc import Iterable
from dataclasses import dataclass

from gates.impact.lineage import Input
from gates.project.model import Exposure, Project
from gates.report.impact import MetabaseAge, Unresolved
from gates.sql.mentions import words_of


@dataclass(frozen=True)
class Dashboard:
    # Its name is no other dashboard's, and `depends_on` has the tables of `reads`.
    exposure: Exposure
    reads: frozenset[Input]


@dataclass(frozen=True)
class UnreadCard:
    unresolved: Unresolved
    # Its SQL, if it has any: a card that does not name a table cannot read it.
    text: str | None = None


@dataclass(frozen=True)
class Dashboards:
    found: tuple[Dashboard, ...] = ()
    unread: tuple[UnreadCard, ...] = ()
    age: MetabaseAge | None = None


class Consumers:
    def __init__(self, base: Project, head: Project, dashboards: Dashboards) -> None:
        self._projects = {"base": base, "head": head}
        self._unread = [(card, words_of(card.text or "")) for card in dashboards.unread]
        self._dashboards: dict[str, Exposure] = {}
        self._by_table: dict[str, dict[tuple[str, str | None], None]] = {}
        for exposure in (*base.exposures.values(), *head.exposures.values()):
            self._add(exposure.name, ((table, None) for table in exposure.depends_on))
        for dashboard in dashboards.found:
            name = dashboard.exposure.name
            # An exposure of the same name must not stand in for it, and its labels with it.
            while name in base.exposures or name in head.exposures or name in self._dashboards:
                name += " (Metabase)"
            self._dashboards[name] = dashboard.exposure
            self._add(name, sorted(dashboard.reads, key=str))

    def _add(self, name: str, reads: Iterable[Input]) -> None:
        for table, column in reads:
            self._by_table.setdefault(table, {})[name, column] = None

    def of(self, table: str) -> Iterable[tuple[str, str | None]]:
        """Each consumer with the column that it reads, or None where that is not known."""
        return self._by_table.get(table, ())

    def exposures(self, side: str) -> dict[str, Exposure]:
        return {**self._projects[side].exposures, **self._dashboards}

    def url_of(self, name: str) -> str | None:
        """As on the target branch, if that has the exposure."""
        declared = self._projects["base"].exposures.get(name) or self._projects["head"].exposures.get(name)
        return (declared or self._dashboards[name]).url

    def may_read_unseen(self, tables: Iterable[str]) -> bool:
        """Whether a card that could not be read might read one of these."""
        if not self._unread:
            return False
        found = (side.models.get(name) or side.tables.get(name) for name in tables for side in self._projects.values())
        names = [words_of(each.relation[-1]) for each in found if each and each.relation]
        return any(card.text is None or name <= words for card, words in self._unread for name in names)
