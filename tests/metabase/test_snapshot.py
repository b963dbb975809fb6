import json
from datetime import UTC, datetime, timedelta

import pytest

from gates.errors import PlainError
from gates.impact.metabase.snapshot import read_snapshot
from gates.judging import chain
from gates.project.proposal import Metabase, Request
from tests.support.projects import shop_tree

SALES = "select id, amount, status from raw.orders"
GUARD = {
    "id": "guard",
    "predicate": {"reach": {"kind": "exposure", "where": {"meta": {"key": "source", "op": "eq", "value": "metabase"}}}},
    "action": {"type": "block"},
}


def ours(hours_old=1, **card):
    taken_at = (datetime.now(UTC) - timedelta(hours=hours_old)).isoformat()
    cards, boards = [{"id": 1, "name": "Card", **card}], [{"id": 1, "name": "Board", "cards": [1]}]
    return {"format": "redline-metabase", "version": 1, "taken_at": taken_at, "cards": cards, "dashboards": boards}


def parrants(**card):
    return {
        "schema_version": 2,
        "provenance": {"generated_at": datetime.now(UTC).isoformat(), "extractor_version": "0.21"},
        "relations": {"shop.marts.sales": {"database": "shop", "schema": "marts", "table": "sales"}},
        "cards": [{"card_id": 1, "name": "Card", "table_relations": ["shop.marts.sales"], **card}],
        "dashboards": [{"dashboard_id": 1, "name": "Board", "card_ids": [1, 2], "meta": {"tier": "exec"}}],
    }


def judged(snapshot):
    """The report on doubling `amount`, under a policy that guards dashboards."""
    policy = {"policy.yml": {"version": 1, "rules": [GUARD]}}
    head = shop_tree({"sales": SALES.replace("amount", "amount * 2 as amount")}, policy)
    request = Request(head, shop_tree({"sales": SALES}, policy), metabase=Metabase(json.dumps(snapshot).encode()))
    return chain.examine(request).report


def column(name):
    return {"precision": "column", "columns": [{"relation": "shop.marts.sales", "column": name, "role": "field"}]}


@pytest.mark.parametrize(
    ("snapshot", "precision"),
    [
        (ours(sql=["select sum(amount) from marts.sales"]), "column"),
        (ours(reads=[{"table": ["SHOP", "MARTS", "SALES"], "column": "AMOUNT"}]), "column"),
        (ours(sql=["select * from marts.sales"]), "table"),
        (ours(sql=["select status from marts.sales"]), None),
        (parrants(**column("amount")), "column"),
        (parrants(precision="table"), "table"),
        (parrants(**column("status")), None),
    ],
)
def test_a_change_reaches_a_dashboard_only_through_what_it_reads(snapshot, precision):
    report = judged(snapshot)
    (change,) = report.impact.changes
    assert [(each.name, each.precision) for each in change.reach] == ([("Board", precision)] if precision else [])
    assert report.policy.decision == ("block" if precision else "allow")
    assert not report.impact.degraded


@pytest.mark.parametrize("hours_old", [25, -5])
def test_a_stale_snapshot_still_counts_and_says_so(hours_old):
    report = judged(ours(hours_old, sql=["select amount from marts.sales"]))
    assert report.impact.degraded and report.impact.metabase.stale
    assert [(hit.decision, hit.stale) for hit in report.policy.hits] == [("block", True)]


@pytest.mark.parametrize(
    ("snapshot", "decision"),
    [
        (ours(sql=["select ( from sales"]), "block"),
        (ours(sql=["select ( from other"]), "allow"),
        (parrants(precision="none", table_relations=[]), "block"),
    ],
)
def test_an_unread_card_counts_as_unknown_where_it_may_matter(snapshot, decision):
    report = judged(snapshot)
    assert [each.name for each in report.impact.unresolved] == ["Metabase card 1 (Card)"]
    assert report.impact.changes[0].reach == ()
    assert report.policy.decision == decision


def test_a_snapshot_that_cannot_be_read_never_passes_for_an_empty_one():
    report = judged({"cards": []})
    assert report.impact.state == "could_not_run"
    assert not report.verdict.submit.allowed


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (json.dumps(ours())[:-9], "cut short"),
        ("[" * 100_000, "not JSON"),
        ("[]", "no Metabase snapshot"),
        (json.dumps(ours(name="\ud800")), "not JSON"),
        (json.dumps(ours() | {"version": 2}), "Upgrade"),
        (json.dumps(ours() | {"taken_at": "0001-01-01T00:00:00+10:00"}), "`taken_at`"),
        (json.dumps(ours(cards="x")), "`cards.0.cards`"),
        (json.dumps(parrants() | {"schema_version": 3}), "`schema_version`"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_snapshot_is_one_sentence(content, said):
    with pytest.raises(PlainError, match=said):
        read_snapshot(content.encode())
