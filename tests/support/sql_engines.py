"""Both real engines, as the judges of what the Dialect gate may let through."""

import atexit
import random
import re
from functools import cache
from pathlib import Path

import duckdb
import psycopg

from tests.support.postgres import new_database

TABLE = (
    "create table t (i integer, s text, b boolean, d double precision, dt date, ts timestamp, a integer[], j json)",
    """insert into t values (1, 'UTC', true, 1.5, '2024-01-01', '2024-01-01', array[1, 2], '{"k": 1}')""",
)
ENGINES_OF = {"portable": ("duckdb", "postgres"), "duckdb": ("duckdb",), "postgres": ("postgres",)}


@cache
def connection(engine):
    if engine == "duckdb":
        closed = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
        opened = duckdb.connect(config={"threads": 1, **dict.fromkeys(closed, False)})
    else:
        opened = psycopg.connect(new_database(), autocommit=True, prepare_threshold=None)
    for statement in TABLE:
        opened.execute(statement)
    if engine == "postgres":
        opened.execute("set default_transaction_read_only = on")
    atexit.register(opened.close)
    return opened


def rows(engine, sql):
    return connection(engine).execute(sql).fetchall()


@cache
def error_of(engine, sql):
    """None if the engine runs it."""
    try:
        connection(engine).execute(sql)
    except (duckdb.Error, psycopg.Error) as error:
        return error
    return None


def runs(dialect, sql):
    return all(error_of(engine, sql) is None for engine in reversed(ENGINES_OF[dialect]))


def is_syntax_error(error):
    return isinstance(error, duckdb.ParserException | psycopg.errors.SyntaxError)


def as_query(example):
    """An example is a query, or an expression over the table t."""
    is_query = example.split()[0] in ("select", "from", "with") or example.startswith("(select i")
    return example if is_query else f"select {example} as x from t"


@cache
def corpus():
    """Valid and invalid SQL over the table t, one to a line, with ⏎ for a line break."""
    folder = Path(__file__).parents[1] / "dialect" / "corpus"
    expressions, queries = ((folder / name).read_text().splitlines() for name in ("expressions.txt", "queries.txt"))
    return [sql.replace("⏎", "\n") for sql in (*(f"select {each} as x from t" for each in expressions), *queries)]


def mutations(count, seed):
    """The corpus with a token dropped, doubled, swapped or taken from elsewhere."""
    chance = random.Random(seed)
    split = [
        re.findall(r"'[^']*'|\"[^\"]*\"|[\w$]+|::|[-+*/<>=~!@#%^&|?]+|\S", sql) for sql in corpus() if "\n" not in sql
    ]
    vocabulary = sorted({token for tokens in split for token in tokens})
    for _ in range(count):
        tokens = list(chance.choice(split))
        for _ in range(chance.choice((1, 1, 2))):
            at, donor = chance.randrange(len(tokens)), chance.choice(split)
            start = chance.randrange(len(donor))
            tokens[at : at + chance.choice((0, 1, 1, 2))] = chance.choice(
                (
                    [],
                    [chance.choice(vocabulary)],
                    tokens[at : at + 2][::-1],
                    donor[start : start + chance.randint(1, 5)],
                )
            )
            tokens = tokens or ["select"]
        yield " ".join(tokens)
