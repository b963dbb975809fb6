"""Fields that the database's metadata does not tell all about: sensitive ones, and a foreign key's display value."""

import json

import pytest

from console.cli.metabase_api import MetabaseApi
from gates.impact.metabase.extract import Extraction
from gates.impact.metabase.reach import dashboards
from gates.project.proposal import Metabase
from gates.sql.schema import Schema
from tests.metabase.test_cards import COUNT, KEYS, MODELS, new, old, reads_of
from tests.support import metabase as mb
from tests.support.metabase import AMOUNT, COUNTRY, CUSTOMER_ID, ID, PERSON_ID, SALES, STATUS, built, native, staged
from tests.support.projects import shop_project

SHOWN = f"{KEYS} people.country"
SALES_METADATA = f"table/{SALES}/query_metadata"


def take(card, board=None, **more):
    answers = mb.answers([card], [mb.dashboard(1, "board", 1, **board or {})], **more)
    with mb.serving(answers) as server, MetabaseApi(server.url, print) as api:
        api.use_key(mb.KEY)
        return Extraction(api, [7], {}, lambda _: None).take().model_dump_json()


def reach(*arguments, **more):
    return dashboards(Metabase(take(*arguments, **more).encode()), Schema(shop_project(MODELS)))


def filtered_by(field):
    return native("select id from sales where {{f}}", f={"type": "dimension", "dimension": old(field)})


def wired_to(field):
    return {"dashcards": [{"card_id": 1, "parameter_mappings": [{"target": ["dimension", old(field)]}]}]}


def displaying(field, as_list=True):
    dimension = {"type": "external", "field_id": CUSTOMER_ID, "human_readable_field_id": field}
    key = {"id": CUSTOMER_ID, "name": "customer_id", "fk_target_field_id": PERSON_ID}
    return {SALES_METADATA: {"fields": [key | {"dimensions": [dimension] if as_list else dimension}]}}


def without_status(_):
    tables = [each | {"fields": [f for f in each["fields"] if f["id"] != STATUS]} for each in mb.METADATA["tables"]]
    return mb.METADATA | {"tables": tables}


@pytest.mark.parametrize(
    "answers",
    [
        {
            "database/7/metadata": lambda asked: (
                mb.METADATA if "include_sensitive_fields" in asked else without_status(0)
            )
        },
        {"database/7/metadata": without_status, f"field/{STATUS}": {"id": STATUS, "name": "status", "table_id": SALES}},
    ],
)
def test_a_filter_on_a_sensitive_field_is_followed(answers):
    found = reach(mb.card(1, filtered_by(STATUS)), **answers)
    assert (reads_of(found, "board"), found.unread) == ({"sales.id", "sales.status"}, ())


@pytest.mark.parametrize(
    ("query", "reads"),
    [
        (built(source_table=SALES), f"sales {SHOWN}"),
        (built(source_table=SALES, fields=[old(CUSTOMER_ID)]), SHOWN),
        (staged({"source-table": SALES, "aggregation": COUNT, "breakout": [new("customer_id")]}), SHOWN),
        (filtered_by(CUSTOMER_ID), f"sales.id {SHOWN}"),
        (built(source_table=SALES, aggregation=COUNT), "sales"),
        (built(source_table=SALES, aggregation=[["distinct", old(CUSTOMER_ID)]]), "sales.customer_id"),
        (built(source_table=SALES, fields=[old(ID)], filter=["=", old(CUSTOMER_ID), 1]), "sales.id sales.customer_id"),
    ],
)
def test_a_foreign_key_that_is_shown_reads_its_display_value(query, reads):
    found = reach(mb.card(1, query), **displaying(COUNTRY))
    assert (reads_of(found, "board"), found.unread) == (set(reads.split()), ())


def test_a_dashboards_filter_and_a_mapped_model_show_it_too():
    card = mb.card(1, built(source_table=SALES, fields=[old(AMOUNT)]))
    found = reach(card, wired_to(CUSTOMER_ID), **displaying(COUNTRY, as_list=False))
    assert reads_of(found, "board") == {"sales.amount", *SHOWN.split()}
    model = mb.card(1, native("select customer_id from sales"), result_metadata=[{"id": CUSTOMER_ID}])
    assert reads_of(reach(model, **displaying(COUNTRY)), "board") == set(SHOWN.split())


def test_a_display_value_that_is_not_listed_reads_its_whole_table():
    found = reach(mb.card(1, built(source_table=SALES, fields=[old(CUSTOMER_ID)])), **displaying(999))
    assert reads_of(found, "board") == {"sales.customer_id", "people"}


@pytest.mark.parametrize(
    ("query", "board", "answers", "name"),
    [
        (built(source_table=SALES), None, {SALES_METADATA: mb.FORBIDDEN}, "card 1 (Card 1)"),
        (filtered_by(999), None, {"field/999": mb.FORBIDDEN}, "card 1 (Card 1)"),
        (filtered_by(999), None, {"field/999": {"id": 999, "name": "x", "table_id": 99}}, "card 1 (Card 1)"),
        (native("select id from sales"), wired_to(999), {}, "dashboard 1 (board)"),
    ],
)
def test_what_cannot_be_told_is_unresolved_and_may_read_anything(query, board, answers, name):
    (unread,) = reach(mb.card(1, query), board, **answers).unread
    assert (unread.unresolved.name, unread.text) == (f"Metabase {name}", None)


def test_a_snapshot_of_the_first_release_opens():
    document = json.loads(take(mb.card(1, filtered_by(STATUS))))
    del document["dashboards"][0]["problem"]
    found = dashboards(Metabase(json.dumps(document).encode()), Schema(shop_project(MODELS)))
    assert (document["version"], reads_of(found, "board")) == (1, {"sales.id", "sales.status"})
