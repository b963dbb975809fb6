"""The types that a dialect can cast to, by how many sizes may follow the name in brackets."""

_PORTABLE = {
    0: "bigint|bool|boolean|bytea|date|double precision|float4|float8|int|int2|int4|int8|integer|interval|json|real"
    "|smallint|text|time|time with time zone|time without time zone|timestamp with time zone|timestamptz|timetz|uuid",
    1: "bit|bpchar|char|char varying|character|character varying|float|nchar|timestamp"
    "|timestamp without time zone|varchar",
    2: "dec|decimal|numeric",
}
_DUCKDB = {
    0: "bignum|binary|blob|double|guid|hugeint|int1|int128|int16|int32|int64|integral|logical|long|short|signed"
    "|time_ns|timestamp_ms|timestamp_ns|timestamp_s|timestamp_us|timestamptz_ns|tinyint|ubigint|uhugeint|uint128"
    "|uint16|uint32|uint64|uint8|uinteger|usmallint|utinyint|varbinary|variant|varint",
    1: "bitstring|datetime|nvarchar|string|text",
}
_POSTGRES = {
    0: "box|cidr|circle|datemultirange|daterange|inet|int4multirange|int4range|int8multirange|int8range|jsonb|jsonpath"
    "|line|lseg|macaddr|macaddr8|money|name|nummultirange|numrange|path|point|polygon|tsmultirange|tsquery|tsrange"
    "|tstzmultirange|tstzrange|tsvector|xml",
    1: "interval|time|time with time zone|time without time zone|timestamp with time zone|timestamptz|timetz|varbit",
}


def _by_name(*listings: dict[int, str]) -> dict[str, int]:
    return {name: sizes for listing in listings for sizes, names in listing.items() for name in names.split("|")}


TYPES = {
    "portable": _by_name(_PORTABLE),
    "duckdb": _by_name(_PORTABLE, _DUCKDB),
    "postgres": _by_name(_PORTABLE, _POSTGRES),
}
MAX_DIGITS = {"portable": 38, "duckdb": 38, "postgres": 1000}
