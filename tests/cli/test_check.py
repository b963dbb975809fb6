import json
import re
import subprocess

import pytest

from tests.support.processes import RL, Background, run_rl, wait_for
from tests.support.projects import plane_file, shop_files, write_files
from tests.support.server import git

MODELS = {"a": "select id, amount from raw.orders", "b": "select sum(amount) as total from marts.a"}


@pytest.fixture
def project(tmp_path):
    """In a subfolder of its repository, on a branch."""
    folder = tmp_path / "warehouse"
    write_files(folder, shop_files(MODELS))
    git(tmp_path, "init", "-q", "-b", "main")
    git(tmp_path, "add", "-A")
    git(tmp_path, "commit", "-qm", "Start")
    git(tmp_path, "switch", "-qc", "work")
    return folder


def edit(project, sql):
    (project / "pipelines/p/a.sql").write_text(sql)


def test_it_judges_what_differs_from_the_main_branch_from_any_subfolder(project):
    write_files(project, {"plane.yml": plane_file("duckdb")})
    edit(project, "select id, amount from raw.orders where is_gift")
    git(project, "commit", "-qam", "Gifts only")
    done = run_rl("check", "-o", "json", cwd=project / "pipelines")
    report = json.loads(done.stdout)
    assert (done.returncode, [item["name"] for item in report["items"]]) == (0, ["marts.a"])
    assert report["impact"]["before_after"][0]["rows_before"] == 300


def test_findings_read_like_a_compilers(project):
    edit(project, "select id,\n       amout as amount\nfrom raw.orders")
    done = run_rl("check", cwd=project)
    assert done.returncode == 1
    assert re.search(r"^pipelines/p/a.sql:2:8: error: .*amout", done.stdout, re.M)
    assert "    2 |        amout as amount\n      |        ^^^^^\n" in done.stdout
    assert done.stdout.count("error:") == 1
    assert done.stdout.endswith("The Catalog gate failed. Fix what it found and push again.\n")


def test_annotations_name_files_from_the_top_of_the_repository(project):
    edit(project, "select id, nvl(amount, 0) as amount from raw.orders")
    assert (
        "::error file=warehouse/pipelines/p/a.sql,line=1,col=12," in run_rl("check", "-o", "github", cwd=project).stdout
    )


def test_with_no_plane_it_exits_2_unless_asked_to_go_by_the_verdict(project):
    edit(project, "select id, amount, note from raw.orders")
    assert run_rl("check", cwd=project).returncode == 2
    assert run_rl("check", "--exit-by-verdict", cwd=project).returncode == 0


def test_all_needs_no_repository(tmp_path):
    write_files(tmp_path, shop_files(MODELS) | {"plane.yml": plane_file("duckdb")})
    report = json.loads(run_rl("check", "--all", "-o", "json", cwd=tmp_path).stdout)
    assert (len(report["items"]), report["impact"], report["verdict"]["exit_code"]) == (2, None, 0)


@pytest.mark.parametrize(
    ("words", "files", "said"),
    [
        (["check", "--base", "nowhere"], {}, "`nowhere` is no branch"),
        (["check", "--base", "--output=x"], {}, "is no branch"),
        (["check", "--all", "--base", "HEAD"], {}, "not both"),
        (["check", "--plane", "gone.yml"], {}, "does not exist"),
        (["check"], {"plane.yml": "engine: {}"}, "nearest known key is `engines`"),
        (["impact", "--base-manifest", "redline.yml"], {}, "dbt compile"),
        (["chekc"], {}, "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(project, words, files, said):
    write_files(project, files)
    done = run_rl(*words, cwd=project)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert said in done.stderr


def test_outside_a_project_it_says_how_to_start_one(tmp_path):
    assert "rl init" in run_rl("check", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("sql", "exit_codes"),
    [
        ("SELECT id, amount FROM raw.orders", [0, 0, 0]),
        ("select id, amount * 2 as amount from raw.orders", [0, 0, 1]),
        ("select id from raw.orders", [0, 1, 1]),
    ],
)
def test_impact_exits_1_only_as_asked(project, sql, exit_codes):
    edit(project, sql)
    ran = [run_rl("impact", "--fail-on", level, cwd=project) for level in ("none", "policy", "any")]
    assert [done.returncode for done in ran] == exit_codes


def test_impact_exits_2_and_says_why_when_nothing_could_be_decided(project):
    (project / "pipelines/p/a.sql").unlink()
    done = run_rl("impact", cwd=project)
    assert (done.returncode, "points at no file" in done.stdout) == (2, True)


def test_watch_checks_again_on_each_save(project):
    with Background(["sh", "-c", 'cd "$0" && exec "$@"', project, *RL, "check", "--watch"]) as watching:
        watching.wait_for_output("no gates apply")
        wait_for(lambda: "Watching" in watching.log)
        edit(project, "select nope from raw.orders")
        watching.wait_for_output("The Catalog gate failed")
        assert "nope" in watching.stdout


def test_completion_is_a_script_that_bash_accepts_and_offers_commands():
    subprocess.run(["bash", "-n"], input=run_rl("completion", "bash").stdout, text=True, check=True)
    assert "check" in run_rl(_RL_COMPLETE="bash_complete", COMP_WORDS="rl ch", COMP_CWORD="1").stdout


def test_what_git_has_as_changed_and_nothing_judged_is_in_every_output(project):
    write_files(project.parent, {"db/1.sql": "drop table x", ".gitignore": "scratch\n", "warehouse/scratch/a.sql": "x"})
    write_files(project, {".github/job.py": "print()"})
    done = run_rl("impact", "-o", "json", cwd=project)
    assert [each["file"] for each in json.loads(done.stdout)["unchecked"]] == ["../db/1.sql", ".github/job.py"]
    for output in ("text", "markdown", "sarif", "github"):
        done = run_rl("check", "-o", output, cwd=project)
        assert (done.returncode, "No YAML file declares this SQL" in done.stdout) == (2, True)
    assert "::warning file=db/1.sql,line=1,col=1,title=unchecked/unnamed_sql::" in done.stdout


def test_a_lone_project_below_is_found(project):
    edit(project, "select nope from raw.orders")
    assert run_rl("check", cwd=project.parent).returncode == 1


def test_two_patterns_in_one_grant_are_refused(project):
    done = run_rl("impact", "--see", "raw.* marts.*", cwd=project)
    assert (done.returncode, "once for each pattern" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--write", "report.md"], "FORMAT=FILE"),
        (["--write", "json=gone/report.json"], "in a folder that exists"),
        (["--write", "json=a", "--write", "text=./a"], "named twice"),
        (["--write", "json=a", "--watch"], "not both"),
    ],
)
def test_a_report_that_cannot_be_written_is_refused_before_the_run(project, words, said):
    done = run_rl("check", *words, cwd=project)
    assert (done.returncode, done.stdout) == (2, "") and said in done.stderr
