"""`rl init` in a dbt project."""

import json
import os

import duckdb
import psycopg
import pytest
import yaml
from click.testing import CliRunner
from psycopg.conninfo import conninfo_to_dict

from console.cli.init import init
from gates.api import judge
from gates.errors import PlainError
from gates.plane.section import expand_dsn
from tests.support.dbt import DbtProject
from tests.support.postgres import database_with, needs_postgres
from tests.support.projects import write_files

SECRET = "hunter2-secret"
PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {shop: {landing: raw}}\n",
    "models/sources.yml": "sources: [{name: app, schema: \"{{ var('landing') }}\"}]",
}
# Nothing listens in this folder, so that no test reaches a server.
POSTGRES = {"type": "postgres", "host": "/nonexistent", "port": 5433, "user": "ann", "dbname": "warehouse"}


def profiles(**outputs):
    return {"shop": {"target": next(iter(outputs)), "outputs": outputs}}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives what it printed, and the plane file or None."""
    folder = tmp_path / "project"
    write_files(folder, PROJECT)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith(("DBT_", "PG"))]:
        monkeypatch.delenv(name)

    def run(files, *words):
        (folder / "plane.yml").unlink(missing_ok=True)
        write_files(folder, files)
        done = CliRunner().invoke(init, words)
        assert done.exception is None or isinstance(done.exception, PlainError), repr(done.exception)
        printed, plane = done.output + str(done.exception or ""), folder / "plane.yml"
        written = plane.read_text() if plane.exists() else ""
        assert SECRET not in printed + written
        return printed, yaml.safe_load(written)

    run.folder = folder
    return run


def dry_run(folder, adapter):
    project = DbtProject(adapter=adapter)
    files = {path: text for path, text in project.files.items() if path.endswith(".sql")}
    write_files(folder, files | {"target/manifest.json": project.artifacts().manifest})
    return judge(folder, plane=folder / "plane.yml", manifest=folder / "target/manifest.json").gates[2]


ORDERS = "create schema raw; create table raw.orders as select 1 as id, 2.5 as amount, 'paid' as status"


def test_the_files_of_a_duckdb_profile_run_the_sql(run, monkeypatch):
    with duckdb.connect(run.folder / "warehouse.duckdb") as connection:
        connection.execute(ORDERS)
    path = "{{ env_var('SHOP_FILE', 'warehouse.duckdb') }}"
    printed, plane = run({"profiles.yml": profiles(dev={"type": "duckdb", "path": path})})
    assert plane["sources"] == {"raw": {"duckdb": "${SHOP_FILE:-warehouse.duckdb}", "schema": "raw"}}
    assert "warning" not in printed and (run.folder / "redline.yml").read_text() == "version: 1\ndbt: {}\n"
    assert dry_run(run.folder, "duckdb").state == "passed"
    monkeypatch.setenv("SHOP_FILE", "other.duckdb")
    assert dry_run(run.folder, "duckdb").state == "could_not_run"
    assert "no file is ever overwritten" in str(CliRunner().invoke(init).exception)


@needs_postgres
def test_the_files_of_a_postgres_profile_run_the_sql(run, monkeypatch):
    url, password = database_with(ORDERS), f"{SECRET}' dbname='other \\"
    address = conninfo_to_dict(url)
    monkeypatch.setenv("SHOP_HOST", address["host"])
    monkeypatch.setenv("DBT_ENV_SECRET_PASSWORD", password)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("create role init_reader")
        connection.execute("grant usage on schema raw to init_reader; grant select on raw.orders to init_reader")
    target = {
        "type": "postgres",
        "host": "{{ env_var('SHOP_HOST') }}",
        "port": "{{ env_var('SHOP_PORT', '5432') | as_number }}",
        "user": address["user"],
        "pass": '{{env_var("DBT_ENV_SECRET_PASSWORD")}}',
        "database": address["dbname"],
        "role": "init_reader",
    }
    printed, plane = run({"../.dbt/profiles.yml": profiles(dev=target)})
    assert "warning" not in printed and plane["engines"] == {"postgres": {"managed": True}}
    opened = conninfo_to_dict(expand_dsn(plane["sources"]["raw"]["postgres"]))
    assert opened == address | {"password": password, "options": "-c role=init_reader"}
    assert dry_run(run.folder, "postgres").state == "passed"


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (POSTGRES | {"password": SECRET}, "Set PGPASSWORD"),
        (POSTGRES | {"password": f"{{{{ env_var('PW', '{SECRET}') }}}}"}, "PW has no default"),
        (POSTGRES | {"password": f"{SECRET}{{{{ env_var('PW') }}}}"}, "Set PGPASSWORD"),
        (POSTGRES | {"user": f"{{{{ env_var('U', '{SECRET}') | lower }}}}"}, "Set PLANE_USER"),
        ({"type": "duckdb", "path": f"md:shop?motherduck_token={SECRET}"}, "Add it to plane.yml"),
        ({"type": "duckdb", "path": f"{{{{ env_var('P', 'md:shop?token={SECRET}') }}}}"}, "Add it to plane.yml"),
        ({"type": "duckdb"}, "Add it to plane.yml"),
        ({"type": "duckdb", "path": "gone.duckdb"}, "there is no file gone.duckdb"),
    ],
)
def test_what_cannot_be_copied_is_said_and_no_secret_is(run, target, words):
    printed, plane = run({"profiles.yml": profiles(dev=target)})
    assert words in printed and plane["engines"]


def test_a_warehouse_with_no_engine_and_a_project_with_no_profile_get_no_plane(run):
    printed, plane = run({"../.dbt/profiles.yml": {"another": {}}})
    assert plane is None and "Wrote redline.yml" in printed and "--profiles-dir" in printed
    printed, plane = run({"profiles.yml": profiles(dev={"type": "snowflake", "password": SECRET})})
    assert plane is None and "no engine for Snowflake" in printed


def test_it_picks_the_profile_and_the_target_as_dbt_does(run, monkeypatch):
    def chosen(*words):
        return run({}, *words)[1]["sources"]["raw"]["duckdb"]

    def both(place):
        return profiles(**{name: {"type": "duckdb", "path": f"{place}-{name}"} for name in ("dev", "ci")})

    write_files(run.folder, {"../.dbt/profiles.yml": both("home"), "../x/profiles.yml": both("named")})
    assert chosen() == "home-dev"
    here = both("here")
    here["shop"]["target"] = "{{ env_var('WHICH', 'ci') }}"
    write_files(run.folder, {"profiles.yml": here})
    assert (chosen(), chosen("--target", "dev")) == ("here-ci", "here-dev")
    monkeypatch.setenv("DBT_PROFILES_DIR", "../x")
    monkeypatch.setenv("DBT_TARGET", "ci")
    assert (chosen(), chosen("--profiles-dir", "../.dbt")) == ("named-ci", "home-ci")


def test_sources_come_from_the_yaml_and_from_what_dbt_compiled(run):
    attach = [{"path": "lake.duckdb"}, {"path": f"postgresql://a:{SECRET}@db/x", "alias": "pg", "type": "postgres"}]
    sources = [
        {"name": "billing", "database": "{{ target.database }}"},
        {"name": "events", "database": "lake", "schema": "{{ target.name }}_events"},
        {"name": "crm", "database": "pg"},
        {"name": "raw", "schema": "{{ a_macro() }}"},
    ]
    target = {"type": "duckdb", "path": "shop.duckdb", "attach": attach}
    printed, plane = run({"profiles.yml": profiles(dev=target), "models/sources.yml": {"sources": sources}})
    assert plane["sources"] == {
        "billing": {"duckdb": "shop.duckdb", "schema": "billing"},
        "lake.dev_events": {"duckdb": "lake.duckdb", "schema": "dev_events"},
    }
    assert "The schema pg.crm" in printed and "The source raw in models/sources.yml is Jinja" in printed
    printed, plane = run({"target/manifest.json": json.dumps(DbtProject(adapter="duckdb").manifest)})
    assert "raw" in plane["sources"] and "Jinja" not in printed


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        (f"shop:\n  outputs: {{password: {SECRET}: ]", [], "not valid YAML, at line 2"),
        ("other: {}", [], "no profile `shop`"),
        (profiles(dev=POSTGRES), ["--target", "prod"], "Give --target one of: dev"),
        ({"shop": {"target": "{{ env_var('UNSET_X') }}", "outputs": {}}}, [], "UNSET_X, which is not set"),
        (profiles(dev=POSTGRES), ["--target", "dev", "--files", "raw=."], "with no other option"),
    ],
)
def test_a_bad_profile_is_named_and_nothing_is_written(run, content, flags, words):
    printed, plane = run({"profiles.yml": content}, *flags)
    assert words in printed and plane is None and not (run.folder / "redline.yml").exists()


def test_above_a_dbt_project_it_says_where_to_go(run, monkeypatch):
    monkeypatch.chdir(run.folder.parent)
    assert "There is a dbt project in project." in run({})[0]
