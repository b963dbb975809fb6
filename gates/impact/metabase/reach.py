"""A snapshot's dashboards, each with the columns and tables of a project that it reads."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from gates.impact.consumers import Dashboard, Dashboards, UnreadCard
from gates.impact.lineage import ROWS, Input, columns_read, lineage_of
from gates.impact.metabase import snapshot
from gates.impact.metabase.matching import Matcher, Unclear
from gates.impact.metabase.native import CARD_TABLE
from gates.project.model import Exposure, Relation
from gates.project.proposal import Metabase
from gates.report.impact import MetabaseAge, Unresolved
from gates.sql.binder.bound import Shape
from gates.sql.binder.cache import unbound
from gates.sql.mentions import words_of
from gates.sql.schema import Schema

# A snapshot from further in the future has a wrong date, and so no age that can be trusted.
_CLOCK_SKEW_HOURS = 1
_NOT_OURS = ""
_QUOTE_OR_COMMENT = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.DOTALL)


@dataclass
class _Reading:
    inputs: set[Input] = field(default_factory=set)
    problem: str | None = None
    # Names every table that it may read besides. None if it may read any.
    text: str | None = ""

    def doubt(self, problem: str, text: str | None) -> None:
        self.problem = self.problem or problem
        self.text = None if text is None or self.text is None else f"{self.text} {text}"


def dashboards(metabase: Metabase, schema: Schema) -> Dashboards:
    """`schema` is the target's, since dashboards were built on the tables as they are before the change."""
    taken = snapshot.read_snapshot(metabase.content)
    matcher = Matcher(schema, taken.tables)
    cards = {card.id: card for card in taken.cards}
    behind = [_behind(dashboard.cards, cards) for dashboard in taken.dashboards]
    shown = set().union(*behind)
    for number in shown - cards.keys():
        cards[number] = snapshot.Card(id=number, name="", problem="It is not in the snapshot.")
    readings = {number: _read_card(card, matcher, schema, number in shown) for number, card in sorted(cards.items())}

    unread_filters = []
    found, titles = [], Counter(dashboard.name for dashboard in taken.dashboards)
    for dashboard, numbers in zip(taken.dashboards, behind, strict=True):
        filters = _read(dashboard.reads, matcher)
        if dashboard.problem:
            filters.doubt(dashboard.problem, None)
        if filters.problem:
            title = f"Metabase dashboard {dashboard.id} ({dashboard.name})"
            unread_filters.append(UnreadCard(Unresolved(title, filters.problem), filters.text))
        inputs = filters.inputs.union(*(readings[number].inputs for number in numbers))
        name = dashboard.name if titles[dashboard.name] == 1 else f"{dashboard.name} ({dashboard.id})"
        url = dashboard.url if (dashboard.url or "").startswith(("http://", "https://")) else None
        meta = {**dashboard.meta, "source": "metabase", "name": dashboard.name, "url": url}
        tables = tuple(sorted({table for table, _ in inputs}))
        found.append(Dashboard(Exposure(name, "dashboard", tables, url=url, meta=meta), frozenset(inputs)))
    unread = [
        # A card on no dashboard is listed, but hides no dashboard.
        UnreadCard(Unresolved(_title(cards[number]), reading.problem), reading.text if number in shown else "")
        for number, reading in readings.items()
        if reading.problem
    ]
    hours = (datetime.now(UTC) - taken.taken_at).total_seconds() / 3600
    age = MetabaseAge(taken.taken_at.isoformat(), not -_CLOCK_SKEW_HOURS <= hours <= metabase.stale_after_hours)
    return Dashboards(tuple(found), (*unread, *unread_filters), age)


def _title(card: snapshot.Card) -> str:
    return f"Metabase card {card.id}" + (f" ({card.name})" if card.name else "")


def _behind(numbers: Iterable[int], cards: Mapping[int, snapshot.Card]) -> set[int]:
    """These cards, and all that they are built on."""
    seen: set[int] = set()
    pending = list(numbers)
    while pending:
        if (number := pending.pop()) not in seen:
            seen.add(number)
            pending += cards[number].cards if number in cards else ()
    return seen


def _read(reads: Iterable[snapshot.Read], matcher: Matcher) -> _Reading:
    reading = _Reading()
    for read in reads:
        try:
            if table := matcher.table(read.table):
                reading.inputs.add((table, matcher.column(table, read.column) if read.column else None))
        except Unclear as unclear:
            reading.doubt(str(unclear), read.table[2])
    return reading


def _read_card(card: snapshot.Card, matcher: Matcher, schema: Schema, is_shown: bool) -> _Reading:
    reading = _read(card.reads, matcher)
    if card.problem:
        reading.doubt(card.problem, None)

    def shape_of(relation: Relation) -> Shape:
        try:
            table = None if relation == (CARD_TABLE,) else matcher.table(relation)
        except Unclear as unclear:
            reading.doubt(str(unclear), relation[-1])
            table = None
        return schema.shape(table) if table else Shape(_NOT_OURS, relation, (), open=True)

    seen: set[str] = set()
    unseen: set[str] = set()
    for position, text in enumerate(card.sql):
        statement = unbound(text, schema.settings.dialect)
        bound = statement.bind(shape_of) if is_shown and statement.parsed.tree else None
        is_parsed = statement.parsed.tree is not None and not (bound and bound.query is None)
        words = words_of(_QUOTE_OR_COMMENT.sub(" ", text))
        is_new = not position or not words <= seen
        (seen if is_parsed else unseen).update(words)
        if not position and not is_parsed:
            reading.doubt("Its SQL cannot be parsed.", " ".join(card.sql))
        elif bound and bound.query:
            # With a name that does not resolve, there is no telling which columns it means.
            inputs = columns_read(bound) | {(table, None) for table in bound.tables if bound.faults and is_new}
            inputs |= _sort_keys(lineage_of(bound).sees_order_of, schema)
            reading.inputs |= {each for each in inputs if each[0] != _NOT_OURS}
            if bound.indirect_reads:
                reading.doubt("It names a table in a string or a variable.", None)
    # With optional clauses left out, a query need not be whole, unless it shows names that a comment hid before.
    if unseen - seen:
        reading.doubt("Its SQL cannot be parsed once its optional clauses are left out.", " ".join(card.sql))
    return reading


def _sort_keys(tables: Iterable[str], schema: Schema) -> set[Input]:
    """What decides the order of these models' rows, on which a card with a bare LIMIT depends."""
    keys: set[Input] = set()
    pending = list(tables)
    for table in pending:
        if table in schema.project.models:
            lineage = lineage_of(schema.as_built(table))
            keys |= {each for each in lineage.order if each[1] != ROWS}
            pending += [each for each in lineage.keeps_order_of if each not in pending]
    return keys
