"""Whatever moves in a result when one input column is disturbed, lineage must have foreseen."""

import os
import random
from collections import Counter

import psycopg

from gates.impact.lineage import ROWS, lineage_of
from tests.support.binding import unmarked
from tests.support.postgres import needs_postgres, new_database
from tests.support.random_queries import DDL, TABLES, Queries, schema

COUNT = int(os.environ.get("BINDER_QUERIES", "250"))


def kept(rows, positions):
    return Counter(tuple(row[position] for position in positions) for row in rows)


@needs_postgres
def test_columns_that_lineage_does_not_reach_stay_the_same():
    queries, tables, choose = Queries(3, slips=0), schema("postgres"), random.Random(3)
    compared = 0
    with psycopg.connect(new_database(), autocommit=True) as connection:
        connection.execute(f"{DDL} set jit = off; set statement_timeout = '20s'")
        for table, columns in TABLES.items():
            for _ in range(4):
                values = ", ".join(choose.choice(["1", "1", "2", "2", "3", "null"]) for _ in columns)
                connection.execute(f"insert into s.{table} values ({values})")
        connection.execute("analyze")
        for _ in range(COUNT):
            sql = unmarked(queries.query())
            bound = tables.bind(sql)
            try:
                before = connection.execute(sql).fetchall()
            except psycopg.ProgrammingError:
                continue
            lineage = lineage_of(bound)
            unfiltered = [(name, column) for name in bound.tables for column in (*TABLES[name[2:]], ROWS)]
            unfiltered = [each for each in unfiltered if each not in lineage.rows]
            for table, column in choose.sample(unfiltered, min(3, len(unfiltered))):
                with connection.transaction(force_rollback=True):
                    disturb = f"update {table} set {column} = coalesce({column}, 0) % 3 + 1"
                    connection.execute(disturb if column else f"delete from {table}")
                    after = connection.execute(sql).fetchall()
                inputs = [lineage.columns[output.name] for output in bound.outputs]
                unreached = [position for position, each in enumerate(inputs) if (table, column) not in each]
                assert kept(before, unreached) == kept(after, unreached), (sql, table, column)
                compared += bool(before)
    assert compared > COUNT / 3
