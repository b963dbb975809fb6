"""PostgreSQL's types, and the common ones that they stand for."""

from gates.plane.engines.common_types import split_array
from gates.plane.engines.interface import Kind, ResultColumn, quoted

# By the name in `pg_type`: the kind, and the common type.
_BASE_TYPES = {
    "int2": (Kind.INTEGER, "SMALLINT"),
    "int4": (Kind.INTEGER, "INTEGER"),
    "int8": (Kind.INTEGER, "BIGINT"),
    "numeric": (Kind.DECIMAL, "NUMERIC"),
    "float4": (Kind.REAL, "FLOAT"),
    "float8": (Kind.DOUBLE, "DOUBLE"),
    "bool": (Kind.BOOLEAN, "BOOLEAN"),
    "text": (Kind.TEXT, "VARCHAR"),
    "bpchar": (Kind.PADDED_TEXT, "VARCHAR"),
    "uuid": (Kind.TEXT, "UUID"),
    "json": (Kind.JSON, "JSON"),
    "jsonb": (Kind.JSON, "JSON"),
    "bytea": (Kind.BYTES, "BLOB"),
    "date": (Kind.MOMENT, "DATE"),
    "timestamp": (Kind.MOMENT, "TIMESTAMP"),
    "timestamptz": (Kind.MOMENT, "TIMESTAMP WITH TIME ZONE"),
    "time": (Kind.TIME, "TIME"),
    "timetz": (Kind.TIME, "TIME WITH TIME ZONE"),
    "interval": (Kind.INTERVAL, "INTERVAL"),
    "record": (Kind.RECORD, "VARCHAR"),
}
_OWN_TYPES = {common: own for own, (_, common) in reversed(_BASE_TYPES.items())} | {
    "TINYINT": "int2",
    "UTINYINT": "int2",
    "USMALLINT": "int4",
    "UINTEGER": "int8",
    "UBIGINT": "numeric",
    "HUGEINT": "numeric",
    "UHUGEINT": "numeric",
    "BIGNUM": "numeric",
    "TIMESTAMP_S": "timestamp",
    "TIMESTAMP_MS": "timestamp",
    "TIMESTAMP_NS": "timestamp",
    "TIMESTAMPTZ": "timestamptz",
    "TIMETZ": "timetz",
}


def own_type(common_type: str) -> str:
    element, depth = split_array(common_type)
    sized = element.startswith("DECIMAL") and element.replace("DECIMAL", "numeric")
    return (sized or _OWN_TYPES.get(element, "text")) + ("[]" if depth else "")


def describe(name: str, type_name: str, is_array: bool, modifier: int, schema: str = "pg_catalog") -> ResultColumn:
    """`type_name` is the element's, for an array."""
    brackets = "[]" if is_array else ""
    if schema != "pg_catalog":
        return ResultColumn(name, Kind.TEXT, is_array, quoted(schema, type_name) + brackets, f"VARCHAR{brackets}")
    kind, common = _BASE_TYPES.get(type_name, (Kind.TEXT, "VARCHAR"))
    own = "text" if type_name in ("record", "void", "unknown") else f'"{type_name}"'
    precision, scale = divmod(modifier - 4, 1 << 16)
    if kind is Kind.DECIMAL and 0 <= scale <= precision <= 38:
        own, common = f"numeric({precision},{scale})", f"DECIMAL({precision},{scale})"
    return ResultColumn(name, kind, is_array, own + brackets, common + brackets)
