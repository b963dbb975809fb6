"""Direct pushes that leave a model's own SQL alone, and break it all the same."""

import pytest

from changesets.actions import applying, destinations, environments, proposing, tokens, uploads
from changesets.models import Notice, Resource
from changesets.queries import resources
from gates.models import Run
from tests.support.dbt import DbtProject
from tests.support.projects import shop_files
from tests.support.site import BROKEN, CLEAN, refusal, view

SEMANTIC = {"name": "sales", "table": "marts.base", "dimensions": {"how": "status"}, "measures": {"n": "count(*)"}}
CATALOG = shop_files()["catalog/raw.yml"].decode()
CHAIN = view("base") | view("middle", "select * from marts.base") | view("last", "select status from marts.middle")


def warned(site):
    return {resource.name: resource.outcome for resource in resources.warnings(site.admin)}


@pytest.fixture
def reviewed(site):
    """The change set that brought three views in a row, and a semantic model on the first."""
    change = site.approved(files=CHAIN | {"semantic/sales.yml": SEMANTIC})
    applying.apply(site.reviewer, change)
    site.work()
    assert not resources.warnings(site.admin, state="all")
    return change


@pytest.mark.parametrize(
    ("pushed", "broken"),
    [
        ({"views/base.sql": "select id from raw.orders"}, {"marts.last", "sales"}),
        (dict.fromkeys(view("base")), {"marts.middle", "sales"}),
        ({"views/base.yml": {"name": "marts.renamed", "sql": "base.sql"}}, {"marts.middle", "sales"}),
        ({"catalog/raw.yml": CATALOG.replace("status:", "state:")}, {"marts.base"}),
        ({"catalog/raw.yml": None}, {"marts.base"}),
        (view("last", CHAIN["views/last.sql"], columns={"status": "text", "more": "text"}), {"marts.last"}),
        ({"semantic/sales.yml": SEMANTIC | {"dimensions": {"how": "nope"}}}, {"sales"}),
    ],
    ids=["column", "input", "name", "source_column", "source", "declared_columns", "semantic_model"],
)
def test_what_a_push_breaks_is_a_warning_until_it_is_mended(site, reviewed, pushed, broken):
    commit = site.push(pushed)
    assert warned(site) == dict.fromkeys(broken, "failed")
    assert {(each.pushed_in, each.blocks) for each in resources.warnings(site.admin)} == {(commit, False)}

    site.push(shop_files() | CHAIN | {"semantic/sales.yml": SEMANTIC})
    assert warned(site) == {}
    last = Resource.objects.get(name="marts.last")
    assert (last.change_set_id, last.outcome) == (reviewed, "")


def test_a_reader_that_fails_only_on_data_is_a_warning(site):
    site.use_plane("duckdb")
    number = view("number", "select cast(status as integer) as n from marts.base")
    site.push(view("base", "select cast(id as text) as status from raw.orders") | number)
    assert warned(site) == {}
    site.push(view("base"))
    assert warned(site) == {"marts.number": "failed"}


def test_settings_that_a_model_no_longer_fits_are_a_warning(site):
    site.push({"redline.yml": "version: 1\nsearch_path: [raw]\n"} | view("a", "select id from orders"))
    assert warned(site) == {}
    site.push({"redline.yml": "version: ["})
    assert warned(site) == {"redline.yml": "unreadable"}
    site.push({"redline.yml": "version: 1\n"})
    assert warned(site) == {"marts.a": "failed"}


def test_neither_an_applied_change_nor_a_harmless_push_has_readers_judged(site, reviewed):
    applying.apply(site.reviewer, site.approved("next", view("base", f"{CLEAN} where id > 1")))
    site.work()
    site.push({"README.md": "Words."} | view("middle", CHAIN["views/middle.sql"], description="Words."))
    assert not Run.objects.filter(priority=Run.Priority.ADVICE).exists()


def test_a_push_right_after_an_apply_is_not_taken_for_part_of_it(site):
    applying.apply(site.reviewer, site.approved(files=view("a")))
    site.push(view("a", columns={"other": "text"}))
    assert warned(site) == {"marts.a": "failed"}


