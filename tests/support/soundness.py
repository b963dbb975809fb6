"""Runs both sides of generated edits, and holds every claim that an output is the same against the results.

A long run: `python -m tests.support.soundness FIRST_SEED COUNT`.
"""

import gc
import random
import sys
from collections import Counter

import duckdb
import psycopg

from gates.impact.changes import changes_of
from gates.project.model import Column, Model, Project, Settings, Table
from gates.project.statement import Statement
from gates.sandbox.child import RECURSION_LIMIT
from gates.sql.schema import Schema
from tests.support.postgres import new_database
from tests.support.twins import COLUMNS, KINDS, TABLES, VALUES, Twins

POSTGRES_EVERY = 5
_TABLES = {
    f"raw.{name}": Table(f"raw.{name}", ("raw", name), tuple(Column(*column) for column in COLUMNS.items()))
    for name in TABLES
}


def changes_between(before, after, dialect="portable", tables=_TABLES):
    def schema(sql):
        model = Model("m", ("m",), Statement(sql, "m.sql"))
        return Schema(Project(Settings(dialect, search_path=("raw",)), tables, {"m": model}))

    return changes_of("m", schema(before), schema(after))


def loaded(connection):
    """With NULLs in every column, repeated rows, and a table that is empty."""
    chooser = random.Random(0)
    kinds = {column: kind for kind, columns in KINDS.items() for column in columns}
    connection.execute("create schema raw")
    connection.execute("set search_path = 'raw'")
    for name, size in TABLES.items():
        connection.execute(f"create table raw.{name} ({', '.join(map(' '.join, COLUMNS.items()))})")
        rows = [", ".join(chooser.choice([*VALUES[kinds[each]], "null"]) for each in COLUMNS) for _ in range(size)]
        for row in [*rows, *rows[:2], ", ".join(["null"] * len(COLUMNS))] if rows else ():
            connection.execute(f"insert into raw.{name} values ({row})")
    return connection


def duckdb_engine():
    return loaded(duckdb.connect(config={"threads": 1}))


def postgres_engine():
    return loaded(psycopg.connect(new_database(), autocommit=True, prepare_threshold=None, options="-c jit=off"))


def results(engine, sql):
    """Each row as a mapping, with values in a form that shows their type and scale. None if the engine refuses."""
    try:
        cursor = engine.execute(sql)
        names = [column[0] for column in cursor.description]
        return names, [dict(zip(names, map(_shown, row), strict=True)) for row in cursor.fetchall()]
    except (duckdb.Error, psycopg.Error):
        return None


def _shown(value):
    return repr(value + 0.0 if isinstance(value, float) else value)


def false_claim(engine, before, after, changes):
    """None if a side fails; else whether the rows, or the columns not called breaking, differ after all."""
    old = results(engine, before)
    new = old and results(engine, after)
    if not new:
        return None
    safe = sorted({*old[0], *new[0]} - {change.column for change in changes if change.breaking})
    old_rows, new_rows = (Counter(tuple(row.get(name) for name in safe) for row in side[1]) for side in (old, new))
    return old_rows != new_rows


def try_pairs(seeds, engines):
    """Counts, the false claims, and the promised proofs that were missed."""
    counts, wrong, missed = Counter(), [], []
    for seed in seeds:
        twins = Twins(seed)
        before, after = twins.pair()
        changes = changes_between(before, after)
        proven = not any(change.breaking for change in changes)
        rows_changed = any(change.rows for change in changes)
        counts.update(["pairs", "equivalent" if proven else "rows flagged" if rows_changed else "columns flagged"])
        if rows_changed and not all(change.breaking for change in changes):
            wrong.append((seed, "a change of rows spared a column", before, after))
        if rows_changed and not twins.promised:
            continue
        for name, engine in engines.items():
            if name == "postgres" and seed % POSTGRES_EVERY and len(engines) > 1:
                continue
            differs = false_claim(engine, before, after, changes)
            counts[f"{name} {'refused' if differs is None else 'ran'}"] += not rows_changed
            if differs and not rows_changed:
                wrong.append((seed, name, before, after))
            if name == "postgres" and differs is not None and twins.promised and not proven:
                missed.append((seed, before, after))
    return counts, wrong, missed


def main(first, count):
    sys.setrecursionlimit(RECURSION_LIMIT // 4)
    gc.set_threshold(200_000, 50, 50)  # as in the sandbox, the cached trees make collections slow
    engines, total = {"duckdb": duckdb_engine(), "postgres": postgres_engine()}, Counter()
    for start in range(first, first + count, 500):
        counts, wrong, missed = try_pairs(range(start, min(start + 500, first + count)), engines)
        total += counts + Counter({"FALSE CLAIMS": len(wrong), "missed proofs": len(missed)})
        for label, cases in (("FALSE", wrong), ("MISSED", missed)):
            for case in cases:
                print(label, *case, sep="\n  ")
        print(dict(total), flush=True)
    return 1 if total["FALSE CLAIMS"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
