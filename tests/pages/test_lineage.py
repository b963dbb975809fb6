import html
import re

from console.views.display.impact import lay_out_impact
from console.views.display.lineage import draw
from console.views.display.reach_graph import reach_graph
from gates.report.impact import Change, Reached
from tests.support.site import view

CRITICAL = {"meta": {"key": "critical", "op": "is_true"}}
EDITED = "select id, upper(status) as status from raw.orders"


def guarding(*predicates):
    rule = {"id": "guard", "predicate": {"any": list(predicates)}, "action": {"type": "block"}}
    return {"policy.yml": {"version": 1, "rules": [rule]}}


def boxes(site, change_set):
    return [(box.label, box.detail) for box in lay_out_impact(site.report(change_set)).picture.boxes]


def test_a_dashboard_named_like_a_model_is_a_box_of_its_own_and_links_to_its_page(site, as_):
    board = {"name": "marts.base", "depends_on": ["marts.reader"], "meta": {"critical": True}}
    files = view("base") | view("reader", "select status from marts.base") | {"exposures.yml": {"exposures": [board]}}
    site.push(files | guarding({"reach": {"kind": "exposure", "where": CRITICAL}}))
    new = {"exposures.yml": {"exposures": [board, {"name": "marts.reader", "depends_on": ["marts.reader"]}]}}
    change_set = site.propose(files=view("base", EDITED) | new)
    assert boxes(site, change_set)[:3] == [
        ("marts.base", "status"),
        ("marts.reader", "status"),
        ("marts.base", "guarded: exposure"),
    ]
    assert lay_out_impact(site.report(change_set)).reached == 3
    page = as_("author").get(f"/change-sets/{change_set}/impact/").text
    # The other is not on the branch yet, and so has no page.
    (link,) = set(re.findall(r'href="(/resources/prod/[^"]+)"', page))
    assert re.search(rf'<a href="{re.escape(link)}">\s*<g', page)
    assert "<dd>Exposure</dd>" in as_("author").get(html.unescape(link)).text


def test_a_guarded_model_is_marked_when_it_is_edited_too(site):
    def critical(name, sql):
        return view(name, sql, meta={"critical": True})

    files = view("base") | critical("reader", "select id, status from marts.base")
    files |= critical("alone", "select id, status from raw.orders")
    site.push(files | guarding(CRITICAL, {"reach": {"kind": "model", "where": CRITICAL}}))
    edits = view("base", EDITED) | critical("reader", "select id + 1 as id, status from marts.base")
    assert boxes(site, site.propose(files=edits | critical("alone", EDITED))) == [
        ("marts.alone", "changed, guarded: status"),
        ("marts.base", "status"),
        ("marts.reader", "changed, guarded: id"),
    ]


def test_folding_counts_a_model_and_its_namesake_apart():
    reach = [Reached(kind, f"r{n}", None, "rowset_filter") for n in range(40) for kind in ("model", "exposure")]
    picture = draw(reach_graph([Change("m", "c", "removed", None, True, "", tuple(reach))], ()))
    assert sum(box.role != "fold" for box in picture.boxes) + picture.folded == 81


def test_a_dashboard_links_to_its_own_address_only_if_that_is_a_web_page(site, as_):
    urls = {"good": 'https://bi.example.com/1?a=b&c="d"', "script": "javascript:alert(1)", "local": "//example.com"}
    boards = [{"name": name, "depends_on": ["marts.base"], "url": url} for name, url in urls.items()]
    site.push(view("base"))
    change_set = site.propose(files=view("base", EDITED) | {"exposures.yml": {"exposures": boards}})
    page = as_("author").get(f"/change-sets/{change_set}/impact/").text
    links = [html.unescape(link) for link in re.findall(r'href="([^"]+)"', page)]
    # In the picture, beneath it, and under the change.
    assert [link for link in links if link in urls.values()] == [urls["good"]] * 3


def test_only_what_a_rule_guards_is_marked_however_alike_the_rest(site):
    guarded = {"meta": {"critical": True}}
    files = view("base", **guarded) | view("reader", "select status from marts.base", **guarded)
    files |= {"exposures.yml": {"exposures": [{"name": "marts.reader", "depends_on": ["marts.base"]}]}}
    site.push(files | guarding(CRITICAL, {"reach": {"kind": "model", "where": CRITICAL}}))
    assert boxes(site, site.propose(files=view("base", EDITED, **guarded))) == [
        ("marts.base", "changed, guarded: status"),
        ("marts.reader", "guarded: status"),
        ("marts.reader", "exposure"),
    ]
