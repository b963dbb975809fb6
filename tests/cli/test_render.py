import json
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from console.cli.output import print_report
from gates.judging import chain
from gates.judging.results import redecided, with_the_rest
from gates.project.statement import Statement
from gates.report.gate import Gate, GateResult, State
from gates.report.impact import Change, Impact, Step
from gates.report.ruling import Hit, Ruling

MARKUP = "<img src=x> **b** _i_ [l](http://e.test) ``` | @team \x1b[31m\u202e\n::error::x\n# h"


@pytest.fixture
def printed(capsys):
    finding = Statement(f"select {MARKUP}", f"a,b:{MARKUP}.sql").finding(7, 10, "rule", MARKUP, MARKUP)
    report = redecided(
        replace(
            chain.pending(),
            gates=with_the_rest([GateResult(Gate.DIALECT, State.FAILED, "Failed.", findings=(finding,))]),
            impact=Impact(State.PASSED, "Ran.", changes=(Change(MARKUP, MARKUP, "added", None, True, MARKUP),)),
            policy=Ruling("warn", (Hit(MARKUP, "warn", MARKUP, MARKUP, description=MARKUP, paths=((Step(MARKUP),),)),)),
        )
    )

    def printed(output):
        print_report(report, output)
        return capsys.readouterr().out

    return printed


@pytest.mark.parametrize("output", ["text", "json", "markdown", "sarif", "github", "gitlab"])
def test_no_control_character_reaches_the_terminal(printed, output):
    assert printed(output).replace("\n", "").isprintable()


def test_markup_stays_text_in_markdown(printed):
    html = MarkdownIt("commonmark").enable("table").render(printed("markdown"))
    assert [tag for tag in ("<img", "<a ", "<em>", "<strong>b", "<h1") if tag in html] == []
    assert html.count("<pre>") == 1
    assert "&lt;img src=x&gt; **b** _i_ [l](http://e.test)" in html.split("</pre>")[1].replace("\u200b", "")


def test_text_cannot_start_a_workflow_command(printed):
    assert [line.split(" ")[0] for line in printed("github").splitlines()] == ["::error", "::warning", "::error"]
    assert "file=a%2Cb%3A" in printed("github")


def test_sarif_has_each_finding_at_its_place(printed):
    (run,) = json.loads(printed("sarif"))["runs"]
    region = run["results"][0]["locations"][0]["physicalLocation"]["region"]
    assert region == {"startLine": 1, "startColumn": 8, "endLine": 1, "endColumn": 11}
    assert [result["level"] for result in run["results"]] == ["error", "warning"]


def test_sarif_of_a_gate_that_could_not_run_is_no_clean_run(capsys):
    print_report(chain.obstructed("fault"), "sarif")
    assert json.loads(capsys.readouterr().out)["runs"][0]["invocations"][0]["executionSuccessful"] is False


def test_code_quality_has_each_finding_once_and_the_verdict_unless_it_is_clean(printed, capsys):
    issues = json.loads(printed("gitlab"))
    assert [each["severity"] for each in issues] == ["blocker", "minor", "blocker"]
    twice = Statement("select a, a", "a.sql").finding(7, 8, "rule", "a", "No a.")
    failed = GateResult(Gate.DIALECT, State.FAILED, "Failed.", findings=(twice, replace(twice, column=11)))
    print_report(redecided(replace(chain.pending(), gates=with_the_rest([failed]))), "gitlab")
    assert len({each["fingerprint"] for each in json.loads(capsys.readouterr().out)}) == 3
    print_report(chain.obstructed("fault"), "gitlab")
    assert "could not run" in json.loads(capsys.readouterr().out)[0]["description"]
