"""The type of an expression, only as far as it is certain on every engine that the dialect routes to.

Each rule is held against the engines by a test. Where they differ, or a warehouse might, the answer is
`Family.NUMBER` or no type at all, so that nothing fails on a guess.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from sqlglot import exp

from gates.profiles import Profile
from gates.profiles.profile import TypeRules
from gates.sql.binder.bound import Bound
from gates.sql.casts import cast_type
from gates.sql.coercion import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    FRACTION,
    INTEGER,
    INTERVAL,
    MOMENTS,
    NUMBER,
    TEXT,
    TIMESTAMP,
    UNUSUAL,
    WHOLE,
    agreed_type,
    common_type,
    member_type,
    wider,
)
from gates.sql.names import unparenthesized
from gates.sql.types import NUMBERS, Family, SqlType, array_of


def infer(node: exp.Expr, bound: Bound, habits: Profile) -> SqlType | None:
    """The children of `node` have their types already."""
    rule = _RULES.get(type(node))
    if rule is not None:
        return rule(_Typing(bound, habits), node)
    # ANY and ALL are no values, and `->` is no predicate.
    return BOOLEAN if isinstance(node, exp.Predicate) and not isinstance(node, exp.Any | exp.All) else None


class _Typing:
    def __init__(self, bound: Bound, profile: Profile) -> None:
        self.bound, self.profile, self.rules = bound, profile, profile.all_type_rules

    def of(self, node: object) -> SqlType | None:
        return self.bound.type_of(node) if isinstance(node, exp.Expr) else None

    def operand(self, node: exp.Expr) -> SqlType | None:
        """A quoted literal takes its type from the other operand, so it has none."""
        return None if unparenthesized(node).is_string else self.of(node)

    def by_engine(self, number: Callable[[TypeRules], SqlType]) -> SqlType:
        """What holds of a number whose type is up to the engine."""
        kinds: list[SqlType | None] = [*map(number, self.rules)]
        return reduce(agreed_type, kinds or [None]) or NUMBER

    def number(self, kind: SqlType) -> SqlType:
        """A number that the engines with known rules agree on, and another may not."""
        return kind if self.rules else NUMBER

    def count(self, _: exp.Expr) -> SqlType:
        return self.by_engine(lambda rules: BIGINT if rules.long_counts else INTEGER)

    def literal(self, node: exp.Expr) -> SqlType | None:
        text = node.name
        if node.is_string:
            return TEXT
        whole, point, fraction = text.partition(".")
        if not (whole + fraction).isdecimal() or len(text) > 18 or text == "2147483648":
            return NUMBER
        if point:
            return self.number(SqlType(Family.DECIMAL, scale=len(fraction)))
        return self.number(INTEGER if int(whole) < 2**31 else BIGINT)

    def same(self, node: exp.Expr) -> SqlType | None:
        return self.of(node.this)

    def one_of_its_values(self, node: exp.Expr) -> SqlType | None:
        if node.expressions or isinstance(node.this, exp.Distinct) or self.operand(node.this) is None:
            return None
        return self.branches([node.this, *filter(None, [node.args.get("default")])], widens=False)

    def branches(self, nodes: Sequence[exp.Expr], widens: bool = True) -> SqlType | None:
        values = [node for node in nodes if not isinstance(unparenthesized(node), exp.Null)]
        typed = [node for node in values if not unparenthesized(node).is_string]
        kinds = [self.of(node) for node in ((typed or values) if self.rules else values)]
        kind = common_type(kinds, self.profile)
        if not widens and len(kinds) == 2:
            return agreed_type(kinds[0], kind)
        # A quoted literal takes the others' type, but need not keep to its size.
        return SqlType(kind.family) if kind and len(kinds) < len(values) and "(" in str(kind) else kind

    def case(self, node: exp.Expr) -> SqlType | None:
        results = [branch.args["true"] for branch in node.args["ifs"]]
        return self.branches([*results, *filter(None, [node.args.get("default")])])

    def condition(self, node: exp.Expr) -> SqlType | None:
        return self.branches([branch for key in ("true", "false") if (branch := node.args.get(key))])

    def first_of(self, node: exp.Expr) -> SqlType | None:
        return self.branches([node.this, *node.expressions])

    def null_if(self, node: exp.Expr) -> SqlType | None:
        return self.branches([node.this, node.expression], widens=False) if self.operand(node.this) else None

    def arithmetic(self, node: exp.Expr) -> SqlType | None:
        left, right = self.operand(node.this), self.operand(node.expression)
        if left is None or right is None:
            return None
        if left.family not in NUMBERS or right.family not in NUMBERS:
            return self._calendar(node, left, right) if self.rules else None
        wide = wider(left, right, self.profile)
        if wide.family is Family.FLOAT:
            return wide
        if isinstance(node, exp.Div):
            exact = SqlType(wide.family) if wide.family is Family.DECIMAL else wide
            return self.by_engine(lambda rules: exact if rules.integer_division else DOUBLE)
        if wide.family is not Family.DECIMAL:
            return wide
        if isinstance(node, exp.Mod):
            return NUMBER
        if isinstance(node, exp.Mul) and wide.scale is not None:
            return SqlType(Family.DECIMAL, scale=(left.scale or 0) + (right.scale or 0))
        return wide

    def _calendar(self, node: exp.Expr, left: SqlType, right: SqlType) -> SqlType | None:
        if isinstance(node, exp.Add | exp.Mul) and (left.family in NUMBERS or right.family in MOMENTS):
            left, right = right, left
        pair = (left.family, right.family)
        if isinstance(node, exp.Mul | exp.Div):
            return INTERVAL if left.family is Family.INTERVAL and right.family in NUMBERS else None
        if pair == (Family.DATE, Family.DATE):
            return self.count(node)
        if left.family in MOMENTS and right.family in MOMENTS:
            return INTERVAL
        if left.family is Family.DATE:
            return {Family.INTEGER: DATE, Family.INTERVAL: TIMESTAMP}.get(right.family)
        if right.family is Family.INTERVAL and left.family in (Family.TIMESTAMP, Family.TIME, Family.INTERVAL):
            return _plain(left)
        return None

    def total(self, node: exp.Expr) -> SqlType | None:
        kind = self._aggregated(node)
        if kind is None or kind.family not in NUMBERS:
            return None
        if kind.family in WHOLE:
            if kind.name in UNUSUAL or (kind.family is Family.LONG and kind != BIGINT):
                return NUMBER
            widened = BIGINT if kind.family is Family.INTEGER else SqlType(Family.DECIMAL, scale=0)
            return self.by_engine(lambda rules: SqlType(Family.LONG, "hugeint") if rules.huge_sums else widened)
        return self.number(DOUBLE if kind == DOUBLE else SqlType(kind.family, scale=kind.scale))

    def average(self, node: exp.Expr) -> SqlType | None:
        kind = self._aggregated(node)
        if kind is None or kind.family not in NUMBERS:
            return None
        exact = {Family.FLOAT: DOUBLE, Family.NUMBER: FRACTION}.get(kind.family, SqlType(Family.DECIMAL))
        return self.by_engine(lambda rules: exact if rules.exact_averages else DOUBLE)

    def _aggregated(self, node: exp.Expr) -> SqlType | None:
        value = node.this
        return self.of(value.expressions[0] if isinstance(value, exp.Distinct) and value.expressions else value)

    def rounded(self, node: exp.Expr) -> SqlType | None:
        kind = self.operand(node.this)
        if kind is None or kind.family not in NUMBERS:
            return None
        return self.number(SqlType(kind.family) if kind.family in (Family.DECIMAL, Family.FLOAT) else NUMBER)

    def text_of_text(self, node: exp.Expr) -> SqlType | None:
        """The same names also work on ranges, bytes and lists."""
        first = self.of(node.args.get("this") or next(iter(node.expressions), None))
        return TEXT if first and first.family is Family.TEXT else None

    def joined_text(self, node: exp.Expr) -> SqlType | None:
        kinds = [self.of(part) for part in node.iter_expressions()]
        families = {kind.family if kind else None for kind in kinds}
        is_plain = not families & {None, Family.ARRAY, Family.JSON, Family.BINARY}
        return TEXT if is_plain and Family.TEXT in families else None

    def truncated(self, node: exp.Expr) -> SqlType | None:
        kind = self.operand(node.this)
        if kind is None or kind.family not in MOMENTS or not self.rules:
            return None
        return _plain(kind) if kind.family is Family.TIMESTAMP else SqlType(Family.TIMESTAMP)

    def extracted(self, node: exp.Expr) -> SqlType | None:
        """BigQuery can also take a date out of a timestamp, and DuckDB a struct of several parts."""
        if not self.rules or not isinstance(node.this, exp.Var):
            return None
        return FRACTION if node.name.lower() == "epoch" else NUMBER

    def array(self, node: exp.Expr) -> SqlType | None:
        if any(isinstance(item, exp.Query | exp.Comprehension) for item in node.expressions):
            return array_of(None)
        element = self.branches(node.expressions)
        # PostgreSQL has one array type for any number of dimensions.
        return array_of(None if element and element.family is Family.ARRAY else element)

    def collected(self, node: exp.Expr) -> SqlType | None:
        return array_of(None)

    def struct(self, node: exp.Expr) -> SqlType | None:
        if not all(isinstance(member, exp.PropertyEQ) for member in node.expressions):
            return None
        members = tuple((member.name.lower(), self.of(member.expression)) for member in node.expressions)
        return None if self.profile.untyped_structs else SqlType(Family.STRUCT, members=members)

    def member(self, node: exp.Expr) -> SqlType | None:
        is_name = isinstance(node.expression, exp.Identifier)
        return member_type(self.of(node.this), node.expression.name) if is_name else None


def _plain(kind: SqlType) -> SqlType:
    """Arithmetic drops a declared precision."""
    return kind if kind.name in ("timestamp", "timestamptz", "time", "interval") else SqlType(kind.family)


_Rule = Callable[[_Typing, exp.Expr], SqlType | None]


def _always(kind: SqlType) -> _Rule:
    return lambda typing, _: typing.number(kind) if kind.family in NUMBERS else kind


_RULES: dict[type[exp.Expr], _Rule] = {
    kind: rule
    for rule, kinds in (
        (_Typing.literal, [exp.Literal]),
        (lambda typing, node: cast_type(node.args.get("to"), typing.bound.parsed), [exp.Cast, exp.TryCast]),
        (_Typing.same, [exp.Paren, exp.Alias, exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.Collate]),
        (lambda typing, node: typing.operand(node.this), [exp.Neg, exp.Abs]),
        (_Typing.one_of_its_values, [exp.Min, exp.Max, exp.AnyValue, exp.Lag, exp.Lead]),
        (_Typing.one_of_its_values, [exp.FirstValue, exp.LastValue, exp.NthValue]),
        (_Typing.case, [exp.Case]),
        (_Typing.condition, [exp.If]),
        (_Typing.first_of, [exp.Coalesce, exp.Greatest, exp.Least]),
        (_Typing.null_if, [exp.Nullif]),
        (_Typing.arithmetic, [exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod]),
        (_Typing.total, [exp.Sum]),
        (_Typing.average, [exp.Avg, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop]),
        (_Typing.rounded, [exp.Round, exp.Ceil, exp.Floor]),
        (_Typing.text_of_text, [exp.Upper, exp.Lower, exp.Trim, exp.Substring, exp.Left, exp.Right, exp.Replace]),
        (_Typing.text_of_text, [exp.Pad, exp.Initcap, exp.SplitPart, exp.RegexpReplace, exp.Translate, exp.Repeat]),
        (_Typing.text_of_text, [exp.Reverse, exp.ConcatWs, exp.GroupConcat, exp.MD5]),
        (_Typing.joined_text, [exp.DPipe, exp.Concat]),
        (_Typing.truncated, [exp.TimestampTrunc, exp.DateTrunc]),
        (_Typing.array, [exp.Array]),
        (_Typing.collected, [exp.ArrayAgg]),
        (_Typing.struct, [exp.Struct]),
        (_Typing.member, [exp.Dot]),
        (_always(BOOLEAN), [exp.Boolean, exp.And, exp.Or, exp.Not, exp.Exists, exp.LogicalAnd, exp.LogicalOr]),
        (_always(BIGINT), [exp.Count, exp.RowNumber, exp.Rank, exp.DenseRank]),
        (_always(DOUBLE), [exp.PercentRank, exp.CumeDist, exp.Corr, exp.CovarPop, exp.CovarSamp]),
        (_always(FRACTION), [exp.Sqrt, exp.Ln, exp.Log, exp.Exp, exp.Pow]),
        (_always(NUMBER), [exp.Sign]),
        (_always(DATE), [exp.CurrentDate]),
        (_always(SqlType(Family.TIMESTAMP)), [exp.CurrentTimestamp]),
        (lambda typing, _: INTERVAL if typing.rules else None, [exp.Interval]),
        (_Typing.count, [exp.Length, exp.StrPosition, exp.Ntile]),
        (_Typing.extracted, [exp.Extract]),
    )
    for kind in kinds
}
