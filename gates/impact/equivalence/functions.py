"""What a call may do besides giving one value for each row."""

from enum import Enum, auto

from sqlglot import exp

from gates.dialect.allowed.functions import kinds_of
from gates.sql.habits import habits_of


class Conduct(Enum):
    SCALAR = auto()
    AGGREGATE = auto()
    VOLATILE = auto()
    SET_RETURNING = auto()
    # It may be any of the above.
    UNKNOWN = auto()


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VOLATILE_NODES = _names("rand randn randstr uuid uniform normal zipf seq1 seq2 seq4 seq8 nextvaluefor")
_VOLATILE = _names(
    "random rand uuid uuidv4 uuidv7 gen_random_uuid clock_timestamp timeofday nextval currval setval setseed shuffle "
    "stats vector_type error"
)
_SET_RETURNING_NODES = (exp.UDTF, exp.Explode, exp.GenerateSeries, exp.Inline)
_SET_RETURNING = _names("stack json_tuple")
_BY_KIND = {"rows": Conduct.SET_RETURNING, "aggregate": Conduct.AGGREGATE, "scalar": Conduct.SCALAR}
# Common in warehouses, and not known to sqlglot in all of them.
_SCALARS = _names(
    "charindex convert_timezone date_from_parts date_part dateadd datediff getdate hash initcap is_null_value len "
    "lpad now nvl2 regexp_like regexp_substr rpad sysdate to_char to_date to_number to_timestamp to_timestamp_ntz "
    "to_varchar trunc try_parse_json try_to_date try_to_number try_to_timestamp"
)
# The order of the rows changes these by rounding at most.
_ORDER_BLIND = _names(
    "count sum avg min max bool_and bool_or every stddev stddev_pop stddev_samp variance var_pop var_samp corr "
    "covar_pop covar_samp count_if countif median grouping rank dense_rank percent_rank cume_dist"
)
# NULL if any argument is, in every dialect.
STRICT = _names("abs floor length lower upper")


def conduct_of(node: exp.Expr, name: str | None, dialect: str, declared: frozenset[str]) -> Conduct:
    if name in declared or (isinstance(node.parent, exp.Dot) and name and node.arg_key == "expression"):
        return Conduct.UNKNOWN
    if node.key in _VOLATILE_NODES or name in _VOLATILE:
        return Conduct.VOLATILE
    if name and (engines := habits_of(dialect).engines):
        kinds = {kind for engine in engines for kind in kinds_of(name, engine)}
        if known := [conduct for kind, conduct in _BY_KIND.items() if kind in kinds]:
            return known[0]
    if isinstance(node, _SET_RETURNING_NODES) or name in _SET_RETURNING:
        return Conduct.SET_RETURNING
    if isinstance(node, exp.AggFunc):
        return Conduct.AGGREGATE
    is_known = not isinstance(node, exp.Anonymous) or name in _SCALARS or name in ("all", "any", "some", "row")
    return Conduct.SCALAR if is_known else Conduct.UNKNOWN


def ignores_order(name: str | None) -> bool:
    return name in _ORDER_BLIND
