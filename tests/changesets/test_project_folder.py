"""A project that is not at the top of its repository."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from changesets.access.actor import OPERATOR
from changesets.actions import applying, editing, environments, proposing, reviewing, sync, tokens, uploads
from changesets.errors import Invalid
from changesets.models import Environment, Resource
from changesets.queries import files, resources
from gates.models import Run
from gates.report import verdict
from tests.support.dbt import DbtProject
from tests.support.git import Host
from tests.support.projects import shop_files
from tests.support.site import BROKEN, CLEAN, below, refusal, view

DROP = "drop table raw.orders"
SETTINGS = {"redline.yml": "version: 1\n"}
UNREADABLE = verdict.UNREADABLE.format(gate="Dialect")


def moved(project, old, new):
    return dict.fromkeys(below(old, project)) | below(new, project)


def said(report):
    return " ".join(f"{each.message} {each.instead}" for each in report.gates[0].findings)


def as_stored_before_folders(site, pushed):
    """The branch as the earlier release left it: fetched and scanned, with nothing found."""
    site.host.push("main", pushed)
    sync.sync_now(site.author)
    Environment.objects.update(folder="", scanned_tip=site.host.head())
    migration = import_module("changesets.migrations.0002_project_folder_and_readers")
    migration.read_branches_again(apps, SimpleNamespace(connection=connection))


@pytest.fixture
def nested(site):
    site.push(moved(shop_files(), ".", "data/shop"))
    assert site.environment.folder == "data/shop"
    return site


@pytest.mark.parametrize(
    ("marks", "given", "found"),
    [
        (["a/b/redline.yaml"], "", "a/b"),
        (
            ["a/redline.yml", ".github/workflows/redline.yml", "a/views/redline.yml", "dbt_packages/redline.yml"],
            "",
            "a",
        ),
        (["redline.yml", "b/redline.yml"], "./b/", "b"),
        (["redline.yml", "b/redline.yml"], ".", "."),
    ],
)
def test_the_project_is_found_or_named(site, tmp_path, marks, given, found):
    host = Host(tmp_path / "other", dict.fromkeys(marks, "version: 1\n"))
    assert environments.add_environment(OPERATOR, "other", str(host.path), folder=given).folder == found


@pytest.mark.parametrize(
    ("marks", "given", "cause"),
    [
        ([".github/workflows/redline.yml"], "", "has no redline.yml"),
        (["redline.yml", "b/redline.yml"], "", "in the top folder (.) and b. Name the project's folder"),
        (["a/redline.yml"], "b", "no redline.yml in b. The branch has one in a."),
        (["redline.yml"], "..", "no redline.yml in ..."),
    ],
)
def test_with_no_project_or_several_the_environment_is_refused(site, tmp_path, marks, given, cause):
    host = Host(tmp_path / "other", dict.fromkeys(marks, "version: 1\n"))
    assert cause in refusal(environments.add_environment, OPERATOR, "x", str(host.path), folder=given, kind=Invalid)
    assert Environment.objects.count() == 1


def test_a_change_is_judged_and_its_findings_name_files_as_its_diff_does(nested):
    change = nested.propose(files=below("data/shop", view("bad", DROP)))
    report = nested.report(change)
    assert refusal(proposing.submit, nested.author, change) == verdict.FAILED.format(gate="Dialect")
    assert {report.gates[0].findings[0].file, report.items[0].file} == {"data/shop/views/bad.sql"}
    assert "data/shop/views/bad.sql" in [each.path for each in files.files(nested.author, change)]

    editing.edit_file(nested.author, change, "data/shop/views/bad.sql", CLEAN, nested.host.head("change"))
    reviewing.approve(nested.reviewer, proposing.submit(nested.author, change).pk)
    applying.apply(nested.reviewer, change)
    nested.work()
    shown = resources.resource(nested.author, "prod", "marts.bad")
    assert (shown.resource.change_set_id, shown.resource.file, shown.text) == (change, "data/shop/views/bad.sql", CLEAN)


def test_only_the_projects_own_files_can_be_edited(nested):
    outside = {"migrations/1.sql": DROP, "views/x.yml": "a: 1", "policy.yml": "a: 1", "data/shop/.ci/run.yml": "a: 1"}
    change = nested.propose(files=below("data/shop", view("a")) | outside)
    editable = [each.path for each in files.files(nested.author, change) if each.is_editable]
    assert editable == ["data/shop/views/a.sql", "data/shop/views/a.yml"]
    for path in outside:
        assert "project's" in refusal(editing.edit_file, nested.author, change, path, "b", nested.host.head("change"))


def test_a_direct_push_is_judged(nested):
    nested.push(below("data/shop", view("bad", BROKEN) | {"views/odd.yml": "name: ["}))
    shown = [resources.resource(nested.admin, "prod", each.name) for each in resources.warnings(nested.admin)]
    places = {finding.file for each in shown for gate in each.report.gates for finding in gate.findings}
    assert places == {each.resource.file for each in shown} == {"data/shop/views/bad.sql", "data/shop/views/odd.yml"}


def test_a_change_that_moves_the_project_is_judged_and_then_followed(site):
    site.push(view("a") | {"README.md": "Words."})
    project = shop_files() | view("a")
    change = site.propose(files=moved(project, ".", "sql") | {"sql/views/a.sql": DROP})
    assert site.states(change)[0] == "failed"

    applying.apply(site.reviewer, site.approved("whole", moved(project, ".", "sql")))
    assert site.environment.folder == "sql"
    assert site.states(site.propose("next", below("sql", view("b", BROKEN))))[1] == "failed"


def test_a_second_project_takes_nothing_from_the_first(nested):
    applying.apply(nested.reviewer, nested.approved(files=SETTINGS))
    assert nested.states(nested.propose("next", below("data/shop", view("b", DROP))))[0] == "failed"
    gone = nested.propose("gone", {"data/shop/redline.yml": None})
    assert refusal(proposing.submit, nested.author, gone) == UNREADABLE
    nested.push({"data/shop/redline.yml": None})
    assert nested.environment.folder == "data/shop"


@pytest.mark.parametrize("more", [{}, below("a", SETTINGS) | below("b", SETTINGS)])
def test_a_change_that_takes_redline_yml_away_is_refused(site, more):
    change = site.propose(files={"redline.yml": None} | more)
    assert refusal(proposing.submit, site.author, change) == UNREADABLE
    assert "Keep the file" in said(site.report(change))


def test_a_push_that_deletes_redline_yml_blocks_all_but_the_change_that_brings_it_back(nested):
    change = nested.approved(files=below("data/shop", view("a")))
    nested.push({"data/shop/redline.yml": None})
    assert [(each.name, each.blocks) for each in resources.warnings(nested.admin)] == [("data/shop/redline.yml", True)]
    assert refusal(applying.apply, nested.reviewer, change) == UNREADABLE
    assert "no redline.yml in data/shop. Add the file" in said(nested.report(change))

    applying.apply(nested.reviewer, nested.approved("back", below("data/shop", SETTINGS)))
    assert applying.apply(nested.reviewer, change).state == "applied"
    assert not resources.warnings(nested.admin)


def test_an_earlier_environment_finds_its_project_and_its_results_go_stale(site):
    as_stored_before_folders(site, moved(shop_files(), ".", "sql") | below("sql", view("old", BROKEN)))
    site.work()
    assert [each.name for each in resources.warnings(site.admin)] == ["marts.old"]

    change = site.propose(files=below("sql", view("bad", DROP)))
    assert (site.environment.folder, site.states(change)[0]) == ("sql", "failed")
    earlier = site.run(change)
    Run.objects.filter(pk=earlier.pk).update(inputs={k: v for k, v in earlier.inputs.items() if "folder" not in k})
    assert not site.report(change).verdict.settled


def test_an_earlier_environment_keeps_the_project_at_the_top(site):
    as_stored_before_folders(site, below("example", SETTINGS))
    assert site.states(site.propose(files=view("bad", DROP)))[0] == "failed"
    assert site.environment.folder == "."


def test_an_earlier_environment_with_several_projects_waits_for_an_admin(site):
    as_stored_before_folders(site, moved(shop_files(), ".", "a") | below("b", shop_files()))
    change = site.propose(files=below("b", view("bad", DROP)) | SETTINGS)
    assert refusal(proposing.submit, site.author, change) == UNREADABLE
    assert "rl admin env set prod --folder" in said(site.report(change))
    assert Resource.objects.get(blocks=True)

    environments.update_environment(OPERATOR, "prod", folder="b")
    site.work()
    assert (site.states(change)[0], resources.warning_count(site.admin)) == ("failed", 0)


def test_another_folder_voids_approvals_and_takes_an_admin_of_the_server(site):
    site.push(below("b", shop_files()))
    change = site.approved()
    assert refusal(environments.update_environment, site.account("steward", "admin"), "prod", folder="b")
    environments.update_environment(site.admin, "prod", folder="./")
    assert site.state(change) == "approved"
    environments.update_environment(site.admin, "prod", folder="b")
    assert site.state(change) == "draft"


def test_dbts_artifacts_are_held_against_the_folder(site):
    old, new = DbtProject(), DbtProject({"revenue": "select sum(nope) as total from {{ ref('paid') }}"})
    site.push(dict.fromkeys(shop_files()) | below("transform", old.files))
    environments.add_grant(site.admin, "prod", "analysts", "*")
    change, ci = site.propose(files=below("transform", new.files)), site.token("agent", ["upload"])
    for branch, artifacts in (("main", old.artifacts()), ("change", new.artifacts())):
        uploads.upload_artifacts(tokens.authenticate_token(ci), "prod", branch, artifacts.manifest, artifacts.catalog)
    site.work()
    assert [each.file for each in site.report(change).gates[1].findings] == ["transform/models/revenue.sql"]