def test_a_broken_manifest_is_one_warning_and_hides_no_later_push(site, reviewed):
    site.push({"views/middle.yml": "name: ["})
    assert warned(site) == {"views/middle.yml": "unreadable"}
    site.push(dict.fromkeys(view("base")))
    assert warned(site) == {"views/middle.yml": "unreadable", "sales": "failed"}
    assert not Resource.objects.filter(name="marts.base").exists()
    site.push({"views/middle.yml": CHAIN["views/middle.yml"]})
    assert warned(site) == {"marts.middle": "failed", "sales": "failed"}


@pytest.mark.parametrize("file", ["views/last.yml", "semantic/sales.yml", "catalog/more.yml", "exposures.yml"])
def test_any_other_broken_file_holds_up_no_change_set_and_is_unresolved_reach(site, reviewed, file):
    site.push({file: "nmae: mistyped"})
    assert [(each.name, each.blocks) for each in resources.warnings(site.admin)] == [(file, False)]
    assert site.states(site.propose("bad", view("bad", BROKEN)))[1] == "failed"

    change = site.approved("next", view("base", f"{CLEAN} where id > 1"))
    assert site.report(change, site.admin).impact.unresolved
    applying.apply(site.reviewer, change)
    site.work()
    assert Resource.objects.get(name="marts.base").change_set_id == change


@pytest.mark.parametrize(
    ("file", "broken", "mended"),
    [
        ("policy.yml", "version: 1\nrules: [{id: a}]\n", "version: 1\nrules: []\n"),
        ("redline.yml", "version: 1\ndialekt: duckdb\n", "version: 1\n"),
    ],
)
def test_a_broken_policy_or_redline_yml_blocks_and_its_warning_says_so(site, file, broken, mended):
    destinations.add_destination(site.admin, "prod", "admins", "email", "", ["new_warning"])
    change = site.propose()
    site.push({file: broken})
    assert [(each.name, each.blocks) for each in resources.warnings(site.admin)] == [(file, True)]
    assert Notice.objects.get().text.endswith(Resource.BLOCKS)
    assert refusal(proposing.submit, site.author, change)

    applying.apply(site.reviewer, site.approved("mend", {file: mended}))
    assert proposing.submit(site.author, change).state == "submitted"
    assert warned(site) == {}


def test_a_dbt_push_warns_of_its_policy_at_once_and_of_its_readers_with_the_artifacts(site):
    environments.add_grant(site.admin, "prod", "analysts", "*")
    ci = tokens.authenticate_token(site.token("agent", ["upload"]))

    def upload(project):
        uploads.upload_artifacts(ci, "prod", "main", project.artifacts().manifest, project.artifacts().catalog)
        site.work()

    site.push(dict.fromkeys(shop_files()) | DbtProject().files)
    upload(DbtProject())
    narrower = DbtProject({"stg_orders": "select id as order_id, status from {{ source('raw', 'orders') }}"})
    site.push(narrower.files | {"policy.yml": "rules: ["})
    assert warned(site) == {"policy.yml": "unreadable"}
    upload(narrower)
    assert warned(site) == {"policy.yml": "unreadable", "revenue": "failed"}


def test_a_dbt_push_that_takes_a_column_from_a_semantic_model_is_a_warning(site):
    ci = tokens.authenticate_token(site.token("agent", ["upload"]))
    site.push(dict.fromkeys(shop_files()) | DbtProject().files)
    for column, expected in (("total", {}), ("renamed", {"revenue": "failed"})):
        project = DbtProject({"revenue": f"select sum(amount) as {column} from {{{{ ref('paid') }}}}"})
        semantic = {"name": "sales", "package_name": "shop", "original_file_path": "models/sales.yml"}
        semantic |= {"depends_on": {"nodes": ["model.shop.revenue"]}, "measures": [{"name": "total"}]}
        project.manifest["semantic_models"] = {"semantic_model.shop.sales": semantic}
        site.push(project.files)
        uploads.upload_artifacts(ci, "prod", "main", project.artifacts().manifest, project.artifacts().catalog)
        site.work()
        assert warned(site) == expected
