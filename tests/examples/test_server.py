"""Examples on a server: after the verdict, cut to grants, and never of the data."""

import json

import duckdb

from changesets.access.actor import OPERATOR
from changesets.actions import environments
from changesets.judging import examples, worker
from gates.common.serial import to_json
from gates.judging import chain
from gates.judging.examples import with_examples
from gates.models import Run
from gates.project.proposal import Request
from tests.support.dbt import DbtProject
from tests.support.projects import SHOP, as_bytes
from tests.support.site import site, view  # noqa: F401

OLD = "select id, status, amount, shipped_on from raw.orders"
NEW = f"{OLD} where id < (select max(id) from raw.orders) and status <> (select min(status) from raw.orders)"
MARKERS = ("MARKER", "73519", "8642.97", "2091")


def test_they_come_after_the_verdict_and_hold_no_value_of_the_data(site, client):  # noqa: F811
    marked = "id + 735190000 as id, 'MARKER' || id as status, 8642.97 as amount, date '2091-03-04' as shipped_on"
    (site.folder / "data").mkdir()
    duckdb.sql(f"copy (select * replace ({marked}) from '{SHOP}/raw/orders.csv') to '{site.folder}/data/orders.csv'")
    (site.folder / "plane.yml").write_bytes(
        as_bytes({"engines": {"duckdb": {}}, "sources": {"raw": {"files": "data"}}})
    )
    environments.update_environment(OPERATOR, "prod", plane_file=str(site.folder / "plane.yml"))
    worker.load_plane(site.environment)
    site.push(view("m", OLD, engines=["duckdb"]))
    change_set = site.submitted(files=view("m", NEW, engines=["duckdb"]))
    before = site.report(change_set)
    assert (before.impact.examples, before.impact.before_after[0].rows_before) == ((), 300)
    assert all(change.confirmed for change in before.impact.changes)

    assert examples.search_next() and not examples.search_next()
    after = site.report(change_set)
    assert (len(after.impact.examples), after.impact.example_search) == (1, "done")
    assert (after.verdict, site.state(change_set)) == (before.verdict, "submitted")
    client.force_login(site.reviewer.user)
    page = client.get(f"/change-sets/{change_set}/impact/").text
    shown = page[page.index('id="examples"') : page.index('id="decision"')]
    assert "Made up" in shown and "<mark>" in shown
    assert not [marker for marker in MARKERS if marker in shown + json.dumps(to_json(after.impact.examples[0]))]

    stranger = site.account("stranger", "reviewer", groups=())
    assert site.report(change_set, stranger).impact.examples == ()


def test_a_run_that_waits_goes_first(site):  # noqa: F811
    site.push(view("m", OLD))
    change_set = site.propose(files=view("m", NEW))
    waiting = Run.objects.create(environment="prod")
    assert not examples.search_next()
    waiting.delete()
    assert examples.search_next()
    assert site.report(change_set).impact.examples


def test_a_seeds_rows_are_data_too():
    def project(sql):
        made = DbtProject({"m": f"select {sql} as a from {{{{ ref('rates') }}}}"}, adapter="duckdb")
        made.model("rates", "", "seed", original_file_path="seeds/rates.csv", config={})
        made.files = {path: text for path, text in made.files.items() if path != "models/rates.sql"}
        made.files["seeds/rates.csv"] = "code,rate\nMARKER,73519\nMARKERS,735190\n"
        return made

    old, new = project("min(code) || min(rate)"), project("max(code) || max(rate)")
    request = Request(new.tree(), old.tree(), head_artifacts=new.artifacts(), base_artifacts=old.artifacts())
    (example,) = with_examples(chain.examine(request, gates=False).report, request).impact.examples
    assert list(example.tables) == ["rates"] and "input: ref('rates')" in example.dbt_unit_test
    assert not [marker for marker in MARKERS if marker in json.dumps(to_json(example))]
