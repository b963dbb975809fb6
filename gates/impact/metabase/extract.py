"""Takes a snapshot through Metabase's API."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, Protocol

from gates.errors import PlainError
from gates.impact.metabase.builder import Builder, Stage, stages_of
from gates.impact.metabase.native import Native
from gates.impact.metabase.snapshot import Card, Dashboard, Snapshot
from gates.impact.metabase.warehouse import Found, Warehouse

Json = Mapping[str, Any]

_AT_ONCE = 4
_CARD_MODELS = ("card", "dataset", "metric")
# What reading an answer raises when it is not of the expected shape.
SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Api(Protocol):
    """`get` and `listing` give None for what is not there, or is hidden from the account."""

    url: str

    def get(self, path: str, **parameters: str) -> Any: ...

    def listing(self, path: str) -> list[Json] | None: ...

    def was_hidden(self, path: str) -> bool: ...


class Extraction:
    def __init__(self, api: Api, databases: Sequence[int], labels: Json, tell: Callable[[str], None]) -> None:
        """`labels` has dashboards' meta under `by_collection` and `by_dashboard`."""
        self._api, self._databases, self._labels, self._tell = api, databases, labels, tell
        self._warehouse = Warehouse(ask_for_field=cache(self._ask_for_field), ask_for_table=cache(self._ask_for_table))
        self._answers: dict[int, Json | None] = {}
        self._cards: dict[int, Card | None] = {}
        self._get = cache(api.get)

    def take(self) -> Snapshot:
        # Dated from its start, so that it never looks newer than what it holds.
        started = datetime.now(UTC).replace(microsecond=0)
        for database in self._databases:
            self._tell(f"Reading the tables of database {database}")
            metadata = self._api.get(
                f"/api/database/{database}/metadata", include_hidden="true", include_sensitive_fields="true"
            )
            if metadata is None:
                raise PlainError(f"Metabase has no database {database}, or does not show it to this account.")
            self._warehouse.add(metadata)

        self._tell("Listing cards and dashboards")
        listed = self._api.listing("/api/card")
        self._answers |= {card["id"]: card for card in listed or () if "dataset_query" in card}
        cards = self._items(_CARD_MODELS) if listed is None else listed
        shells = self._api.listing("/api/dashboard")
        shells = self._items(("dashboard",)) if shells is None else shells
        for card in self._counted("card", [card["id"] for card in cards if not card.get("archived")], self._answer):
            self._card(card[0])
        numbers = [shell["id"] for shell in shells if not shell.get("archived")]
        answers = self._counted("dashboard", numbers, lambda number: self._api.get(f"/api/dashboard/{number}"))
        dashboards = [self._dashboard(answer) for _, answer in answers if answer is not None]
        return Snapshot(
            taken_at=started,
            tables=tuple(sorted(self._warehouse.tables.values())),
            cards=tuple(card for _, card in sorted(self._cards.items()) if card),
            dashboards=tuple(dashboard for dashboard in dashboards if dashboard.cards),
        )

    def _ask_for_field(self, number: int) -> None:
        answer = self._api.get(f"/api/field/{number}")
        if answer is not None and answer["table_id"] in self._warehouse.tables:
            self._warehouse.add_fields(answer["table_id"], [answer])

    def _ask_for_table(self, number: int) -> bool:
        path = f"/api/table/{number}/query_metadata"
        answer = self._api.get(path, include_hidden_fields="true", include_sensitive_fields="true")
        self._warehouse.add_fields(number, answer["fields"] if answer else ())
        return not self._api.was_hidden(path)

    def _counted(self, noun: str, numbers: Sequence[int], fetch: Callable[[int], Any]) -> Iterator[tuple[int, Any]]:
        numbers, pool = sorted(set(numbers)), ThreadPoolExecutor(_AT_ONCE)
        try:
            for done, pair in enumerate(zip(numbers, pool.map(fetch, numbers), strict=True), 1):
                self._tell(f"Read {noun} {done} of {len(numbers)}")
                yield pair
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    @cached_property
    def _collected(self) -> list[Json]:
        """For a Metabase that does not list cards or dashboards by themselves."""
        collections = self._api.listing("/api/collection")
        if collections is None:
            raise PlainError("Metabase lists neither dashboards nor collections to this account.")
        names = dict.fromkeys(["root", *(collection["id"] for collection in collections)])
        return [item for name in names for item in self._api.listing(f"/api/collection/{name}/items") or ()]

    def _items(self, models: Sequence[str]) -> list[Json]:
        return [item for item in self._collected if item.get("model") in models]

    def _answer(self, number: int) -> Json | None:
        if number not in self._answers:
            self._answers[number] = self._api.get(f"/api/card/{number}")
        return self._answers[number]

    def _card(self, number: int) -> Card | None:
        """None for a card of another database. The cards that it is built on are read too, archived or not."""
        pending = [number]
        for each in pending:
            if each not in self._cards:
                card = self._cards[each] = self._read_card(each)
                pending += card.cards if card else ()
        return self._cards[number]

    def _read_card(self, number: int) -> Card | None:
        answer = self._answer(number)
        if answer is None:
            return Card(id=number, name="", problem="It is gone, or Metabase does not show it to this account.")
        found = Found()
        try:
            database = answer.get("database_id") or answer["dataset_query"]["database"]
            if database not in self._databases:
                return None
            builder = self._builder(found)
            builder.query(stages_of(answer["dataset_query"]))
            if found.sql:  # the columns of a native model may be mapped to fields, and are then shown as those are
                columns = answer.get("result_metadata") or ()
                builder.display([each["id"] for each in columns if self._warehouse.read_of(each.get("id"))])
            found.cards |= dict.fromkeys(_choice_cards(answer))
            if not (found.reads or found.cards or found.sql or found.problem):
                found.problem = "Its query names no table."
        except SHAPE_ERRORS:
            found.problem = "Its query is of a form that is not known here."
        return Card(
            id=number,
            name=str(answer.get("name") or ""),
            reads=tuple(found.reads),
            sql=tuple(found.sql),
            cards=tuple(found.cards),
            problem=found.problem,
        )

    def _builder(self, found: Found) -> Builder:
        native = Native(self._warehouse, found, self._snippet)
        builder: Builder = Builder(
            self._warehouse, found, self._segment, self._is_metric, lambda stage: native.read(stage, builder)
        )
        return builder

    def _segment(self, number: int) -> Stage | None:
        segment = self._get(f"/api/segment/{number}")
        return segment.get("definition") if segment else None

    def _is_metric(self, number: int) -> bool:
        """Before Metabase 51, a metric was no card and had numbers of its own."""
        return (self._answer(number) or {}).get("type") == "metric"

    @cached_property
    def _snippets(self) -> list[Json]:
        return self._api.listing("/api/native-query-snippet") or []

    def _snippet(self, number: int | None, name: str) -> Json | None:
        listed = next((each for each in self._snippets if each["id"] == number), None)
        # An archived snippet is not listed, and still runs.
        found: Json | None = listed or (self._get(f"/api/native-query-snippet/{int(number)}") if number else None)
        return found or next((each for each in self._snippets if each["name"] == name), None)

    def _dashboard(self, answer: Json) -> Dashboard:
        found, numbers = Found(), []
        for place in answer.get("dashcards") or answer.get("ordered_cards") or ():
            # A heading, a text or a link has no card.
            numbers += [place.get("card_id"), *(card["id"] for card in place.get("series") or ())]
            for mapping in place.get("parameter_mappings") or ():
                card = self._card(number) if (number := mapping.get("card_id") or place.get("card_id")) else None
                tables = list(dict.fromkeys(read.table for read in card.reads)) if card else []
                if card is not None or not number:
                    self._builder(found).clauses(mapping.get("target"), tables)
                    self._builder(found).shown(mapping.get("target"), tables)
        numbers += _choice_cards(answer)
        by_collection, by_dashboard = (self._labels.get(key, {}) for key in ("by_collection", "by_dashboard"))
        return Dashboard(
            id=answer["id"],
            name=answer["name"],
            url=f"{self._api.url}/dashboard/{answer['id']}",
            cards=tuple(number for number in dict.fromkeys(numbers) if number and self._card(number)),
            reads=tuple(found.reads),
            meta=by_collection.get(str(answer.get("collection_id")), {}) | by_dashboard.get(str(answer["id"]), {}),
            problem=found.problem,
        )


def _choice_cards(answer: Json) -> list[int]:
    """A filter of a card or of a dashboard may take its choices from a card."""
    sources = (each.get("values_source_config") or {} for each in answer.get("parameters") or ())
    return [source["card_id"] for source in sources if source.get("card_id")]
