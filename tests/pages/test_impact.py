import re

from django.template.loader import render_to_string

from console.views.display.impact import lay_out_impact
from gates.report.document import Report
from gates.report.evidence import BeforeAfter
from gates.report.gate import State
from gates.report.impact import Change, Impact, MetabaseAge, Reached, Relabelling, Step, Unresolved
from gates.report.ruling import Hit, Ruling
from gates.report.verdict import decide
from tests.support.pages import text_of
from tests.support.site import view


def test_reach_counts_and_never_names_what_the_viewer_may_not_see(site, as_):
    hidden = {
        "views/h.yml": {"name": "hr.secret_reader", "sql": "h.sql"},
        "views/h.sql": "select status from marts.base",
    }
    site.host.push("main", view("base") | view("reader", "select status from marts.base") | hidden)
    change_set = site.propose(files=view("base", "select id, upper(status) as status from raw.orders"))
    url = f"/change-sets/{change_set}/impact/"
    page = as_("author").get(url).text
    assert '<text x="11" y="19">marts.reader</text>' in page
    assert "It reaches 1 object that you may not see." in page
    assert "secret_reader" not in page
    assert "hr.secret_reader" in as_("admin").get(url).text


def test_a_break_has_its_place(site, as_):
    site.host.push("main", view("base") | view("reader", "select status from marts.base"))
    page = as_("author").read(f"/change-sets/{site.propose(files=view('base', 'select id from raw.orders'))}/impact/")
    assert "Decision Blocked" in page
    assert "views/reader.sql:1:8" in page


def test_everything_that_a_hit_rests_on_is_said():
    path = (Step("m", "c"), Step("<Board>"))
    reach = (Reached("exposure", "<Board>", None, "derived_recompute", "table", path),)
    impact = Impact(
        State.PASSED,
        changes=(Change("m", "c", "logic_changed", "indeterminate", True, "it changed", reach, reach_unknown=True),),
        unresolved=(Unresolved("card 7", "It does not parse."),),
        metabase=MetabaseAge("2020-01-02T03:04:05+00:00", stale=True),
        before_after=(BeforeAfter("m", 1200, 900, 300, 0, ("a", "b")),),
        relabelled=(Relabelling("m", "c", "pii was removed"),),
        hidden=2,
    )
    hit = Hit("guard", "block", "m", "c", ("<Board>",), True, True, "table", ("Undo the edit.",), paths=(path,))
    policy = Ruling("block", (hit,), skipped=3)
    report = Report((), decide((), impact, policy), impact, policy)
    layout = lay_out_impact(report)
    markup = render_to_string(
        "report/impact.html", {"report": report, "layout": layout, "page": {"rows": layout.models}}
    )
    page = text_of(markup)
    assert "<Board>" not in markup
    for said in (
        "Fired on an unknown",
        "past its age limit",
        "Table-level",
        "Undo the edit.",
        "card 7 It does not parse.",
        "taken 2 Jan 2020",
        "m on the sample 300 of 1,200 rows are removed (1,200 → 900).",
        "On the sample: 1,200 rows before, 900 after.",
        "pii was removed",
        "2 more changes",
        "may reach more",
        "skipped on an unknown 3",
    ):
        assert said in page


def test_what_a_long_list_folds_away_is_behind_its_link(site, as_):
    wide = ", ".join(f"status as c{n}" for n in range(120))
    rule = {"id": "guard", "predicate": {"reach": {"kind": "column"}}, "action": {"type": "warn"}}
    files = view("base") | view("reader", f"select {wide} from marts.base")
    site.push(files | {"policy.yml": {"version": 1, "rules": [rule]}})
    change_set = site.propose(files=view("base", "select id, upper(status) as status from raw.orders"))
    page = as_("author").get(f"/change-sets/{change_set}/impact/").text
    assert "marts.reader.c119" not in page
    links = re.findall(r'The first 100 of 120 are shown. <a href="([^"#]+)#([^"]+)">Show all 120 objects', page)
    assert len(links) == 2
    for link, anchor in links:
        whole = as_("author").get(link).text
        assert whole.count("The first 100 of") == 1
        assert "marts.reader.c119" in whole.partition(f'id="{anchor}"')[2]
