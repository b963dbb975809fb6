"""Which edits of a repository leave dbt's artifacts good."""

import pytest

from changesets.judging.artifacts import note_tree
from changesets.repository import Repository
from gates.project.dbt.folders import read_folders
from tests.support.git import Host, git

PROJECTS = {
    "transform/dbt_project.yml": b"name: shop\nmodel-paths: [sql, ../reports/]\ndocs-paths: [Words]\n",
    "library/dbt_project.yml": b"name: library\n",
}
LINKS = {"transform/sql/notes.md": "../../handbook/notes.md", "transform/macros": "../common"}


@pytest.mark.parametrize(
    "path", ["README.md", "transform/README.md", "transform/policy.yml", "web/app.js", ".github/CODEOWNERS", "a/b.PNG"]
)
def test_dbt_cannot_read(path):
    assert read_folders(PROJECTS, LINKS).cannot_read(path)


@pytest.mark.parametrize(
    "path",
    [
        *("transform/sql/docs.md", "transform/words/docs.md", "reports/docs.md", "library/macros/docs.md"),
        *("transform/functions/area.js", "transform/sql/policy.yml", "handbook/notes.md", "common/docs.md"),
        *("transform/vars.yml", "profiles.yml", ".env", "requirements.txt", "plugin.py", ".gitattributes"),
        *(".github/workflows/policy.yml", ".github/actions/compile/index.js"),
    ],
)
def test_dbt_may_read(path):
    assert not read_folders(PROJECTS, LINKS).cannot_read(path)


@pytest.mark.parametrize(
    "project",
    ["docs-paths: ['.']", "docs-paths: [\"{{ env_var('A') }}\"]", "docs-paths: '{{ a }}'", "docs-paths: [a/../b]", "["],
)
def test_where_the_folders_are_in_doubt_dbt_may_read_anything(project):
    assert not read_folders({"dbt_project.yml": f"name: shop\n{project}".encode()}, {}).cannot_read("README.md")


def test_trees_are_alike_unless_the_project_reads_files_or_a_submodule_moves(db, tmp_path):
    host = Host(tmp_path, {"dbt_project.yml": "name: shop\n"})

    def sources(commit):
        return note_tree(Repository(host.path), git(host.path, "rev-parse", f"{commit}^{{tree}}"))

    start = sources(host.head())
    assert sources(host.push("main", {"README.md": "One."})) == start
    assert sources(host.push_submodule("main", "library", "1" * 40)) != start
    reading = sources(host.push("main", {"macros/a.sql": "{{ run_query(\"from read_text('README.md')\") }}"}))
    assert sources(host.push("main", {"README.md": "Two."})) != reading
