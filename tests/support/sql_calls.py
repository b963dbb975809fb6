"""A call that really runs, for a function's name, kind and number of arguments, from the engines' own catalogs."""

from collections import defaultdict
from functools import cache
from itertools import product

from tests.support.sql_engines import ENGINES_OF, rows, runs

FORMS = {
    "scalar": "select {} as x from t where ({0}) is null or true",
    "aggregate": "select {} as x from t group by ()",
    "ordered": "select {} within group (order by i) as x from t",
    "window": "select {} over (order by i) as x from t",
    "rows": "select {} as x from t",
    "table": "select 1 as x from t, {} as f(k)",
    "record": "select 1 as x from t, {} as f(k integer)",
}
_BY_TYPE = {
    "i": "integer bigint smallint tinyint hugeint uinteger ubigint utinyint usmallint uhugeint any anyelement"
    " anycompatible anynonarray t k v",
    "d": "double double_precision float real",
    "0.5": "numeric decimal",
    "s": "text varchar character name",
    "b": "boolean",
    "dt": "date",
    "ts": "timestamp timestamp_without_time_zone",
    "ts::timestamptz": "timestamp_with_time_zone",
    "time '10:00'": "time time_without_time_zone",
    "interval '1 day'": "interval",
    "a": "anyarray anycompatiblearray any[] t[] integer[] bigint[] double[] float[] t[][]",
    "array['k', 'l']": "text[] varchar[]",
    "array[0.5]": "double_precision[]",
    "array[true]": "boolean[]",
    "'a'::bytea": "bytea blob",
    "'1'::bit": "bit",
    "j": "json",
    "j::jsonb": "jsonb",
    "'$.k'": "jsonpath",
    "t": "record",
    "'english'": "regconfig",
    "to_tsvector(s)": "tsvector",
    "to_tsquery(s)": "tsquery",
    "int4range(1, 3)": "anyrange",
    "inet '10.0.0.1'": "inet",
    "'{[1,3)}'::int4multirange": "anymultirange",
    "point(1, 2)": "point",
    "box(point(1, 2), point(3, 4))": "box",
    "circle(point(1, 2), 3)": "circle",
    "'((0,0),(1,1))'::path": "path",
    "'((0,0),(1,1))'::polygon": "polygon",
    "'<a/>'::xml": "xml",
    "'A'": "char",
    "'01900000-0000-7000-8000-000000000000'::uuid": "uuid",
}
_SAMPLES = {kind.replace("_", " "): sample for sample, kinds in _BY_TYPE.items() for kind in kinds.split()}
# Tried where a catalog gives no types, or where only some values of a type will do.
_SPECIAL = """
i; s; a; j; d; dt; '1'; '10'; 'YQ=='; '1 KiB'; '[1]'::json; '[1]'::jsonb; array[a]; array[b]; map([1], [2]); {'k': 1}
[(1, 2)]; k := 1; interval '1 day'; 'a'::bytea; [1.0]::float[1]; '%'; row(1, 2); i, i; s, s; a, i; i, a; a, s; a, a
d, d; d, 0.5; i, 1; 'day', ts; 'day', dt; dt, interval '1 day'; 'k', 1; '%s', s; i, 2; '2024', '%Y'; '2024', 'YYYY'
'1', '9'; ts, '%Y'; '61', 'hex'; 'a'::bytea, 'hex'; 'a'::bytea, 'UTF8'; s, 'UTF8'; a, 'sum'; a, 'asc'; a, 'nulls last'
a, lambda y: y; a, lambda y, z: y + z; a, lambda y: y > 1; map([1], [2]), 1; {'k': 1}, 'k'; {'k': 1}, l := 1
{'k': 1}, {'l': 1}; map([1], [2]), map([1], [2]); row(1, 2), 1; j, '{"k": "integer"}'; j, '$.k'; j, j
[1.0, 2.0, 3.0]::float[3], [1.0, 2.0, 3.0]::float[3]; s, nfc; 's', 'U'; i, 'integer'; 'a'::bytea, 'ignore'; '1', 8
'1'::bit, 0; b, i, i; i, i, i; s, s, s; 'day', ts, ts; 'day', ts::timestamptz, s; a, i, i; a, 'asc', 'nulls last'
s, 'U', 'i'; s, 'U', 0; a, lambda y, z: y + z, 0; map([1], [2]), 1, 2; 1, 2, '[)'; dt, dt, '[)'; ts, ts, '[)'
ts::timestamptz, ts::timestamptz, '[)'; 'a'::bytea, 'UTF8', 'LATIN1'; j, '$.k', j; s, s, '!'; '1'::bit, 0, 1
'a'::bytea, 0, 1; i, 2, 8; d, 0.5, 10; i, 0, 2; s, 'U', 1; s, 'U', 'u', 'g'; s, 'U', 0, 'i'; s, 'U', 1, 'i'
s, 'U', 1, 1; d, 0, 2, 4; 0, 10, 2, true; s, 'U', 'u', 1; s, 'U', 1, 1, 'i'; s, 'U', 1, 1, 0; s, 'U', 'u', 1, 1
j::jsonb, '{k}', '1', true, 'use_json_null'; s, 'U', 1, 1, 0, 'i'; s, 'U', 1, 1, 'i', 0; s, 'U', 'u', 1, 1, 'i'
s, 'U', 1, 1, 0, 'i', 0; 'english', s, to_tsquery(s), ''; s, to_tsquery(s), ''; 0.5; 1; 'k', 1, 'l', 2; a, 1, 2, 1
'a'::bytea, 0; null; union_value(k := 1); union_value(k := 1), 'k'; j::jsonb, '$.k == 1'; j::jsonb, '$.k == 1', '{}'
point(1, 2), point(3, 4); s, '<a/>', '{}'
4, circle(point(1, 2), 3); i, map([1], [2]), 3; '[]'; array[0.1, 0.2, 0.4, 1]::real[], to_tsvector(s), to_tsquery(s), 0
"""


