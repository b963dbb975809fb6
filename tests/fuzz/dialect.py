"""Fuzzes the Dialect gate: `python -m tests.fuzz.dialect CORPUS_FOLDER -max_total_time=600` (needs atheris)."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gates"]):
    from tests.support.dialect import findings

from tests.support.sql_engines import corpus

DIALECTS = ("portable", "duckdb", "postgres", "snowflake", "bigquery", "redshift", "databricks")


def check(data):
    """The first byte picks the dialect."""
    for finding in findings(data[1:].decode(errors="replace"), DIALECTS[sum(data[:1]) % len(DIALECTS)]):
        assert finding.line >= 1 and finding.column >= 1 and finding.construct and finding.message and finding.instead


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for number, sql in enumerate(corpus()):
        (folder / f"seed{number}").write_bytes(bytes([number % len(DIALECTS)]) + sql.encode())
    sys.setrecursionlimit(5000)
    atheris.Setup([*sys.argv, "-max_len=300"], check)
    atheris.Fuzz()
