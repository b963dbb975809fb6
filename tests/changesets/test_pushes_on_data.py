"""Direct pushes that make a reader or a test fail on data, on a real DuckDB plane."""

import pytest
import yaml

from changesets.access.actor import OPERATOR
from changesets.actions import applying, destinations, environments, proposing
from changesets.models import Notice, Resource
from changesets.queries import resources
from tests.support.projects import as_bytes, plane_file, shop_files
from tests.support.site import view

ROWS = "select id, cast(id as text) as code from raw.orders"
WORDS = "select id, status as code from raw.orders"
REPEATED = "select cast(customer_id as bigint) as id, cast(id as text) as code from raw.orders"
NUMBER = view("number", "select id, cast(code as integer) as n from marts.base")
ORPHANS = {"relationships": {"column": "order_id", "to": "marts.base", "field": "id"}}


@pytest.fixture
def site(site):
    site.use_plane("duckdb")
    destinations.add_destination(site.admin, "prod", "admins", "email", "a@example.com", ["new_warning"])
    return site


def warned(site):
    return {resource.name: resource.outcome for resource in resources.warnings(site.admin)}


def told():
    return [notice.facts["resource"] for notice in Notice.objects.all()]


def dry_run(site, name):
    return resources.resource(site.admin, "prod", name).report.gates[2]


def reviewed_with_no_plane(site, files):
    """How something that fails on the data comes to be on the branch with no warning."""
    environments.update_environment(OPERATOR, "prod", plane_file="")
    applying.apply(site.reviewer, site.approved(files=files))
    site.work()
    site.use_plane("duckdb")


def test_a_test_downstream_warns_on_its_model_until_it_is_mended_and_blocks_nothing(site):
    site.push(view("base", ROWS) | view("keyed", "select id from marts.base", tests=[{"unique": "id"}]))
    commit = site.push(view("base", REPEATED))
    assert (warned(site), told()) == ({"marts.keyed": "failed"}, ["marts.keyed"])
    (finding,) = dry_run(site, "marts.keyed").findings
    assert (finding.rule, finding.model) == ("test-failed", "marts.keyed")
    assert dry_run(site, "marts.keyed").evidence.whole
    assert proposing.submit(site.author, site.propose()).state == "submitted"

    # It failed before this next push, and is still the first one's doing.
    site.push(view("base", f"{REPEATED} where id > 0"))
    assert [(each.name, each.pushed_in) for each in resources.warnings(site.admin)] == [("marts.keyed", commit)]
    assert told() == ["marts.keyed"]
    site.push(view("base", ROWS))
    assert warned(site) == {}


def test_a_second_push_of_the_model_itself_does_not_clear_its_warning(site):
    site.push(view("base", ROWS, key=["id"]))
    for sql in (REPEATED, f"{REPEATED} where id > 0"):
        site.push(view("base", sql, key=["id"]))
        assert warned(site) == {"marts.base": "failed"}


def test_a_push_of_a_test_alone_is_judged(site):
    applying.apply(site.reviewer, site.approved(files=view("base", REPEATED)))
    site.work()
    site.push(view("base", REPEATED, tests=[{"unique": "id"}]))
    assert warned(site) == {"marts.base": "failed"}
    site.push(view("base", REPEATED))
    assert warned(site) == {}


def test_a_test_that_reads_the_pushed_model_warns_on_what_it_tests(site):
    catalog = yaml.safe_load(shop_files()["catalog/raw.yml"])
    next(each for each in catalog["tables"] if each["name"] == "raw.customers")["tests"] = [
        {"relationships": {"column": "id", "to": "marts.base", "field": "id"}}
    ]
    child = view("child", "select id as order_id from raw.orders", tests=[ORPHANS])
    site.push(view("base", ROWS) | child | {"catalog/raw.yml": catalog})
    assert (warned(site), Resource.objects.get(name="raw.customers").outcome) == ({}, "")
    site.push(view("base", f"{ROWS} where id > 5"))
    assert warned(site) == {"marts.child": "failed", "raw.customers": "failed"}
    assert [each.model for each in dry_run(site, "raw.customers").findings] == ["raw.customers"]
    site.push({"catalog/raw.yml": shop_files()["catalog/raw.yml"]})
    assert warned(site) == {"marts.child": "failed"}


def test_a_reader_is_not_run_on_what_the_plane_holds_of_the_pushed_model(site):
    (site.folder / "marts").mkdir()
    (site.folder / "marts" / "base.csv").write_text("id,code\n1,1\n")
    plane = plane_file("duckdb")
    plane["sources"]["marts"] = {"files": str(site.folder / "marts")}
    (site.folder / "plane.yml").write_bytes(as_bytes(plane))
    site.push(view("base", ROWS) | NUMBER)
    site.push(view("base", WORDS))
    assert warned(site) == {"marts.number": "failed"}
    assert [each.rule for each in dry_run(site, "marts.number").findings] == ["conversion-error"]


def test_a_reader_that_failed_before_the_push_raises_no_warning(site):
    reviewed_with_no_plane(site, view("base", WORDS) | NUMBER | view("last", "select n from marts.number"))
    site.push(view("base", f"{WORDS} where id > 1"))
    assert (warned(site), told()) == ({}, [])


def test_a_test_that_failed_before_is_a_note_and_hides_no_other(site):
    tests = {"tests": [{"unique": "id"}, {"not_null": "code"}]}
    reviewed_with_no_plane(site, view("base", REPEATED, **tests))
    site.push(view("base", f"{REPEATED} where id > 1", **tests))
    assert (warned(site), Resource.objects.get(name="marts.base").outcome) == ({}, "unchecked")
    assert [each.rule for each in dry_run(site, "marts.base").notes] == ["test-failed-before"]
    site.push(view("base", REPEATED.replace("cast(id as text)", "cast(nullif(id, 1) as text)"), **tests))
    assert warned(site) == {"marts.base": "failed"}
    result = dry_run(site, "marts.base")
    assert (len(result.findings), "not_null" in result.findings[0].construct, len(result.notes)) == (1, True, 1)
