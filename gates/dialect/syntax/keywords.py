"""The words that cannot be names without quotes, in DuckDB 2.0 and PostgreSQL 15."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


RESERVED = words("""
    all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate collation
    column concurrently constraint create cross default deferrable desc distinct do else end except false fetch for
    foreign freeze from full group having ilike in initially inner intersect into is isnull join lateral leading left
    like limit natural not notnull null offset on only or order outer overlaps placing primary references returning
    right select similar some symmetric table tablesample then to trailing true union unique using variadic verbose
    when where window with
""")
# Values that are written like a column.
SESSION_VALUES = words("""
    current_catalog current_date current_role current_schema current_time current_timestamp current_user localtime
    localtimestamp session_user user
""")
INTERVAL_FIELDS = words("year month day hour minute second")
INTERVAL_UNITS = INTERVAL_FIELDS | words("""
    years months days hours minutes seconds week weeks quarter quarters decade decades century centuries millennium
    millennia millisecond milliseconds microsecond microseconds
""")
_DUCKDB = words("""
    anti asof at by describe glob lambda pivot pivot_longer pivot_wider positional qualify semi show summarize unpack
    unpivot
""")
_POSTGRES = SESSION_VALUES | {"grant"}
ALSO_RESERVED = {"duckdb": _DUCKDB, "postgres": _POSTGRES, "portable": _DUCKDB | _POSTGRES}

_NEED_AS_IN_BOTH = INTERVAL_FIELDS | words("filter over precision varying within without")
_NEED_AS_IN_DUCKDB = _DUCKDB | INTERVAL_UNITS | words("escape exclude export_state ignore rename replace respect")
_NEED_AS_IN_POSTGRES = words("char character grant")
# Words that name an output only after AS. A reserved word always needs it here, though PostgreSQL lets some go without.
NEED_AS = {
    "duckdb": _NEED_AS_IN_BOTH | _NEED_AS_IN_DUCKDB,
    "postgres": _NEED_AS_IN_BOTH | _NEED_AS_IN_POSTGRES,
    "portable": _NEED_AS_IN_BOTH | _NEED_AS_IN_DUCKDB | _NEED_AS_IN_POSTGRES,
}

SET_OPERATORS = words("union intersect except")
CLAUSE_STARTS = SET_OPERATORS | words("from where group having window qualify order limit offset fetch for into")
JOIN_STARTS = words("join inner left right full cross natural")
# Statements that change something, or are commands to the engine.
WRITES = words("""
    abort alter analyze attach begin call checkpoint comment commit copy create deallocate declare delete describe
    detach discard do drop exec execute explain export grant import insert install listen load lock merge notify
    pragma prepare refresh reindex replace reset revoke rollback set show start summarize truncate unload update upsert
    use vacuum
""")