@cache
def signatures(engine):
    """By name: the types of the parameters, and the type of those that may follow them."""
    found = defaultdict(list)
    if engine == "duckdb":
        sql = "select lower(function_name), parameter_types, varargs from duckdb_functions()"
    else:
        sql = """select proname,
            coalesce((proargtypes::regtype[]::text[])[:pronargs - 1 - (provariadic <> 0)::int], '{}'),
            nullif(provariadic, 0)::regtype::text from pg_proc where pronamespace = 'pg_catalog'::regnamespace"""
    for name, types, more in rows(engine, sql):
        found[name].append((types, more))
    return found


def _count(arguments):
    depth = commas = 0
    for char in arguments.replace("'[)'", "").replace("y, z", ""):
        depth += (char in "([{") - (char in ")]}")
        commas += char == "," and not depth
    return commas + 1


def _argument_lists(name, count, engines):
    for engine in engines:
        for types, more in signatures(engine)[name]:
            padded = [*types, *[more] * count][:count]
            samples = [_SAMPLES.get(str(kind).lower().strip('"')) for kind in padded]
            if all(samples):
                yield ", ".join(samples)
    special = (arguments.strip() for arguments in _SPECIAL.strip().replace("\n", ";").split(";"))
    yield from (arguments for arguments in special if _count(arguments) == count)
    for sample, last in product(("i", "s"), ("i", "s")):
        yield ", ".join([*[sample] * (count - 1), last][:count])


def working_call(name, kind, count, dialect):
    """None if no such call runs on every engine of the dialect."""
    for arguments in dict.fromkeys(_argument_lists(name, count, ENGINES_OF[dialect])):
        sql = FORMS[kind].replace("{0}", "{}").replace("{}", f"{name}({arguments})")
        if runs(dialect, sql):
            return sql
    return None
