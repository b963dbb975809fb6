"""Every file of a change is judged, harmless, or listed as unchecked."""

from dataclasses import replace

import pytest

from gates.grants import Grants
from gates.judging.chain import conclude
from gates.judging.static_checks import run_static_checks
from gates.plane.job import PlaneOutcome
from gates.project.proposal import Request
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.unchecked import Unchecked
from gates.report.visibility import cut_for
from tests.support.projects import shop_tree

MODELS = {"a": "select id, amount from raw.orders", "b": "select sum(amount) as total from marts.a"}
ORPHAN = {"views/orphan.sql": "select nope from raw.orders"}
DOUBLED = MODELS | {"a": "select id, amount * 2 as amount from raw.orders"}


def examined(head, base=None, **keys):
    report, _, faults = run_static_checks(Request(head, base or shop_tree(MODELS), **keys), gates=True)
    assert faults == ()
    return report


def listed(report):
    return [(each.file, each.reason) for each in report.unchecked]


def policy(on_unchecked):
    return {"policy.yml": {"version": 1, "defaults": {"on_unchecked": on_unchecked}}}


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("views/orphan.sql", "unnamed_sql"),
        ("migrations/002.SQL", "unnamed_sql"),
        ("pipelines/p/forgotten.sql", "unnamed_sql"),
        ("functions/mask.sql.j2", "unnamed_sql"),
        ("pipelines/p/pipline.yml", "unknown_file"),
        ("deploy.yml", "unknown_file"),
    ],
)
def test_a_file_that_nothing_reads_is_listed_and_warns(path, reason):
    report = examined(shop_tree(MODELS, {path: "drop table raw.orders"}))
    assert listed(report) == [(path, reason)]
    assert (report.policy.decision, report.verdict.exit_code, report.verdict.submit.allowed) == ("warn", 2, True)
    assert "went unchecked" in report.verdict.submit.sentence
    assert "no SQL" not in report.verdict.submit.sentence


def test_files_that_are_not_loaded_and_submodules_count_too():
    others = {
        "job.py": "1",
        "vendor/": "1",
        "../db/1.sql": "1",
        "requirements.txt": "1",
        "guide.md": "1",
        "same.sh": "1",
    }
    head = replace(shop_tree(MODELS), others=dict.fromkeys(others, "2") | {"same.sh": "1"})
    assert listed(examined(head, replace(shop_tree(MODELS), others=others))) == [
        ("../db/1.sql", "unnamed_sql"),
        ("job.py", "unknown_file"),
        ("requirements.txt", "unknown_file"),
        ("vendor", "submodule"),
    ]


def test_a_file_that_goes_is_listed_unless_it_was_a_models():
    base = shop_tree(MODELS, {"migrations/1.sql": "select 1"})
    assert listed(examined(shop_tree({"a": MODELS["a"]}), base)) == [("migrations/1.sql", "removed_file")]


def test_sql_that_loses_its_entry_while_it_is_edited_is_listed():
    head = shop_tree({"a": MODELS["a"]}, {"pipelines/p/b.sql": "select nope"})
    assert listed(examined(head)) == [("pipelines/p/b.sql", "unnamed_sql")]


def test_prose_and_comments_are_harmless():
    base = shop_tree(MODELS, {"deploy.yml": "a: [1]"})
    head = shop_tree(MODELS, {"README.md": "Words.", "deploy.yml": "# Why.\na:\n  - 1\n", "plane.yml": "engines: {}"})
    report = examined(head, base)
    assert (report.unchecked, report.policy.decision) == ((), "allow")
    assert report.verdict.submit.sentence == "This change has no SQL, so no gates apply."


@pytest.mark.parametrize(("setting", "allowed"), [("allow", True), ("warn", True), ("block", False)])
def test_the_targets_policy_rules_on_it(setting, allowed):
    report = examined(shop_tree(MODELS, ORPHAN | policy("allow")), shop_tree(MODELS, policy(setting)))
    assert (report.policy.decision, report.verdict.submit.allowed) == (setting, allowed)
    assert "went unchecked" in report.verdict.submit.sentence
    assert all(hit.how_to_clear for hit in report.policy.hits)


