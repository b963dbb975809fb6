"""An example in the terminal and in Markdown."""

import json

from console.render.examples import as_lines, shown
from gates.report.examples import Example, Rows
from tests.support.processes import run_rl
from tests.support.projects import shop_files, write_files
from tests.support.server import git

OLD = "select id, amount from raw.orders where status = '<b>|x'"


def test_the_commands_need_no_plane_and_say_what_is_known(tmp_path):
    write_files(tmp_path, shop_files({"m": OLD}, dialect="duckdb"))
    for step in (("init", "-q", "-b", "main"), ("add", "-A"), ("commit", "-qm", "Start")):
        git(tmp_path, *step)
    (tmp_path / "pipelines/p/m.sql").write_text(OLD.replace("id, amount", "id, -amount as amount"))

    plain, shown_too = (run_rl("impact", "--base", "HEAD", *flag, cwd=tmp_path) for flag in ((), ("--examples",)))
    assert "amount: not proven the same" in plain.stdout and "Example" not in plain.stdout
    assert "amount: changes results" in shown_too.stdout
    assert "With this one row, the old SQL gives 10.00 and the new SQL gives -10.00 for amount." in shown_too.stdout
    markdown = run_rl("impact", "--base", "HEAD", "--examples", "-o", "markdown", cwd=tmp_path).stdout
    assert "| &lt;b&gt;\\|x | 10 |" in markdown and "| **\\-10.00** |" in markdown

    checked = run_rl("check", "--base", "HEAD", "--examples", "-o", "json", cwd=tmp_path)
    (example,) = json.loads(checked.stdout)["impact"]["examples"]
    assert example["tables"]["raw.orders"]["rows"] == [["<b>|x", "10"]]
    assert (example["before"]["columns"], example["after"]["rows"]) == (["id", "amount"], [[None, "-10.00"]])
    assert checked.returncode == run_rl("check", "--base", "HEAD", cwd=tmp_path).returncode


def test_rows_are_paired_and_only_what_differs_is_marked():
    def rows(*each):
        return Rows(("id", "label", "empty"), each, ("integer", "text", "text"))

    before, after = rows(("1", "a", None), ("2", "b", None)), rows(("2", "b ", None), ("1", "a", None), ("3", "", None))
    lines = list(as_lines(shown(Example("m", {}, before, after, differing_columns=("label",)))))
    assert lines == [
        "With no rows at all, the old SQL gives 2 rows and the new SQL gives 3 rows.",
        *("", "Before", "  id  label", "  2   *b*", "  1   a"),
        *("", "After", "  id   label", "  2    *'b '*", "  *3*  *''*", "  1    a"),
        *("", "1 column of the result is not shown."),
    ]
