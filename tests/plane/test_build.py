"""Readers, tests and the counts of before and after, through the whole chain on real engines."""

import json

import duckdb
import pytest

from gates.common.serial import to_json
from gates.grants import Grants
from gates.judging.chain import judge
from gates.plane.engines.session import Session
from gates.plane.failure import ErrorClass, Failure
from gates.plane.plane import Plane
from gates.plane.run import tables
from gates.project.proposal import Request
from gates.project.tree import Tree
from gates.report.evidence import ColumnMoves
from gates.report.visibility import cut_for
from tests.support import random_builds
from tests.support.postgres import own_cluster
from tests.support.projects import as_bytes

MARKER = "s3cr3t"
TABLES = {
    "orders": f"select i::int id, (i % 50)::int customer, (i % 9 + 1)::int amount, "
    f"'{MARKER}' || i note from range(500) r(i)",
    "parcels": "select i::int id from range(500) r(i) union all select 333",
}
CATALOG = [
    {"name": "raw.orders", "columns": {"id": "integer", "customer": "integer", "amount": "integer", "note": "text"}},
    {"name": "raw.parcels", "columns": {"id": "integer"}},
    {"name": "raw.absent", "columns": {"id": "integer"}},
]
STG = "select o.id, o.customer, o.amount, o.note from raw.orders o"
BASE = {
    "stg": {"sql": STG, "key": ["id"]},
    "spend": "select customer, sum(amount) as total from marts.stg group by customer",
    "tiers": "select customer, total > 50 as is_big from marts.spend",
}
AS_TEXT = STG.replace("o.amount", "o.note as amount")
FANNED_OUT = f"{STG} left join raw.parcels p on p.id = o.id"


def opened(folder, engines, **keys):
    for name, sql in TABLES.items():
        duckdb.sql(f"copy ({sql}) to '{folder}/{name}.parquet'")
    keys = {"engines": engines, "sources": {"raw": {"files": "."}}, "sample": {"rows": 40}} | keys
    (folder / "plane.yml").write_bytes(as_bytes(keys))
    return Plane(folder / "plane.yml")


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("whole"), {"duckdb": {}}) as plane:
        yield plane


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("sampled"), {"duckdb": {}}, whole={"rows": 0}) as plane:
        yield plane


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    own_cluster()
    with opened(tmp_path_factory.mktemp("two"), {"postgres": {"managed": True}, "duckdb": {}}) as plane:
        yield plane


def tree(models):
    assets = {name: {"sql": each} if isinstance(each, str) else each for name, each in models.items()}
    files = {f"pipelines/p/{name}.sql": each["sql"] for name, each in assets.items()}
    listed = [each | {"name": f"marts.{name}", "sql": f"{name}.sql"} for name, each in assets.items()]
    files |= {"redline.yml": {"version": 1}, "catalog/raw.yml": {"tables": CATALOG}}
    return Tree(
        {path: as_bytes(each) for path, each in (files | {"pipelines/p/pipeline.yml": {"assets": listed}}).items()}
    )


def judged(plane, stg, base=BASE, **keys):
    edit = stg if isinstance(stg, dict) else {"sql": stg}
    before = base["stg"] if isinstance(base["stg"], dict) else {}
    report = judge(Request(tree(base | {"stg": before | edit}), tree(base), **keys), plane)
    assert MARKER not in json.dumps(to_json(report))
    return report


def said(findings):
    return [(each.model.removeprefix("marts."), each.rule) for each in findings]


def outcomes(rows):
    return {each.model.removeprefix("marts."): each.outcome for each in rows}


def counts(report):
    return {each.model.removeprefix("marts."): each for each in report.impact.before_after}


def test_a_reader_that_cannot_take_the_change_fails_the_gate(plane):
    dry_run = judged(plane, AS_TEXT).gates[2]
    assert (dry_run.state, said(dry_run.findings)) == ("failed", [("spend", "invalid-query")])
    assert "marts.stg → marts.spend" in dry_run.findings[0].message
    assert outcomes(dry_run.evidence.readers) == {"spend": "failed", "tiers": "not_run"}
    assert [each.model for each in dry_run.evidence.models] == ["marts.stg"]


def test_one_that_failed_before_is_a_note_and_unchecked(plane):
    report = judged(plane, f"{STG} where o.id > 0", BASE | {"bad": "select cast(note as integer) as n from marts.stg"})
    assert (report.verdict.exit_code, said(report.gates[2].notes)) == (0, [("bad", "failed-before")])
    assert [each.reason for each in report.unchecked] == ["reader_failed_before"]


