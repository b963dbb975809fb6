"""Runs both sides of generated edits, and holds every claim that an output is the same against the results.

A long run: `python -m tests.support.soundness FIRST_SEED COUNT`.
"""

import gc
import random
import re
import sys
import time
from collections import Counter
from decimal import Decimal
from functools import lru_cache

import duckdb
import psycopg

from gates.examples.answers import answer
from gates.examples.question import EngineAddress, Question
from gates.impact.changes import changes_of
from gates.plane.engines.duckdb.plugin import EmbeddedDuckDB
from gates.plane.engines.interface import Bounds, Opening
from gates.project.model import Column, Model, Project, Settings, Table
from gates.project.statement import Statement
from gates.report.examples import Example
from gates.sandbox.child import RECURSION_LIMIT
from gates.sql.schema import Schema
from tests.support import moves
from tests.support.moves import SIBLINGS, Moves
from tests.support.postgres import new_database
from tests.support.twins import COLUMNS, KINDS, TABLES, VALUES, Twins

POSTGRES_EVERY = 5
SEARCH_EVERY = 601
TWINS_EVERY = 10
_WHOLE = ("integer", ["0", "1", "2", "3"])
_TWINS_COLUMNS = {
    name: (COLUMNS[name], VALUES[kind]) for name in COLUMNS for kind in KINDS if name in list(KINDS[kind])
}
# Each table's size, and its columns with their types and values.
_CONTENTS = {name: (size, _TWINS_COLUMNS) for name, size in TABLES.items()} | {
    name + letter: (size, {"k": _WHOLE, "n": _WHOLE, "v": (kind, values.split())})
    for name, size in moves.TABLES.items()
    for letter, (kind, values) in moves.COLUMNS.items()
}
_TABLES = {
    f"raw.{name}": Table(f"raw.{name}", ("raw", name), tuple(Column(each, kind) for each, (kind, _) in columns.items()))
    for name, (_, columns) in _CONTENTS.items()
}
_BOUNDS = Bounds(seconds=30, memory_bytes=512 * 1024**2, output_rows=2000, output_bytes=1024**2)
_SEARCHED_ON = {"duckdb": EngineAddress(EmbeddedDuckDB.implementation, Opening(_BOUNDS))}
_NOCASE = "create collation raw.nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"


def _project(sql, dialect, tables):
    model = Model("m", ("m",), Statement(sql, "m.sql"))
    return Project(Settings(dialect, search_path=("raw",)), tables, {"m": model})


def changes_between(before, after, dialect="portable", tables=_TABLES):
    return changes_of("m", *(Schema(_project(sql, dialect, tables)) for sql in (before, after)))


def example_between(before, after, dialect="portable", tables=_TABLES):
    """What the search for examples finds, on DuckDB."""
    old = _project(before, dialect, tables).models["m"]
    return answer(Question("m", _project(after, dialect, tables), ("duckdb",), old), _SEARCHED_ON).found


def loaded(connection, *setup):
    """With NULLs in every column, repeated rows, and tables that are empty."""
    for statement in ("create schema raw", "set search_path = 'raw'", *setup):
        connection.execute(statement)
    chooser = random.Random(0)
    for name, (size, columns) in _CONTENTS.items():
        declared = ", ".join(f"{column} {kind}" for column, (kind, _) in columns.items())
        connection.execute(f"create table raw.{name} ({declared}{' collate nocase' * name.endswith('c')})")
        rows = [", ".join(chooser.choice([*values, "null"]) for _, values in columns.values()) for _ in range(size)]
        for row in [*rows, *rows[:2], ", ".join(["null"] * len(columns))] if rows else ():
            connection.execute(f"insert into raw.{name} values ({row})")
    return connection


def duckdb_engine():
    return loaded(duckdb.connect(config={"threads": 1}))


def postgres_engine():
    connection = psycopg.connect(new_database(), autocommit=True, prepare_threshold=None, options="-c jit=off")
    return loaded(connection, _NOCASE)


