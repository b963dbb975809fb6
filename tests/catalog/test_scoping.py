from pathlib import Path

import duckdb
import psycopg
import pytest
import yaml

from gates.sql.schema import Schema
from tests.support.binding import marks, unmarked
from tests.support.postgres import needs_postgres
from tests.support.projects import shop_project

BY_DIALECT = yaml.safe_load(Path(__file__).with_name("scoping.yml").read_text(encoding="utf-8"))
CASES = [(dialect, sql) for dialect, statements in BY_DIALECT.items() for sql in statements]


def names_on(engine, sql):
    try:
        return [column[0].lower() for column in engine.execute(sql).description]
    except (duckdb.Error, psycopg.Error):
        return None


@needs_postgres
@pytest.mark.parametrize(("dialect", "marked"), CASES)
def test_faults_are_where_the_engines_refuse(dialect, marked, shop_duckdb, shop_postgres, shop_files):
    sql = unmarked(marked)
    bound = Schema(shop_project(files=shop_files, dialect=dialect)).bind(sql)
    assert bound.query is not None
    assert [(fault.start, fault.end) for fault in bound.faults] == marks(marked)

    engines = {"duckdb": [shop_duckdb], "postgres": [shop_postgres]}.get(dialect, [shop_duckdb, shop_postgres])
    answers = [names_on(engine, sql) for engine in engines]
    if marks(marked):
        assert None in answers
    else:
        names = [output.name.lower() for output in bound.outputs]
        # The engines put a USING column in different places, and portable follows PostgreSQL.
        assert answers[-1] == names and sorted(answers[0]) == sorted(names)
