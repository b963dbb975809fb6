"""Reach is held as a graph, and must read as if every path were spelled out."""

import json
from dataclasses import asdict, replace

import pytest

from console.api import reports
from console.render.formats import in_pieces, render
from gates.common.serial import from_json, to_json
from gates.grants import EVERYTHING, Grants
from gates.judging import chain
from gates.models import Run
from gates.project.proposal import Request
from gates.report.document import Report
from gates.report.impact import SKIPPED, Step
from gates.report.packing import spelled_out
from gates.report.visibility import cut_for
from gates.runs.stored import columns_for, report_in
from tests.support.projects import shop_tree

RULES = [
    {"id": f"{scope}-{kind}", "scope": scope, "predicate": {"reach": {"kind": kind}}, "action": {"type": "warn"}}
    for scope, kind in (("change", "model"), ("change", "exposure"), ("aggregate", "column"))
]
VIEWERS = [EVERYTHING, Grants(("raw.*", "marts.m*[0-47-9]")), Grants(("marts.m1*",)), Grants()]


def diamonds(size, every=1):
    """Each model reads the two before it. Every third edit is of the rows."""
    models, edits = {}, {}
    for n in range(size):
        near, far = (f"marts.m{n - back}" if n >= back else "raw.orders" for back in (1, 2 if n % 9 == 2 else 1))
        sql = models[f"m{n}"] = f"select a.id, b.amount from {near} a join {far} b on a.id = b.id"
        if n % every == 0:
            edits[f"m{n}"] = sql.replace("b.amount", "b.amount + 1 as amount") if n % 3 else f"{sql} where a.id > 3"
    last = f"marts.m{size - 1}"
    boards = [{"name": name, "depends_on": [last], "url": 'https://x/é"path": []'} for name in ("board", last)]
    files = {"policy.yml": {"version": 1, "rules": RULES}, "exposures.yml": {"exposures": boards}}
    return chain.examine(Request(shop_tree(models | edits, files), shop_tree(models, files)), gates=False).report


@pytest.fixture(scope="module")
def report():
    return diamonds(40, every=20)


def reopened(report):
    return report_in(Run(report=columns_for(report)["report"]))


def test_a_long_path_keeps_its_ends(report):
    path = next(each.path for each in report.impact.changes[0].reach if (each.name, each.kind) == ("board", "exposure"))
    assert (len(path), path[0].name, path[16], path[-1]) == (32, "marts.m0", SKIPPED, Step("board"))


@pytest.mark.parametrize("grants", VIEWERS)
def test_a_viewer_gets_from_the_stored_graph_what_the_spelled_out_report_gives(report, grants):
    plain, held = cut_for(spelled_out(report), grants), cut_for(reopened(report), grants)
    assert held == plain
    assert render(held, "json") == json.dumps(asdict(plain), indent=2)
    assert reports.report_response(held, {}).getvalue().decode() == json.dumps(to_json(plain))
    assert to_json(held) == to_json(plain)


def test_a_cut_report_gives_no_hidden_name_to_whatever_takes_it_apart(report):
    cut = cut_for(report, VIEWERS[1])
    assert "(hidden)" in render(cut, "json")
    assert "m15" not in render(cut, "json") + repr(cut) + repr(asdict(cut))
    with pytest.raises(TypeError):
        json.dumps(cut, default=vars)
    with pytest.raises(ValueError, match="cut for a viewer"):
        columns_for(cut)


def test_a_report_stored_with_its_reach_spelled_out_opens_and_is_stored_again(report):
    earlier = report_in(Run(report=json.dumps(to_json(report))))
    assert earlier == reopened(earlier) == from_json(Report, to_json(report)) == report


def test_the_stored_size_grows_as_the_chain_does():
    short, long = (len(columns_for(diamonds(size))["report"]) for size in (10, 40))
    assert long < 6 * short


def test_a_long_report_is_written_in_pieces(report, monkeypatch):
    sizes = [len(piece) for piece in in_pieces(report, "json")]
    assert max(sizes) < 100_000 < sum(sizes) / 10
    assert not reports.report_response(replace(report, impact=None, policy=None), {}).streaming
    monkeypatch.setattr(reports, "HELD_PIECES", 2)
    answer = reports.report_response(report, {"judged": None})
    assert answer.streaming
    assert json.loads(answer.getvalue()) == to_json(report) | {"judged": None}
