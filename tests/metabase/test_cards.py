"""Each card goes through the extractor and the snapshot file to a project's columns."""

import pytest

from console.cli.metabase_api import MetabaseApi
from gates.impact.metabase.extract import Extraction
from gates.impact.metabase.reach import dashboards
from gates.project.proposal import Metabase
from gates.sql.schema import Schema
from tests.support import metabase as mb
from tests.support.metabase import (
    AMOUNT,
    COUNTRY,
    CUSTOMER_ID,
    ID,
    PEOPLE,
    PERSON_ID,
    SALES,
    STATUS,
    built,
    native,
    staged,
)
from tests.support.projects import shop_project

MODELS = {
    "sales": "select id, customer_id, amount, status from raw.orders",
    "people": "select id, country from raw.customers",
}
COUNT = [["count"]]
BY_STATUS, ARCHIVED, METRIC, ELSEWHERE = 101, 102, 103, 104


def old(field, **options):
    return ["field", field, {key.replace("_", "-"): value for key, value in options.items()} or None]


def new(field):
    return ["field", {"lib/uuid": "u"}, field]


def joined(fields):
    return [{"source-table": PEOPLE, "fields": fields, "condition": ["=", old(CUSTOMER_ID), old(PERSON_ID)]}]


NEW_JOIN = {"stages": [{"source-table": PEOPLE}], "fields": "all", "conditions": [["=", {}, new(ID), new(PERSON_ID)]]}
KEYS = "sales.customer_id people.id"
# A table with no column is read whole.
READS = {
    "a whole table": (built(source_table=SALES, filter=["=", old(STATUS), "field"]), "sales sales.status"),
    "chosen columns": (
        built(source_table=SALES, fields=[old(ID)], order_by=[["asc", old(AMOUNT)]]),
        "sales.id sales.amount",
    ),
    "a summary": (built(source_table=SALES, aggregation=[["sum", ["field-id", AMOUNT]]]), "sales.amount"),
    "a count": (built(source_table=SALES, aggregation=COUNT), "sales"),
    "an expression": (
        built(source_table=SALES, expressions={"x": ["*", old(AMOUNT), 2]}, fields=[["expression", "x"]]),
        "sales.amount",
    ),
    "a join shown whole": (built(source_table=SALES, fields=[old(ID)], joins=joined("all")), f"sales.id people {KEYS}"),
    "a summarised join": (built(source_table=SALES, aggregation=COUNT, joins=joined("all")), KEYS),
    "an implicit join": (
        built(source_table=SALES, breakout=[old(COUNTRY, source_field=CUSTOMER_ID)]),
        f"people.country {KEYS}",
    ),
    "a nested query": (
        built(source_query={"source-table": SALES, "breakout": [old(STATUS)]}, filter=["=", old("status"), "x"]),
        "sales.status",
    ),
    "a field that is gone": (built(source_table=SALES, breakout=[old(STATUS), old(999)]), "sales sales.status"),
    "a segment": (built(source_table=SALES, breakout=[old(ID)], filter=["segment", 5]), "sales.id sales.status"),
    "a metric": (
        staged({"source-table": SALES, "breakout": [new(ID)], "aggregation": [["metric", {}, METRIC]]}),
        "sales.id sales.amount",
    ),
    "an old metric": (built(source_table=SALES, breakout=[old(ID)], aggregation=[["metric", 1]]), "sales sales.id"),
    "a card": (built(source_table=f"card__{BY_STATUS}"), "sales.status"),
    "an archived card on a card": (staged({"source-card": ARCHIVED}), "sales.status"),
    "stages": (
        staged({"source-table": SALES, "breakout": [new("status")]}, {"filters": [["=", {}, new("status"), 1]]}),
        "sales.status",
    ),
    "a staged join": (
        staged({"source-table": SALES, "fields": [new(ID)], "joins": [NEW_JOIN]}),
        "sales.id people people.id",
    ),
    "a staged summarised join": (
        staged({"source-table": SALES, "aggregation": COUNT, "joins": [NEW_JOIN]}),
        "sales.id people.id",
    ),
    "sql": (native("select sum(amount) from SALES where status = 'x';"), "sales.amount sales.status"),
    "staged sql": (staged({"native": "select country from shop.marts.people"}), "people.country"),
    "a star": (native("with s as (select * from marts.sales) select * from s"), "sales"),
    "a star that is narrowed": (native("with s as (select * from marts.sales) select id from s"), "sales.id"),
    "tags": (
        native(
            "select id from sales where {{ f }} [[and amount > {{n}} [[and customer_id = {{c}}]]]] -- {{#9}}",
            f={"type": "dimension", "dimension": old(STATUS)},
            n={"type": "number"},
        ),
        "sales.id sales.status sales.amount sales.customer_id",
    ),
    "a field filter by id": (
        staged(
            {
                "native": "select id from sales where {{f}}",
                "template-tags": [{"name": "f", "type": "dimension", "field-id": STATUS}],
            }
        ),
        "sales.id sales.status",
    ),
    "a default in a comment": (
        native("select id from sales where id = [[{{n}} --]] customer_id\n"),
        "sales.id sales.customer_id",
    ),
    "a snippet as a default": (
        native("select id from sales where [[{{n}} = 1 --]] {{snippet: inner}}\n"),
        "sales.id sales.status",
    ),
    "a clause behind a default": (
        native("select id from sales where id = [[{{n}} --]] 1 [[and amount > [[{{m}} --]] customer_id]]\n"),
        "sales.id sales.amount sales.customer_id",
    ),
    "a field filter after -- in a clause": (
        native(
            "select id from sales where true [[ -- don't mind {{f}}\n and amount > {{n}} ]]",
            f={"type": "dimension", "dimension": old(STATUS)},
        ),
        "sales.id sales.amount sales.status",
    ),
    "brackets in a comment": (
        native("select id -- [[ {{#9}}\n, amount from sales /* ]] */ where status like '%{{s}}--%'"),
        "sales.id sales.amount sales.status",
    ),
    "a field filter with an alias": (
        native(
            "select id from sales s where {{f}}", f={"type": "dimension", "dimension": old(STATUS), "alias": "s.amount"}
        ),
        "sales.id sales.amount sales.status",
    ),
    "an implicit join to a field that is gone": (
        built(source_table=SALES, breakout=[old(999, source_field=CUSTOMER_ID)]),
        "people sales.customer_id",
    ),
    "an array": (native("select array[[1, 2]] as a, id from sales where status = {{s}}"), "sales.id sales.status"),
    "snippets": (native("select id from sales where {{snippet: outer}} limit 1"), "sales.id sales.amount sales.status"),
    "a card in sql": (
        native("with c as {{#101-by-status}} select country, n from people join c on c.status = country"),
        "people.country sales.status",
    ),
    "a column that is not there": (native("select gone from sales"), "sales"),
    "a table that is not ours": (native("select kind from events"), ""),
    "no table": (native("select 1"), ""),
}
UNRESOLVED = {
    "broken sql": (native("select from where sales ("), "cannot be parsed"),
    "a lost snippet": (native("select {{snippet: gone}} id from sales"), "snippet"),
    "a snippet in itself": (native("select {{snippet: loop}} id from sales"), "snippet"),
    "a lost field filter": (
        native("select id from sales where {{f}}", f={"type": "dimension", "dimension": old(999)}),
        "a field that Metabase no longer lists",
    ),
    "a lost segment on a card": (built(source_table=f"card__{BY_STATUS}", filter=["segment", 99]), "a segment that"),
    "a broken default": (native("select id from sales where id = [[{{n}} --]] (amount\n"), "clauses are left out"),
    "a lost table": (built(source_table=999), "no longer lists"),
    "a new form": ({"database": 7, "stages": 5}, "not known here"),
    "another schema": (native("select id from dev.customers"), "under another schema"),
}
CARDS = {name: mb.card(number, case[0]) for number, (name, case) in enumerate((READS | UNRESOLVED).items(), 1)}