@pytest.mark.parametrize("pattern", ["views/orphan.sql", "views", "./views/", "*.sql", "views/**"])
def test_the_targets_patterns_silence_it(pattern):
    report = examined(shop_tree(MODELS, ORPHAN, ignore=[pattern]), shop_tree(MODELS, ignore=[pattern]))
    assert (report.unchecked, report.ignored, report.policy.decision) == ((), 1, "allow")
    assert "no SQL" not in report.verdict.submit.sentence


def test_a_change_cannot_silence_itself():
    assert listed(examined(shop_tree(MODELS, ORPHAN, ignore=["*"]))) == [("views/orphan.sql", "unnamed_sql")]


def test_an_edit_of_the_patterns_alone_judges_no_model():
    assert examined(shop_tree(MODELS, ignore=["scripts"])).items == ()
    assert len(examined(shop_tree(MODELS, ignore=["scripts"], dialect="duckdb")).items) == 2


def test_a_proof_is_claimed_only_for_what_was_checked():
    reordered = MODELS | {"a": "select o.id, o.amount from raw.orders as o"}
    assert examined(shop_tree(reordered)).impact.sentence.startswith("Every edit is proven")
    assert examined(shop_tree(reordered, ORPHAN)).impact.sentence.startswith("Every edit that was checked is")


def test_with_no_base_sql_that_nothing_names_is_listed():
    report, _, _ = run_static_checks(Request(shop_tree(MODELS, ORPHAN | {"deploy.yml": "a: 1"})), gates=True)
    assert listed(report) == [("views/orphan.sql", "unnamed_sql")]


def test_what_the_plane_could_not_check_is_ruled_on_and_cut_for_each_viewer():
    report = examined(shop_tree(DOUBLED, policy("block")), shop_tree(MODELS, policy("block")))
    alone = GateResult(Gate.DIFFERENTIAL, State.NOT_RUN, "", Reason.ONE_ENGINE)
    outcome = PlaneOutcome(GateResult(Gate.DRY_RUN, State.PASSED, ""), alone)
    assert conclude(report, [outcome]).verdict.exit_code == 0
    doubt = Unchecked("pipelines/p/a.sql", "marts.a", "some_reason", "Something.")
    concluded = conclude(report, [replace(outcome, unchecked=(doubt,))])
    assert (concluded.policy.decision, concluded.verdict.exit_code) == ("block", 1)
    assert cut_for(concluded, Grants(("*",))).unchecked == (doubt,)
    shown = cut_for(concluded, Grants(("marts.*",)))
    assert (shown.unchecked, shown.hidden_unchecked) == ((), 1)


BROKEN_VIEW = {"views/v.yml": "nmae: marts.v\nsql: v.sql", "views/v.sql": "select amount from marts.a"}


def test_a_manifest_that_is_broken_on_the_target_is_unresolved_reach_and_no_block():
    report = examined(shop_tree(DOUBLED, BROKEN_VIEW), shop_tree(MODELS, BROKEN_VIEW))
    assert [each.state for each in report.gates[:2]] == ["passed", "passed"]
    assert [each.name for each in report.impact.unresolved] == ["views/v.yml"]
    assert all(change.reach_unknown for change in report.impact.changes)


def test_a_reader_of_what_it_declares_is_pointed_to_it():
    head = shop_tree(MODELS | {"c": "select amount from marts.v"}, BROKEN_VIEW)
    catalog = examined(head, shop_tree(MODELS, BROKEN_VIEW)).gates[1]
    assert (catalog.state, {each.file for each in catalog.notes}) == ("failed", {"views/v.yml"})


def test_the_sql_of_a_broken_manifest_cannot_be_edited_unjudged():
    head = shop_tree(MODELS, BROKEN_VIEW | {"views/v.sql": "select nope"})
    assert examined(head, shop_tree(MODELS, BROKEN_VIEW)).gates[0].reason == "unreadable"


@pytest.mark.parametrize("file", ["redline.yml", "policy.yml"])
def test_broken_settings_and_policies_still_block(file):
    broken = {file: "verison: 1"}
    report = examined(shop_tree(DOUBLED, broken), shop_tree(MODELS, broken))
    assert report.policy.decision in (None, "block")
    assert not report.verdict.submit.allowed


def test_a_change_that_removes_a_model_is_not_said_to_have_no_sql():
    assert examined(shop_tree({"a": MODELS["a"]})).verdict.submit.sentence == "No gate had anything to judge."
