"""The engines' packages are found at no cost, and each reads its own part of the plane file."""

import subprocess
import sys

import pytest

from gates.errors import PlainError
from gates.plane.config import load_plane_file
from gates.plane.engines.registry import plugins
from gates.profiles import engine_names


def test_every_engine_has_both_a_package_and_a_profile():
    assert sorted(plugins()) == sorted(engine_names())


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("gates.plane.plane", {"duckdb", "psycopg", "pyarrow", "sqlglot"}),
        # These start with each sandbox.
        ("gates.plane.sampling.steps", {"pydantic", "sqlglot"}),
        ("gates.plane.engines.duckdb.engine", {"psycopg", "pydantic", "sqlglot"}),
        ("gates.plane.engines.postgres.engine", {"duckdb", "pydantic", "sqlglot"}),
    ],
)
def test_libraries_are_imported_only_where_they_are_used(module, unwanted):
    program = f"import sys, {module}; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert not unwanted.intersection(imported.split())


def load(tmp_path, engines):
    (tmp_path / "plane.yml").write_text(f"engines: {engines}")
    return load_plane_file(tmp_path / "plane.yml")


@pytest.mark.parametrize(
    ("engines", "said"),
    [
        ("{postgres: {dns: x}, duckdb: {a: 1}}", ":1:22: Unknown key `dns`. The nearest known key is `dsn`."),
        ("{mysql: {}, duckdb: {a: 1}}", ":1:18: `mysql` should be 'duckdb', 'postgres', 'spark' or 'trino'."),
    ],
)
def test_the_first_fault_in_the_file_is_the_one_told(tmp_path, engines, said):
    with pytest.raises(PlainError) as raised:
        load(tmp_path, engines)
    assert str(raised.value).endswith(said)


def test_an_engines_own_keys_move_the_digest(tmp_path):
    assert load(tmp_path, "{postgres: {dsn: host=a}}").digest != load(tmp_path, "{postgres: {dsn: host=b}}").digest


def test_duckdb_still_takes_a_servers_keys_that_ask_for_nothing(tmp_path):
    assert list(load(tmp_path, "{duckdb: {managed: false, dsn: null}}").engines) == ["duckdb"]
