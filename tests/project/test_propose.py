import pytest

from gates.project.proposal import Request
from gates.project.propose import read_proposal
from tests.support.projects import shop_tree

MODELS = {"a": "select id from raw.orders", "b": "select id from marts.a"}
DEV = {
    "pipelines/p/overlays/dev.yml": {"assets": [{"name": "marts.a", "sql": "dev.sql"}]},
    "pipelines/p/dev.sql": "select 1 as id",
}
BASE = shop_tree(MODELS)


def propose(head, base=BASE, **more):
    return read_proposal(Request(head, base, **more))


def actions(proposal):
    return {item.name: item.action for item in proposal.items}


def test_items_are_what_was_added_changed_and_removed():
    proposal = propose(shop_tree({"a": "select 2 as id", "c": "select 3 as id"}))
    assert actions(proposal) == {"marts.a": "changed", "marts.c": "added", "marts.b": "removed"}
    assert proposal.judged == ("marts.a", "marts.c")


def test_a_declaration_alone_makes_an_item_with_the_owners_of_both_sides():
    base, head = (shop_tree({"a": {"sql": MODELS["a"], "meta": {"owner": owner}}}) for owner in ("finance", "growth"))
    (item,) = propose(head, base).items
    assert item.owners == ("finance", "growth")


def test_edited_settings_judge_every_model_under_both():
    proposal = propose(shop_tree(MODELS, dialect="duckdb"))
    assert proposal.judged == ("marts.a", "marts.b")
    assert [settings.dialect for settings in proposal.settings] == ["portable", "duckdb"]


def test_a_broken_target_is_judged_by_the_mended_file():
    proposal = propose(shop_tree(MODELS, dialect="duckdb"), shop_tree(MODELS, {"redline.yml": "versoin: 1"}))
    assert [settings.dialect for settings in proposal.settings] == ["duckdb"]
    assert proposal.unreadable == ()


def test_a_broken_manifest_is_unreadable_and_removes_nothing():
    proposal = propose(shop_tree(MODELS, {"pipelines/p/pipeline.yml": "assets: ["}))
    assert (len(proposal.unreadable), proposal.items) == (1, ())


def test_deleting_the_sql_file_is_unreadable():
    (finding,) = propose(shop_tree(MODELS, {"pipelines/p/a.sql": None})).unreadable
    assert finding.model == "marts.a"


def test_the_overlay_in_force_makes_an_item_coming_and_going():
    assert propose(shop_tree(MODELS, DEV), environment="dev").judged == ("marts.a",)
    assert propose(BASE, shop_tree(MODELS, DEV), environment="dev").judged == ("marts.a",)


@pytest.mark.parametrize(
    ("elsewhere", "words"),
    [(None, "--env dev"), ({}, "Register the environment dev first"), ({"dev": BASE}, "Propose it to dev first")],
)
def test_another_environments_overlay_is_unreadable(elsewhere, words):
    unreadable = propose(shop_tree(MODELS, DEV), elsewhere=elsewhere).unreadable
    assert [finding.file for finding in unreadable] == list(DEV)
    assert words in unreadable[0].instead


def test_so_is_an_edit_of_its_sql_alone():
    head = shop_tree(MODELS, DEV | {"pipelines/p/dev.sql": "select 2 as id"})
    assert [finding.file for finding in propose(head, shop_tree(MODELS, DEV)).unreadable] == ["pipelines/p/dev.sql"]


def test_it_may_come_along_once_its_own_branch_has_it_and_may_be_deleted():
    with_dev = shop_tree(MODELS, DEV)
    assert propose(with_dev, elsewhere={"dev": with_dev}).unreadable == ()
    assert propose(BASE, with_dev).unreadable == ()


def test_a_dbt_project_says_what_is_wanting():
    tree = shop_tree(dbt={})
    messages = [finding.message for finding in propose(tree, tree).unreadable]
    assert ["this revision" in messages[0], "target branch" in messages[1]] == [True, True]
    assert "not up to date" in propose(tree, tree, up_to_date=False).unreadable[0].message
    assert propose(shop_tree(), tree).unreadable != ()
