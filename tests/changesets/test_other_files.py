"""Changed files that no project is made of reach the gates all the same."""

import pytest

from changesets.actions import applying, proposing
from changesets.repository import Repository
from changesets.repository.sides import sides
from gates.project.tree import read_folder
from gates.report import verdict
from tests.support.git import Host, git
from tests.support.projects import shop_files
from tests.support.site import below, refusal, view

FILES = {"redline.yml": "version: 1\n", "views/a.sql": "select 1", "load.py": "pass", "same.py": "# The same."}


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path, below("sql", FILES) | {"migrations/1.sql": "drop table a", "app.py": "# The app."})


def between(host, old, folders=("sql", "sql")):
    repository = Repository(host.path)
    return sides(repository, *(repository.commits([each])[each].tree for each in (old, host.head())), *folders)


def test_each_side_lists_the_unloaded_files_that_differ_from_the_projects_folder(host):
    old = host.push_submodule("main", "sql/shared", "1" * 40)
    ignoring = '[submodule "shared"]\npath = sql/shared\nignore = all\n'
    host.push("main", {"migrations/1.sql": "drop table b", "sql/load.py": None, ".gitmodules": ignoring})
    host.push_submodule("main", "sql/shared", "2" * 40)
    base, head = between(host, old)
    assert base.files == head.files
    assert (set(base.others), base.others["shared/"]) == ({"../migrations/1.sql", "load.py", "shared/"}, "1" * 40)
    assert head.others == {
        "../.gitmodules": git(host.path, "rev-parse", "main:.gitmodules"),
        "../migrations/1.sql": git(host.path, "rev-parse", "main:migrations/1.sql"),
        "shared/": "2" * 40,
    }


def test_the_projects_submodules_are_listed_though_they_stay_as_they_are(host):
    host.push_submodule("main", "elsewhere", "1" * 40)
    old = host.push_submodule("main", "sql/pipelines/shared", "1" * 40)
    host.push("main", {"sql/views/a.sql": "select 2"})
    assert [side.others for side in between(host, old)] == [{"pipelines/shared/": "1" * 40}] * 2


def test_a_project_that_moves_lists_what_it_leaves_behind(host):
    old = host.head()
    host.push("main", {"sql/redline.yml": None, "other/redline.yml": FILES["redline.yml"]})
    base, head = between(host, old, ("sql", "other"))
    assert (base.others, list(head.others)) == ({}, ["../sql/views/a.sql"])


def test_seeds_are_loaded_wherever_dbt_is_told_to_look(host):
    pushes = [
        {"dbt_project.yml": "name: shop\n", "seeds/a.csv": "id\n1\n", "data/b.csv": "id\n2\n"},
        {"seeds/a.csv": "id\n3\n", "seeds/c.csv": "id\n4\n", "data/b.csv": "id\n5\n"},
        {"dbt_project.yml": "name: shop\nseed-paths: [data]\n"},
    ]
    for files in pushes:
        old = host.head()
        host.push("main", below("sql", files))
        assert between(host, old)[1].files == read_folder(host.clone / "sql").files
    assert "data/b.csv" in between(host, old)[1].files


def unchecked(site, change):
    return [each.file.removesuffix("/") for each in site.report(change).unchecked]


@pytest.mark.parametrize("folder", [".", "sql"])
def test_a_change_of_such_files_alone_is_unchecked_and_goes_stale_with_them(site, folder):
    site.push(dict.fromkeys(shop_files()) | below(folder, shop_files()))
    change = site.propose(files={"migrations/1.sql": "drop table raw.orders", "README.md": "Words."})
    assert unchecked(site, change) == ["migrations/1.sql"]
    assert verdict.SOME_UNCHECKED in site.report(change).verdict.submit.sentence
    assert verdict.NO_GATES not in site.report(change).verdict.submit.sentence

    site.host.push_submodule("change", "shared", "1" * 40)
    proposing.submit(site.author, change)
    assert sorted(unchecked(site, change)) == ["migrations/1.sql", "shared"]

    site.push({"migrations/1.sql": "drop table raw.orders"})
    assert unchecked(site, change) == ["shared"]


def test_the_targets_policy_and_patterns_rule_on_them(site):
    blocking = {"policy.yml": {"version": 1, "defaults": {"on_unchecked": "block"}}}
    site.push(dict.fromkeys(shop_files()) | below("sql", shop_files()))
    change = site.approved(files=below("sql", view("a")) | {"migrations/1.sql": "drop table raw.orders"})
    site.push(below("sql", blocking))
    assert refusal(applying.apply, site.reviewer, change).startswith(verdict.POLICY_BLOCKS)
    site.push({"sql/redline.yml": {"version": 1, "ignore": ["../migrations"]}})
    assert applying.apply(site.reviewer, change).state == "applied"
