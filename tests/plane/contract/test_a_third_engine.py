"""The files in `toy/` add SQLite. They are laid over a copy of the package, which then runs in processes of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.template.loader import render_to_string

from gates.common.serial import from_json
from gates.report.evidence import ModelCompared
from tests.support.postgres import needs_postgres
from tests.support.projects import plane_file, shop_files, write_files

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
RL = Path(sys.executable).with_name("rl")
ALL = ("duckdb", "postgres", "sqlite")
MODELS = {
    "up": "select id, customer_id, quantity, status from raw.orders where quantity > 2",
    "same": "select u.status, count(*) as n from marts.up u join raw.customers c on c.id = u.customer_id group by 1",
    "like_values": "select id, case when status like 'PAID' then 1 else 0 end as x from raw.orders",
    "like_rows": "select id from raw.orders where id = 1 and status like 'PAID'",
    "halves": "select id, id / 2 as x from raw.orders",
    "each_its_own": "select id, id / 2 + case when status like 'PAID' then 1 else 0 end as x from raw.orders",
    "rounded": "select id, cast(weight + 0.2 as integer) as x from raw.orders where id = 1",
    "routed": {"sql": "select id / 2 as x from raw.orders", "engines": ["sqlite", "postgres"]},
    "by_zero": "select id from raw.orders where id = 1 and status like 'PAID' or id = 1 and 1 / (id - 1) is null",
}
FAILING = {"overflow": "select abs(id - id - 9223372036854775807 - 1) as x from raw.orders"}


@pytest.fixture(scope="module")
def with_toy(tmp_path_factory):
    """Runs a command on the copy."""
    root = tmp_path_factory.mktemp("with_toy")
    shutil.copytree(ROOT / "gates", root / "gates")
    for file in (HERE / "toy").rglob("*.py"):
        place = root / file.relative_to(HERE / "toy")
        place.parent.mkdir(exist_ok=True)
        with place.open("xb") as new:  # refuses a file that is there
            new.write(file.read_bytes())
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("RL_", "PYTEST_"))}
    environment |= {"PYTHONPATH": str(root), "RL_HOME": str(root / "home"), "XDG_CONFIG_HOME": str(root / "config")}

    def run(*command, folder=root):
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run


def check(with_toy, folder, models, engines, **settings):
    write_files(folder, shop_files(models, {"plane.yml": plane_file(*engines)}, **settings))
    ran = with_toy(RL, "check", "--all", "-o", "json", folder=folder)
    assert ran.stdout, ran.stderr
    return ran.returncode, {gate["gate"]: gate for gate in json.loads(ran.stdout)["gates"]}


def said(gate, model):
    return [(each["rule"], each["message"]) for each in gate["findings"] if each["model"] == f"marts.{model}"]


@pytest.fixture(scope="module")
def differential(with_toy, tmp_path_factory):
    code, gates = check(with_toy, tmp_path_factory.mktemp("three"), MODELS, ALL)
    assert (code, [gate["state"] for gate in gates.values()]) == (1, ["passed", "passed", "passed", "failed"]), gates
    return gates["differential"]


def test_it_keeps_the_contract(with_toy):
    options = ("-q", "-c", os.devnull, "--noconftest", "-p", "no:django", "-p", "no:cacheprovider", "-k", "sqlite")
    ran = with_toy(sys.executable, "-m", "pytest", *options, HERE / "test_engine_contract.py")
    assert ran.returncode == 0, ran.stdout
    assert "skipped" not in ran.stdout


@needs_postgres
def test_three_engines_share_a_digest_exactly_where_they_agree(differential):
    def sides(model):
        groups = {}
        for each in model["engines"]:
            groups.setdefault(each["digest"], []).append(each["engine"])
        return model["matched"], model["narrowed"], " / ".join(map(" ".join, groups.values()))

    assert {model["model"].removeprefix("marts."): sides(model) for model in differential["evidence"]["models"]} == {
        "up": (True, False, "duckdb postgres sqlite"),
        "same": (True, False, "duckdb postgres sqlite"),
        "like_values": (False, False, "duckdb postgres / sqlite"),
        "like_rows": (False, False, "duckdb postgres / sqlite"),
        "halves": (False, False, "duckdb / postgres sqlite"),
        "each_its_own": (False, False, "duckdb / postgres / sqlite"),
        "rounded": (False, False, "duckdb postgres / sqlite"),
        "routed": (True, True, "sqlite postgres"),
        "by_zero": (False, False, "duckdb / postgres / sqlite"),
    }


@needs_postgres
@pytest.mark.parametrize(
    ("model", "rules", "words"),
    [
        ("like_values", ["like-case"], "`x`: the result on SQLite is not the one on DuckDB and PostgreSQL."),
        ("like_rows", ["like-case"], "it gives 0 rows on DuckDB, 0 rows on PostgreSQL and 1 row on SQLite."),
        ("halves", ["integer-division"], "`x`: the result on DuckDB is not the one on PostgreSQL and SQLite."),
        ("each_its_own", ["integer-division", "like-case"], "on DuckDB, another on PostgreSQL, another on SQLite."),
        # Rounding is a cause between DuckDB and PostgreSQL, and those two agree here.
        ("rounded", ["results-differ"], "the result on SQLite is not the one on DuckDB and PostgreSQL."),
        ("by_zero", ["division-by-zero", "like-case"], "it gives 0 rows on DuckDB and 1 row on SQLite."),
    ],
)
def test_a_difference_names_the_engine_and_only_causes_that_concern_it(differential, model, rules, words):
    findings = said(differential, model)
    assert [rule for rule, _ in findings] == rules
    assert any(words in message for _, message in findings), findings


@needs_postgres
def test_the_page_has_a_row_for_each_engine(differential):
    (same,) = (model for model in differential["evidence"]["models"] if model["model"] == "marts.same")
    page = render_to_string(
        "report/evidence/differential.html", {"evidence": {"models": [from_json(ModelCompared, same)]}}
    )
    assert 'rowspan="3"' in page
    assert all(f"{each['engine']} {each['engine_version']}" in page for each in same["engines"])


@pytest.mark.parametrize("dialect", ["portable", "sqlite"])
def test_alone_it_runs_models_and_compares_nothing(with_toy, tmp_path, dialect):
    code, gates = check(
        with_toy, tmp_path, {name: MODELS[name] for name in ("up", "same")}, ["sqlite"], dialect=dialect
    )
    assert (gates["dry_run"]["state"], gates["dry_run"]["evidence"]["engine"]) == ("passed", "sqlite"), gates
    assert all(model["rows_out"] for model in gates["dry_run"]["evidence"]["models"])
    assert (gates["differential"]["state"], gates["differential"]["reason"]) == ("not_run", "one_engine")
    assert code != 1


@pytest.mark.parametrize("engines", [["sqlite"], pytest.param(ALL[::-1], marks=needs_postgres)], ids=len)
def test_a_model_that_fails_on_it_fails_the_dry_run(with_toy, tmp_path, engines):
    code, gates = check(with_toy, tmp_path, FAILING, engines)
    assert (code, gates["dry_run"]["state"]) == (1, "failed")
    assert said(gates["dry_run"], "overflow") == [
        ("out-of-range", "On SQLite, a value is out of range for its type or its function.")
    ]


@pytest.mark.parametrize(
    ("engines", "words"),
    [
        pytest.param("{duckdb: {}, postgres: {}, sqlite: {cache_pages: 9}}", ", sqlite 3.", marks=needs_postgres),
        ("{sqlite: {}}", "List two or more of duckdb, postgres and sqlite under"),
        ("{sqlite: {cache_pages: 0}}", "`cache_pages` should be greater than or equal to 1"),
        ("{sqlite: {dsn: x}}", "Unknown key `dsn`"),
    ],
)
def test_the_doctor_reads_its_settings_by_its_own_schema(with_toy, tmp_path, engines, words):
    (tmp_path / "plane.yml").write_text(f"engines: {engines}")
    assert words in with_toy(RL, "doctor", folder=tmp_path).stdout
