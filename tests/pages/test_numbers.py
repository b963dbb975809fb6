"""What happens to the numbers, and readers and tests, on the pages of real runs."""

from django.template.loader import render_to_string

from console.views.display.marks import Mark, marks_of
from console.views.display.reach_graph import reach_graph
from gates.report.evidence import BeforeAfter, ColumnMoves, ReaderRun, TestRun
from gates.report.impact import Change, Reached
from tests.support.numbers import report_of
from tests.support.pages import text_of
from tests.support.site import view

ROWS = "from (values (1, 10), (2, 20), (3, 30), (4, 40)) as t (id, amount)"
BASE = f"select id, amount {ROWS}"
TWICE = f"{BASE} cross join (values (1), (2)) as u (n)"


def propose(site, before, after):
    site.use_plane("duckdb")
    site.host.push("main", before)
    return f"/change-sets/{site.propose(files=after)}/"


def test_moved_numbers_lead_the_overview_and_the_impact_tab(site, as_):
    readers = view("top", "select max(amount) as most from marts.base") | view("far", "select most from marts.top")
    raised = f"select id, case when id = 1 then amount + 1 else amount end as amount {ROWS}"
    url = propose(site, view("base", BASE, key=["id"]) | readers, view("base", raised, key=["id"]))
    for tab, below in (("", "1 statement"), ("impact/", "Decision")):
        lead = as_("reviewer").read(url + tab).partition(below)[0]
        assert "marts.base Edited on all the data 1 of 4 rows goes up in amount. amount 1 up 25%" in lead
        assert "nothing moves in marts.top." in lead
        assert "the inputs of marts.far come out as before." in lead
    impact = as_("reviewer").get(url + "impact/").text
    assert '<rect class="moved-up" x="0.00%" width="25.00%"' in impact
    assert "≠ 25% of all rows moved" in impact
    assert impact.count("= same on all rows") == 2


def test_a_fan_out_shows_its_failed_test_and_hidden_readers_are_only_counted(site, as_):
    hidden = {
        "views/h.yml": {"name": "hr.secret_reader", "sql": "h.sql", "tests": [{"not_null": "id"}]},
        "views/h.sql": "select id from marts.base",
    }
    before = view("base", BASE, key=["id"]) | view("reader", "select id from marts.base") | hidden
    url = propose(site, before, view("base", TWICE, key=["id"]))
    overview, gates, impact = (as_("reviewer").read(url + tab) for tab in ("", "gates/", "impact/"))
    assert "4 rows are added (4 → 8); 4 values of the key id repeat." in overview
    assert "On marts.base unique id Failed 4 all the data" in gates
    assert "marts.reader Ran duckdb 8" in gates
    assert "1 reader that you may not see" in gates
    assert "1 test that you may not see" in gates
    assert "✗ 1 test failed" in impact
    assert impact.count("The rows 2 columns") == impact.count("Changes results") == 1
    assert "secret_reader" not in overview + gates + impact


def test_a_dropped_test_that_would_fail_is_on_the_overview(site, as_):
    page = as_("reviewer").read(propose(site, view("base", BASE, key=["id"]), view("base", TWICE)))
    said = "This change drops the test unique id of marts.base, which would now fail on 4 rows of all the data."
    assert said in page.partition("What happens to the numbers")[0]


def test_a_reader_that_fails_is_in_the_lead_and_the_picture(site, as_):
    before = view("base", "select '1' as code") | view("reader", "select cast(code as integer) as n from marts.base")
    url = propose(site, before, view("base", "select 'x' as code"))
    impact = as_("reviewer").read(url + "impact/")
    assert "marts.reader It ran before, and now fails on all the data" in impact
    assert "✗ failed" in impact
    assert "Rows out marts.reader Failed" in as_("reviewer").read(url + "gates/")


def test_names_are_escaped():
    name = "<img src=x>"
    counts = BeforeAfter(name, 2, 2, 1, 1, key=(name,), rows_changed=1, repeated_keys=1, columns={name: ColumnMoves(1)})
    report = report_of(counts, tests=(TestRun(name, name, "dropped", 1),), readers=(ReaderRun(name, "not_run"),))
    markup = render_to_string("report/numbers.html", {"report": report, "most": 8})
    assert "<img" not in markup
    assert f"1 of 2 rows changes in {name}" in text_of(markup)


def test_what_was_not_compared_is_not_marked_the_same():
    assert marks_of(report_of(BeforeAfter("m", 5, 5))) == {"m": Mark("doubt", "not compared")}


def test_a_folded_picture_keeps_what_failed():
    reach = tuple(Reached("model", f"r{number:03}", None, "rowset_filter") for number in range(100))
    graph = reach_graph([Change("m", "c", "removed", None, True, "", reach)], (), {"r099": Mark("failed", "failed")})
    assert "r099" in graph.nodes
    assert "r098" not in graph.nodes