def test_one_whose_other_input_the_plane_lacks_is_unchecked(plane):
    report = judged(
        plane, f"{STG} where o.id > 0", BASE | {"far": "select id from marts.stg join raw.absent using (id)"}
    )
    assert (report.verdict.exit_code, [(each.name, each.reason) for each in report.unchecked]) == (
        0,
        [("marts.far", "reader_not_run")],
    )


def test_it_stops_where_results_come_out_the_same(plane):
    report = judged(plane, STG.replace("o.amount", "case when o.id < 0 then 0 else o.amount end as amount"))
    assert outcomes(report.gates[2].evidence.readers) == {"spend": "unmoved", "tiers": "unmoved"}


def test_a_hidden_reader_is_run_and_counted_and_never_named(plane):
    grants = Grants(("raw.*", "marts.stg"))
    shown = cut_for(judged(plane, AS_TEXT, grants=grants), grants, is_author=True)
    assert (shown.gates[2].state, shown.gates[2].evidence.hidden_readers) == ("failed", 2)
    assert "spend" not in json.dumps(to_json(shown))


@pytest.mark.parametrize("engines", ["plane", "two"])
def test_counts_are_of_all_the_data_and_paired_by_key(request, engines):
    amount = "case when o.id = 7 then null when o.id < 5 then o.amount + 1 when o.id = 9 then 0 else o.amount end"
    found = counts(
        judged(request.getfixturevalue(engines), f"{STG.replace('o.amount', f'{amount} as amount')} where o.id <> 499")
    )
    stg, spend = found["stg"], found["spend"]
    assert (stg.whole, stg.key, stg.rows_before, stg.rows_after) == (True, ("id",), 500, 499)
    assert (stg.rows_added, stg.rows_removed, stg.rows_changed, stg.repeated_keys) == (0, 1, 7, 0)
    assert stg.columns == {"amount": ColumnMoves(7, up=5, down=1, to_null=1)}
    assert (spend.key, spend.columns) == (("customer",), {"total": ColumnMoves(8, up=5, down=3)})


def test_another_spelling_of_a_number_is_no_move(plane):
    stg = counts(
        judged(
            plane,
            STG.replace("o.id,", "cast(o.id as decimal(9,2)) as id,").replace("o.amount", "o.amount * 1.0 as amount"),
        )
    )["stg"]
    assert (stg.rows_added, stg.rows_removed, stg.rows_changed) == (0, 0, 0)


def test_one_repeated_row_in_all_the_data_fails_a_key(plane):
    report = judged(plane, FANNED_OUT)
    assert said(report.gates[2].findings) == [("stg", "test-failed")]
    assert "1 row of all the data. It held before" in report.gates[2].findings[0].message
    assert (counts(report)["stg"].repeated_keys, counts(report)["stg"].rows_added) == (1, 1)


def test_with_no_key_it_warns(plane):
    report = judged(plane, FANNED_OUT, BASE | {"stg": STG})
    assert (report.verdict.exit_code, said(report.gates[2].notes)) == (0, [("stg", "repeats-rows")])


def test_a_dropped_test_that_would_fail_cannot_be_missed(plane):
    report = judged(plane, {"sql": FANNED_OUT, "key": []})
    assert (report.verdict.submit.allowed, [each.reason for each in report.unchecked]) == (True, ["test_dropped"])
    assert "drops 1 test that would now fail" in report.gates[2].sentence


@pytest.mark.parametrize(
    ("before", "after", "exit_code", "rule"),
    [
        ({"severity": "warn"}, {"severity": "warn"}, 0, "test-warns"),
        ({}, {}, 0, "test-failed-before"),
        ({"severity": "warn"}, {}, 1, "test-failed"),
    ],
)
def test_a_test_that_did_not_hold_before_blocks_only_once_it_is_made_to(plane, before, after, exit_code, rule):
    test = {"accepted_values": {"column": "note", "values": ["a"]}}
    base = BASE | {"stg": {"sql": STG, "tests": [test | before]}}
    report = judged(plane, {"sql": f"{STG} where o.id > 0", "tests": [test | after]}, base)
    told = (*report.gates[2].findings, *report.gates[2].notes)
    assert (report.verdict.exit_code, said(told)) == (exit_code, [("stg", rule)])


def test_on_a_sample_a_test_fails_only_where_more_rows_could_not_mend_it(sampled):
    nulled = judged(sampled, STG.replace("o.id,", "nullif(o.id, o.id) as id,"))
    assert said(nulled.gates[2].findings) == [("stg", "test-failed")]
    base = BASE | {"stg": "select count(*) as n from raw.orders", "spend": "select 1 as a", "tiers": "select 1 as a"}
    report = judged(sampled, {"sql": base["stg"], "tests": [{"expression": "n = 500"}]}, base)
    assert (report.verdict.exit_code, said(report.gates[2].notes)) == (0, [("stg", "test-unsure")])
    lifted = judged(sampled, {"sql": base["stg"], "tests": [{"expression": "n = 500"}]}, base, whole=True)
    assert (lifted.gates[2].evidence.whole, lifted.unchecked) == (True, ())


