"""What a call may do besides giving one value for each row."""

from enum import Enum, auto

from sqlglot import exp

from gates.profiles import profile_of
from gates.profiles.functions import EACH_CALL, has_note, kinds_of, usual_kinds, volatility_of


class FunctionKind(Enum):
    SCALAR = auto()
    AGGREGATE = auto()
    VOLATILE = auto()
    SET_RETURNING = auto()
    # It may be any of the above.
    UNKNOWN = auto()


_SET_RETURNING_NODES = (exp.UDTF, exp.Explode, exp.GenerateSeries, exp.Inline)
_BY_KIND = {"rows": FunctionKind.SET_RETURNING, "aggregate": FunctionKind.AGGREGATE, "scalar": FunctionKind.SCALAR}
# Written like calls, though they are syntax.
_NO_FUNCTIONS = ("all", "any", "some", "row")


def function_kind(node: exp.Expr, name: str | None, dialect: str, declared: frozenset[str]) -> FunctionKind:
    if name in declared or (isinstance(node.parent, exp.Dot) and name and node.arg_key == "expression"):
        return FunctionKind.UNKNOWN
    listed = {kind for each in profile_of(dialect).variants for kind in kinds_of(name, each.name)} if name else set()
    usual = usual_kinds(name)
    is_known = not isinstance(node, exp.Anonymous) or bool(usual) or name in _NO_FUNCTIONS
    # sqlglot's key for a node is one of the function's names.
    if volatility_of(node.key) in EACH_CALL or (volatility_of(name) in EACH_CALL and (is_known or listed)):
        return FunctionKind.VOLATILE
    if known := [found for kind, found in _BY_KIND.items() if kind in listed]:
        return known[0]
    if isinstance(node, _SET_RETURNING_NODES) or "rows" in usual:
        return FunctionKind.SET_RETURNING
    if isinstance(node, exp.AggFunc) or "aggregate" in usual:
        return FunctionKind.AGGREGATE
    return FunctionKind.SCALAR if is_known else FunctionKind.UNKNOWN


def ignores_order(name: str | None) -> bool:
    return has_note(name, "any-order")
