"""Reads the snapshots of `parrant metabase-extract`, in which cards are resolved to lower-case names already."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from gates.impact.metabase.snapshot import Card, Dashboard, Entry, Moment, Read, Snapshot, TableName


class _Provenance(Entry):
    generated_at: Moment


class _Relation(Entry):
    database: str
    in_schema: str = Field(alias="schema")
    table: str


class _Column(Entry):
    relation: str
    column: str


class _Card(Entry):
    card_id: int
    name: str
    precision: Literal["column", "table", "none"]
    columns: tuple[_Column, ...] = ()
    table_relations: tuple[str, ...] = ()
    upstream_card_ids: tuple[int, ...] = ()


class _Dashboard(Entry):
    dashboard_id: int
    name: str
    url: str | None = None
    card_ids: tuple[int, ...] = ()
    meta: dict[str, Any] = {}


class _File(Entry):
    schema_version: Literal[1, 2]
    provenance: _Provenance
    relations: dict[str, _Relation] = {}
    cards: tuple[_Card, ...] = ()
    dashboards: tuple[_Dashboard, ...] = ()


def from_parrant(document: Mapping[str, Any]) -> Snapshot:
    file = _File.model_validate(document)
    tables = {key: (each.database, each.in_schema, each.table) for key, each in file.relations.items()}
    # Its dashboards also list the cards of databases that were not read.
    known = {card.card_id for card in file.cards}
    dashboards = [
        Dashboard(
            id=each.dashboard_id,
            name=each.name,
            url=each.url,
            cards=tuple(card for card in each.card_ids if card in known),
            meta=each.meta,
        )
        for each in file.dashboards
    ]
    cards = [_card(card, tables) for card in file.cards]
    return Snapshot(
        taken_at=file.provenance.generated_at,
        tables=tuple(tables.values()),
        cards=tuple(cards),
        dashboards=tuple(dashboards),
    )


def _card(card: _Card, tables: Mapping[str, TableName]) -> Card:
    def table(key: str) -> TableName:
        *_, database, schema, name = ["", "", *key.split(".")]
        return tables.get(key, (database, schema, name))

    by_column = {each.relation for each in card.columns} if card.precision == "column" else set()
    reads = [Read(table=table(each.relation), column=each.column) for each in card.columns]
    reads += [Read(table=table(key)) for key in card.table_relations if key not in by_column]
    problem = "Parrant could not tell what it reads." if card.precision == "none" else None
    return Card(id=card.card_id, name=card.name, reads=tuple(reads), cards=card.upstream_card_ids, problem=problem)
