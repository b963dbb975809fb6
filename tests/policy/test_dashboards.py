import json
from datetime import UTC, datetime, timedelta

import pytest

from gates.judging.static_checks import run_static_checks
from gates.project.proposal import Metabase, Request
from tests.support.policies import rule, ruled
from tests.support.projects import shop_tree

ON_METABASE = rule("reach: {kind: exposure, where: {meta: {key: source, op: eq, value: metabase}}}")
NO_EXPOSURES = {"exposures.yml": None}


def snapshot(sql, hours_old=1):
    taken = {
        "format": "redline-metabase",
        "version": 1,
        "taken_at": (datetime.now(UTC) - timedelta(hours=hours_old)).isoformat(),
        "tables": [["shop", "marts", "contacts"]],
        "cards": [{"id": 1, "name": "List", "sql": [sql]}],
        "dashboards": [{"id": 1, "name": "Mailing", "url": "https://bi.example.com/dashboard/1", "cards": [1]}],
    }
    return Metabase(json.dumps(taken).encode())


@pytest.mark.parametrize(
    ("sql", "hours_old", "stale", "precision"),
    [
        ("select email from marts.contacts", 1, False, "column"),
        ("select email from marts.contacts", 25, True, "column"),
        ("select * from marts.contacts", 1, False, "table"),
    ],
)
def test_a_hit_says_what_it_rests_on(sql, hours_old, stale, precision):
    (hit,) = ruled("email_trimmed", ON_METABASE, files=NO_EXPOSURES, metabase=snapshot(sql, hours_old)).hits
    assert (hit.decision, hit.reached, hit.stale, hit.precision) == ("block", ("Mailing",), stale, precision)


def test_a_hit_that_rests_on_no_dashboard_is_not_stale():
    metabase = snapshot("select email from marts.contacts", 25)
    (hit,) = ruled("email_trimmed", rule("reach: {kind: model}"), metabase=metabase).hits
    assert not hit.stale


def test_a_dashboard_has_a_name_and_an_address():
    where = "all: [{meta: {key: name, op: eq, value: Mailing}}, {meta: {key: url, op: matches, value: '.*/1'}}]"
    named = rule(f"reach: {{kind: exposure, where: {{{where}}}}}", "warn")
    assert ruled("email_trimmed", named, metabase=snapshot("select email from marts.contacts")).decision == "warn"
    assert ruled("email_trimmed", named, metabase=snapshot("select id from marts.contacts")).decision == "allow"


def test_a_card_that_cannot_be_read_makes_exposures_unknown_and_not_models():
    metabase = snapshot("select email from marts.contacts where (")
    (hit,) = ruled("email_trimmed", ON_METABASE, metabase=metabase).hits
    assert hit.fired_on_unknown
    assert ruled("email_trimmed", rule("reach: {kind: model, min_count: 2}"), metabase=metabase).decision == "allow"


@pytest.mark.parametrize(("limit", "reached"), [("limit 3", True), ("", False)])
def test_a_card_that_takes_the_first_rows_depends_on_their_order(limit, reached):
    models = {"up": "select id, amount from raw.orders", "contacts": "select id from marts.up order by amount"}
    head = shop_tree(models | {"up": "select id, -amount as amount from raw.orders"})
    request = Request(head, shop_tree(models), metabase=snapshot(f"select id from marts.contacts {limit}"))
    (change,) = run_static_checks(request, gates=False)[0].impact.changes
    assert ("Mailing" in [each.name for each in change.reach]) == reached


def test_a_card_that_names_its_table_in_a_string_is_unresolved():
    metabase = snapshot("select email from query_table('marts.contacts')")
    (hit,) = ruled("email_trimmed", ON_METABASE, metabase=metabase).hits
    assert hit.fired_on_unknown