@lru_cache(maxsize=64)
def results(engine, sql, blurred=False):
    """Each column's type, and each row as a mapping with values that show their scale. None if the engine refuses."""
    try:
        cursor = engine.execute(sql)
        types = {column[0]: _type(column[1]) for column in cursor.description}
        shown = _blurred if blurred else _shown
        return types, [dict(zip(types, map(shown, row), strict=True)) for row in cursor.fetchall()]
    except (duckdb.Error, psycopg.Error):
        return None


def _type(code):
    """A folded constant may have fewer digits before the point, and PostgreSQL's `varchar` is a text."""
    return re.sub(r"DECIMAL\(\d+", "DECIMAL(", str(code)).replace("1043", "25")


def _shown(value):
    return repr(value + 0.0 if isinstance(value, float) else value)


def _blurred(value):
    """Values that are equal look the same."""
    return _shown(value.normalize() if isinstance(value, Decimal) else value).lower()


def false_claim(engine, before, after, changes, blurred=False):
    """None if a side fails; else whether the rows, or the columns not called breaking, differ after all."""
    old = results(engine, before, blurred)
    new = old and results(engine, after, blurred)
    if not new:
        return None
    safe = sorted({*old[0], *new[0]} - {change.column for change in changes if change.breaking})
    old_rows, new_rows = (Counter(tuple(row.get(name) for name in safe) for row in side[1]) for side in (old, new))
    return old_rows != new_rows or any(old[0].get(name) != new[0].get(name) for name in safe)


def try_pairs(seeds, engines, generator=Twins, search_every=None):
    """Counts, the false claims, and the promised proofs that were missed."""
    counts, wrong, missed = Counter(), [], []
    for seed in seeds:
        twins = generator(seed)
        before, after = twins.pair()
        changes = changes_between(before, after, twins.dialect)
        proven = not any(change.breaking for change in changes)
        rows_changed = any(change.rows for change in changes)
        counts.update(["pairs", "equivalent" if proven else "rows flagged" if rows_changed else "columns flagged"])
        if rows_changed and not all(change.breaking for change in changes):
            wrong.append((seed, "a change of rows spared a column", before, after))
        if rows_changed and not twins.promised:
            continue
        for name, engine in engines.items():
            is_second = name == "postgres" and twins.dialect == "portable" and len(engines) > 1
            if twins.dialect not in ("portable", name) or (is_second and seed % POSTGRES_EVERY):
                continue
            differs = false_claim(engine, before, after, changes, twins.is_blurred)
            counts[f"{name} {'refused' if differs is None else 'ran'}"] += not rows_changed
            if differs and not rows_changed:
                wrong.append((seed, name, before, after))
            if name == "postgres" and differs is not None and twins.promised and not proven:
                missed.append((seed, before, after))
        if proven and search_every and not seed % search_every and twins.dialect != "postgres":
            found = example_between(before, after, twins.dialect)
            if isinstance(found, Example):
                wrong.append((seed, f"the example {found.tables}", before, after))
            else:
                counts[f"search: {found.reason}"] += 1
    return counts, wrong, missed


def main(first, count):
    sys.setrecursionlimit(RECURSION_LIMIT // 4)
    gc.set_threshold(200_000, 50, 50)  # as in the sandbox, the cached trees make collections slow
    engines, total = {"duckdb": duckdb_engine(), "postgres": postgres_engine()}, Counter()
    for start in range(first, first + count, 500):
        seeds = range(start, min(start + 500, first + count))
        for generator in (Twins, Moves):
            own = [seed for seed in seeds if (generator is Moves) == bool(seed // SIBLINGS % TWINS_EVERY)]
            counts, wrong, missed = try_pairs(own, engines, generator, SEARCH_EVERY)
            total += counts + Counter({"FALSE CLAIMS": len(wrong), "missed proofs": len(missed)})
            for label, cases in (("FALSE", wrong), ("MISSED", missed)):
                for case in cases:
                    print(label, *case, sep="\n  ")
        print(dict(total), f"{time.process_time():.0f} s of processor time", flush=True)
    return 1 if total["FALSE CLAIMS"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