def test_engines_that_agreed_on_a_reader_must_still(two):
    base = {"stg": "select id, cast(amount as double precision) as amount from raw.orders"}
    base |= {"half": "select amount / 2 as half from marts.stg", "never": "select id / 2 as a, amount from marts.stg"}
    differential = judged(two, "select id, amount + 1 as amount from raw.orders", base).gates[3]
    assert (differential.state, {each.model for each in differential.findings}) == ("failed", {"marts.half"})
    assert set(said(differential.notes)) == {("never", "failed-before")}


def cut_short(monkeypatch, word, fault, *, old):
    """The first query with this word, on one side of the change."""
    run, hit = Session.run, []

    def once(self, sql, search_path, inputs):
        if word in sql and not hit and old == any(getattr(each.key, "is_old", False) for each in inputs.values()):
            hit.append(sql)
            raise Failure(fault)
        return run(self, sql, search_path, inputs)

    monkeypatch.setattr(Session, "run", once)
    return hit


@pytest.mark.parametrize("word", ["marts.spend", "failing_rows"])
@pytest.mark.parametrize("fault", [ErrorClass.TIME_LIMIT, ErrorClass.ENGINE_LOST])
def test_a_reader_or_a_test_that_is_cut_short_is_no_pass(plane, monkeypatch, word, fault):
    hit = cut_short(monkeypatch, word, fault, old=False)
    assert (judged(plane, f"{STG} where o.id > 0").gates[2].state, len(hit)) == ("could_not_run", 1)


def test_old_sql_that_is_cut_short_excuses_no_failure(plane, monkeypatch):
    hit = cut_short(monkeypatch, "smallint", ErrorClass.TIME_LIMIT, old=True)
    base = {"stg": STG, "top": "select cast(max(amount) * 3000 as smallint) as x from marts.stg"}
    report = judged(plane, STG.replace("o.amount", "o.amount + 5 as amount"), base)
    assert (report.gates[2].state, len(hit)) == ("could_not_run", 1)


def test_each_side_of_a_result_is_loaded_once_however_many_read_it(plane, monkeypatch):
    load, loaded = tables.result_load, []
    monkeypatch.setattr(tables, "result_load", lambda relation, *rest: loaded.append(relation) or load(relation, *rest))
    readers = {f"r{n}": f"select sum(amount) + {n} as total from marts.stg" for n in range(5)}
    report = judged(plane, f"{STG} where o.id > 0", {"stg": STG} | readers)
    assert [counts(report)[name].only_after for name in readers] == [1] * 5
    assert loaded == [("marts", "stg")] * 2


def test_a_result_too_large_for_the_plane_leaves_the_sample_to_stand_in(tmp_path):
    with opened(tmp_path, {"duckdb": {}}, limits={"output_rows": 400}) as small:
        report = judged(small, f"{STG} where o.id > 0")
    assert (report.verdict.exit_code, [each.reason for each in report.unchecked]) == (0, ["whole_too_large"])
    assert not counts(report)["stg"].whole


def test_random_changes_get_the_verdict_of_a_full_build():
    with random_builds.planes() as planes:
        found = {each for seed in range(12) for each in random_builds.outcomes(seed, planes)}
    assert {outcome for mode, outcome in found if mode == "on"} == {"allowed", "refused"}
    assert not {outcome for _, outcome in found} & {"false alarm", "outside the reach"}


@pytest.mark.parametrize(("step", "changed"), [("1", 1), ("1e-6", 0)])
def test_a_change_in_a_floats_last_digits_still_reaches_the_tests_below(plane, step, changed):
    def models(number):
        events = {"sql": f"select id, 1704067200e0 + {number} * {step} as seconds from raw.orders", "key": ["id"]}
        return tree({"events": events, "below": {"sql": "select seconds from marts.events", "key": ["seconds"]}})

    report = judge(Request(models("greatest(id, 1)"), models("id")), plane)
    assert [each.rule for each in report.gates[2].findings] == ["test-failed"]
    assert report.impact.before_after[0].rows_changed == changed


def test_one_infinity_is_not_the_other(plane):
    def models(text):
        return tree(
            {"m": {"sql": f"select id, cast('{text}' as double precision) as x from raw.orders", "key": ["id"]}}
        )

    assert judge(Request(models("-Infinity"), models("Infinity")), plane).impact.before_after[0].rows_changed == 500