@pytest.fixture(scope="module")
def found():
    others = [
        mb.card(BY_STATUS, built(source_table=SALES, breakout=[old(STATUS)])),
        mb.card(ARCHIVED, staged({"source-card": BY_STATUS}), archived=True),
        mb.card(METRIC, built(source_table=SALES, aggregation=[["sum", old(AMOUNT)]]), type="metric"),
        mb.card(ELSEWHERE, native("select id from marts.sales"), database_id=8),
        mb.card(105, native("select ( sales")),
    ]
    filtered = {
        "card_id": BY_STATUS,
        "series": [{"id": METRIC}],
        "parameter_mappings": [{"target": ["dimension", old(ID)]}],
    }
    boards = [mb.dashboard(each["id"], name, each["id"]) for name, each in CARDS.items()]
    boards += [
        mb.dashboard(201, "twin", BY_STATUS, dashcards=[filtered]),
        mb.dashboard(202, "twin", 999),
        mb.dashboard(203, "elsewhere", ELSEWHERE),
    ]
    snippets = {
        "outer": "amount > 1 and {{snippet: inner}} -- why",
        "inner": "status = 'x'",
        "loop": "{{snippet: loop}}",
    }
    more = {
        "native-query-snippet": [
            {"id": n, "name": name, "content": sql} for n, (name, sql) in enumerate(snippets.items())
        ],
        "segment/5": {"definition": {"source-table": SALES, "filter": ["=", old(STATUS), "paid"]}},
    }
    with (
        mb.serving(mb.answers([*CARDS.values(), *others], boards, **more)) as server,
        MetabaseApi(server.url, print) as api,
    ):
        api.use_key(mb.KEY)
        snapshot = Extraction(api, [7], {}, lambda _: None).take()
    return dashboards(Metabase(snapshot.model_dump_json().encode()), Schema(shop_project(MODELS)))


def reads_of(found, name):
    (dashboard,) = (each for each in found.found if each.exposure.name == name)
    return {".".join(filter(None, read)).removeprefix("marts.") for read in dashboard.reads}


def unread(found, number):
    return next((each for each in found.unread if each.unresolved.name.split()[2] == str(number)), None)


@pytest.mark.parametrize("name", READS)
def test_what_a_card_reads(found, name):
    assert reads_of(found, name) == set(READS[name][1].split())
    assert unread(found, CARDS[name]["id"]) is None


@pytest.mark.parametrize("name", UNRESOLVED)
def test_a_card_that_cannot_be_read_is_listed(found, name):
    assert UNRESOLVED[name][1] in unread(found, CARDS[name]["id"]).unresolved.message


def test_a_dashboard_reads_its_series_and_its_filters(found):
    assert reads_of(found, "twin (201)") == {"sales.status", "sales.amount", "sales.id"}


def test_a_hidden_card_may_read_anything_and_one_on_no_dashboard_hides_nothing(found):
    assert (unread(found, 999).text, unread(found, 105).text) == (None, "")


def test_cards_of_other_databases_are_left_out(found):
    assert "elsewhere" not in {each.exposure.name for each in found.found}
