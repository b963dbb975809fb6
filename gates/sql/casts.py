"""The type that a CAST names."""

from sqlglot import exp

from gates.profiles import profile_of
from gates.sql.parse import Parsed
from gates.sql.types import Family, SqlType, array_of, parse_type

# sqlglot's names, where they are not a spelling of the same type in SQL.
_SPELLINGS = {"UINT": "uinteger", "INT128": "hugeint", "UINT128": "uhugeint", "FLOAT": "real"}


def cast_type(node: object, parsed: Parsed) -> SqlType | None:
    if not isinstance(node, exp.DataType) or isinstance(node.this, str):
        return None
    if isinstance(node.this, exp.Interval):
        return SqlType(Family.INTERVAL)
    name = node.this.name
    if name == "ARRAY":
        return array_of(cast_type(node.expressions[0], parsed) if node.expressions else None)
    if name == "STRUCT":
        members = [(member.name.lower(), cast_type(member.args.get("kind"), parsed)) for member in node.expressions]
        return SqlType(Family.STRUCT, members=tuple(members))
    sizes = ",".join(size.name for size in node.expressions if isinstance(size, exp.DataTypeParam))
    kind = parse_type(_SPELLINGS.get(name, name) + (f"({sizes})" if sizes else ""), parsed.dialect)
    return SqlType(kind.family) if kind and _size_differs(kind, node, parsed) else kind


def _size_differs(kind: SqlType, node: exp.DataType, parsed: Parsed) -> bool:
    """A bare DECIMAL, and FLOAT, which sqlglot reads as DOUBLE, are not the same size on every engine."""
    if kind.family is not Family.FLOAT:
        return kind.name == "decimal"
    return bool(node.expressions) or (profile_of(parsed.dialect).compared and "float" in parsed.text.lower())
