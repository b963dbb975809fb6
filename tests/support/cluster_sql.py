"""Spark and Trino, as the judges of what portable SQL for them may hold."""

from functools import cache

from gates.plane.failure import ErrorClass, Failure
from gates.profiles.functions import functions_of
from tests.support.clusters import client, execute

CLUSTERS = ("spark", "trino")
_ROW = """select 1 as i, 'UTC' as s, true as b, cast(1.5 as double) as d, date '2024-01-01' as dt,
timestamp '2024-01-01 00:00:00' as ts, {} as a, '{{"k": 1}}' as j"""
_TABLE = {"spark": _ROW.format("sequence(1, 2)"), "trino": _ROW.format("array[1, 2]")}
# Each fails for a function of another kind.
_FORMS = {
    "scalar": "select {} as x, i from t",
    "aggregate": "select {} as x from t group by b",
    "ordered": "select {} within group (order by i) as x from t",
    "window": "select {} over (order by i) as x from t",
    "table": "select 1 as x from t, {} as f(k)",
}
_ARGUMENTS = """
i; s; d; a; dt; ts; b; j; 0.5; cast(null as {bytes}); map_from_entries(null); i, i; s, s; s, i; i, 1; d, d; d, 0.5; a, a
a, i; i, a; a, s; 'day', ts; dt, i; dt, dt; ts, s; s, 'UTF-8'; j, '$.k'; b, i; b, i, i; i, i, i; s, s, s; s, i, i
s, s, i; s, i, s; i, 1, i; 'day', ts, ts; 'day', i, ts; a, i, i; a, s, s; s, s, s, i; s, s, i, i; d, d, d, i; null
1; null, null; null, null, null
"""
_SPECIAL_FORMS = {"coalesce", "nullif", "if", "trim", "substring", "format", "row", "unnest", "listagg", "try"}


@cache
def error_of(engine, sql):
    """None if the engine can plan it."""
    try:
        client(engine).columns(f"with t as ({_TABLE[engine]}) select * from (\n{sql}\n) as q")
    except Failure as failure:
        assert failure.error_class is not ErrorClass.ENGINE_LOST
        return failure
    return None


def working_call(engine, name, kind, count):
    spelled = _ARGUMENTS.format(bytes="binary" if engine == "spark" else "varbinary").strip().replace("\n", ";")
    listed = [each.strip() for each in spelled.split(";") if each.count(",") + 1 == count]
    for arguments in dict.fromkeys([*listed, *(", ".join([each] * count) for each in "is")]):
        sql = _FORMS[kind].format(f"{name}({arguments})")
        if (error := error_of(engine, sql)) is None:
            return sql
        if "parameters but the actual number" in (error.detail or ""):
            break
    return None


def candidates(engine):
    """Each form that DuckDB or PostgreSQL has of a function whose name the engine knows."""
    known = {row[0] for row in execute(engine, "show functions")} | _SPECIAL_FORMS
    forms = {}
    for dialect in ("duckdb", "postgres"):
        for name, kinds in functions_of(dialect).items():
            for kind, arity in kinds.items() if name in known else ():
                more = range(arity.counts[-1], 6) if arity.or_more else ()
                forms.setdefault((name, kind), set()).update(arity.counts, more) if kind in _FORMS else None
    return {form: sorted(counts) for form, counts in sorted(forms.items())}
