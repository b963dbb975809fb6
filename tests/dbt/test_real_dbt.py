"""A project compiled by real dbt, through `rl check` and through a real server from upload to apply."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.git import Host, git
from tests.support.processes import clean_environment, run_rl
from tests.support.projects import write_files
from tests.support.server import Server

DBT = shutil.which("dbt", path=f"{sys.prefix}/dbt/bin") or shutil.which("dbt")
pytestmark = pytest.mark.skipif(DBT is None, reason="No dbt: `make test` installs dbt-core and dbt-duckdb.")

ORDERS = "select id as order_id, customer, {{ cents('amount') }} as cents from {{ ref('raw_orders') }}\n"
FILES = {
    ".gitignore": "target*/\nlogs/\n*.duckdb\n.user.yml\n",
    "redline.yml": "version: 1\ndbt: {}\n",
    "plane.yml": "engines: {duckdb: {}}\nsources: {ci: {files: seeds}}\n",
    "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
    "profiles.yml": """
shop:
  target: prod
  outputs:
    prod: {type: duckdb, path: shop.duckdb}
    ci: {type: duckdb, path: ci.duckdb, schema: ci}
""",
    "seeds/raw_orders.csv": "id,customer,amount\n1,a,10\n2,a,5\n3,b,7\n",
    "macros/cents.sql": "{% macro cents(column) %}{{ column }} * 100{% endmacro %}\n",
    "models/orders.sql": ORDERS,
    "models/large.sql": "{{ config(materialized='ephemeral') }}\nselect * from {{ ref('orders') }} where cents > 500\n",
    "models/totals_v1.sql": "select customer, count(*) as n, max(cents) as most from {{ ref('large') }} group by 1\n",
    "snapshots/history.sql": """{% snapshot history %}
{{ config(unique_key='order_id', strategy='check', check_cols='all') }}
select * from {{ ref('orders') }}
{% endsnapshot %}
""",
    "models/open.sql": "select order_id, cents from {{ ref('history') }} where dbt_valid_to is null\n",
    "models/schema.yml": """
models:
  - name: orders
    columns:
      - name: customer
        data_tests: [not_null]
  - name: totals
    config: {contract: {enforced: true}}
    columns: [{name: customer, data_type: text}, {name: n, data_type: bigint}, {name: most, data_type: integer}]
    versions: [{v: 1}]
exposures:
  - {name: board, type: dashboard, owner: {name: finance}, depends_on: ["ref('totals')"]}
""",
}


def dbt(folder, *words):
    environment = clean_environment(DO_NOT_TRACK="1")
    done = subprocess.run([DBT, *words], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """`main` is compiled for production into target-main, and `doubled` for CI into target."""
    host = Host(tmp_path_factory.mktemp("dbt"), FILES)
    dbt(host.clone, "seed")
    dbt(host.clone, "docs", "generate", "--target-path", "target-main")
    host.push("doubled", {"models/orders.sql": ORDERS.replace(" as cents", " * 2 as cents")})
    dbt(host.clone, "compile", "--target", "ci")
    return host


def check(host, *words):
    done = run_rl("check", "--base-manifest", "target-main/manifest.json", *words, "-o", "json", cwd=host.clone)
    return json.loads(done.stdout)


def test_an_edit_is_run_and_followed_to_the_exposure(host):
    report = check(host, "--base", host.head())
    assert [gate["state"] for gate in report["gates"]] == ["passed", "passed", "passed", "not_run"]
    assert [(each["model"], each["rows_out"]) for each in report["gates"][2]["evidence"]["models"]] == [("orders", 3)]
    (change,) = report["impact"]["changes"]
    assert {"large", "totals.v1", "history", "open", "board"} <= {each["name"] for each in change["reach"]}


def test_an_example_is_a_unit_test_that_dbt_passes(host, tmp_path):
    (example,) = check(host, "--base", host.head(), "--examples")["impact"]["examples"]
    assert example["tables"]["raw_orders"]["columns"] == ["amount"]
    copy = shutil.copytree(host.clone, tmp_path / "copy")
    write_files(copy, {"models/example.yml": example["dbt_unit_test"]})
    dbt(copy, "build", "--select", "orders", "--exclude-resource-type", "test")
    results = json.loads((copy / "target/run_results.json").read_text())["results"]
    assert {each["unique_id"]: each["status"] for each in results}["unit_test.shop.orders.orders_example"] == "pass"


def test_every_kind_of_model_runs(host):
    dry_run = json.loads(run_rl("check", "--all", "-o", "json", cwd=host.clone).stdout)["gates"][2]
    rows = {each["model"]: each["rows_out"] for each in dry_run["evidence"]["models"]}
    assert rows == {"orders": 3, "large": 3, "totals.v1": 2, "history": 3, "open": 3}


def test_an_edit_since_the_compile_is_unreadable(host):
    write_files(host.clone, {"models/orders.sql": ORDERS})
    try:
        gate = check(host, "--base", host.head())["gates"][0]
    finally:
        git(host.clone, "checkout", "--quiet", "models")
    assert (gate["reason"], [each["file"] for each in gate["findings"]]) == ("unreadable", ["models/orders.sql"])


def test_from_upload_to_apply(host, tmp_path):
    with Server(tmp_path) as server:
        server.admin("env", "add", "prod", "--repo", str(host.path), "--plane", str(host.clone / "plane.yml"))
        server.admin("group", "add", "data")
        server.admin("grant", "add", "data", "*")
        tokens = {}
        for role, scopes in (("author", ("read", "propose", "submit", "upload")), ("reviewer", ())):
            server.admin("user", "add", role, "--group", "data", "--no-password")
            server.admin("role", "set", role, "--user", role)
            tokens[role] = server.admin("token", "add", role, *(f"--scope={scope}" for scope in scopes))["token"]

        def rl(role, *words, exits=0):
            done = run_rl(*words, cwd=host.clone, RL_URL=server.url, RL_TOKEN=tokens[role])
            assert done.returncode == exits, done.stdout + done.stderr
            return done.stdout + done.stderr

        change_set = json.loads(rl("author", "propose", "doubled", "-o", "json"))["id"]
        assert "have not arrived" in rl("author", "gates", change_set, "--wait", exits=2)
        assert "another commit" in rl("author", "upload", "--commit", host.head(), exits=1)
        rl("author", "upload", "--commit", host.head(), "--manifest", "target-main/manifest.json")
        rl("author", "upload")
        rl("author", "gates", change_set, "--wait")
        rl("author", "submit", change_set)
        rl("reviewer", "approve", change_set)
        rl("reviewer", "apply", change_set)
    assert "* 2" in host.read("models/orders.sql")
