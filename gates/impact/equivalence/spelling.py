"""A construct as its tokens, with its operands picked out.

sqlglot's tree forgets how a function or type was spelled, reorders and invents arguments, and has its own idea of
precedence. So the tree is trusted only for operators that all engines read alike, and the rest goes by tokens.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from gates.sql.parse import Parsed
from gates.sql.positions import CLOSERS, OPENERS

# The indexes of a first token, and of the one after the last.
Run = tuple[int, int]

COMPARISONS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
ARITHMETIC: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
_NUMERIC = frozenset({*ARITHMETIC, exp.Neg})
_TESTS = (*COMPARISONS, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Is, exp.In, exp.Between)
# For each operator, those that may stand under it without parentheses and be read alike everywhere.
_AGREED: dict[type, frozenset[type]] = {
    **dict.fromkeys(_TESTS, _NUMERIC | {exp.DPipe}),
    **dict.fromkeys(_NUMERIC, _NUMERIC),
    **dict.fromkeys((exp.Like, exp.ILike), frozenset()),
    exp.DPipe: frozenset({exp.DPipe}),
}
_ATOMS = (exp.Column, exp.Literal, exp.Null, exp.Boolean, exp.Subquery, exp.Case, exp.Exists, exp.Any, exp.All)
_SUFFIXED_CALLS = (exp.Window, exp.Filter, exp.WithinGroup)
_OPERANDS = (exp.Condition, exp.Func, exp.Query, exp.Ordered, exp.Interval, *_SUFFIXED_CALLS)
# sqlglot reads a type the same with and without these.
_TYPE_WORDS = frozenset({"varying", "precision", "with", "without", "local", "time", "zone", "unsigned", "large"})
_BEFORE_AN_ARGUMENT = frozenset({"(", "[", ","})
_AFTER_AN_ARGUMENT = frozenset({")", "]", ","})
_BEFORE_IN_A_CALL = _BEFORE_AN_ARGUMENT | {"FROM", "FOR", "DISTINCT"}
_AFTER_IN_A_CALL = _AFTER_AN_ARGUMENT | {"AS", "FROM", "FOR", "ORDER BY", "IGNORE", "RESPECT"}
_QUOTES = frozenset("'\"`$[")
_CASED = (exp.JSONPath, exp.PropertyEQ, exp.Dot, exp.Struct, exp.Kwarg, exp.ColumnDef)


class Spelling:
    def __init__(self, parsed: Parsed) -> None:
        self._parsed = parsed
        self.tokens = parsed.tokens
        self._starts = [token.start for token in self.tokens]
        self.exact = [parsed.text[token.start : token.end + 1] for token in self.tokens]
        # In upper case, but for what is quoted.
        self.words = [text if _is_quoted(text) else " ".join(text.upper().split()) for text in self.exact]
        self._closers = _closers(parsed)
        self._runs: dict[int, Run] = {}
        self._agreed: dict[int, bool] = {}

    def index(self, node: exp.Expr) -> int | None:
        """The token that sqlglot kept for a name, a literal or a plain call."""
        start = node.meta_get("start")
        return None if start is None else bisect_left(self._starts, start)

    def is_plain_call(self, node: exp.Expr) -> bool:
        return self._call_at(self.index(node)) is not None

    def run(self, node: exp.Expr) -> Run:
        if id(node) not in self._runs:
            self._runs[id(node)] = self._call_at(self.index(node)) or self._find(node)
        return self._runs[id(node)]

    def _find(self, node: exp.Expr) -> Run:
        start, end = self._parsed.span(node)
        first, after = bisect_left(self._starts, start), bisect_left(self._starts, end)
        if isinstance(node, exp.Cast) and self._call_at(first) != (first, after):
            while after < len(self.words) and self.words[after].lower() in _TYPE_WORDS:
                after += 1
        return first, after

    def call_name(self, node: exp.Expr) -> str | None:
        if not isinstance(node, exp.Func) and self.index(node) is None:
            return None
        run = self.run(node)
        return self.words[run[0]].lower() if self._call_at(run[0]) == run else None

    def is_agreed(self, node: exp.Expr) -> bool:
        """Whether this is an operator, in a chain of operators that every engine groups as sqlglot does."""
        if id(node) not in self._agreed:
            under = _AGREED.get(type(node)) if self.index(node) is None else None
            self._agreed[id(node)] = under is not None and all(
                self._is_closed(child) or (type(child) in under and self.is_agreed(child))
                for child in node.iter_expressions()
                if not (isinstance(node, exp.In) and child.arg_key != "this")
            )
        return self._agreed[id(node)]

    def operands(self, node: exp.Expr) -> tuple[list[tuple[Run, exp.Expr]], list[exp.Expr]]:
        """The parts that can be swapped for an equal without changing how the rest is read; and the other parts."""
        run = self.run(node)
        in_call = self._call_at(run[0]) == run
        found: list[tuple[Run, exp.Expr]] = []
        others: list[exp.Expr] = []
        pending = list(node.iter_expressions())
        while pending:
            part = pending.pop()
            if self._is_operand(part, in_call):
                found.append((self.run(part), part))
            else:
                others.append(part)
                pending += part.iter_expressions()
        return sorted(found, key=lambda each: (each[0][0], -each[0][1])), others

    def of(self, node: exp.Expr, exact: bool = False) -> tuple[str, ...]:
        """Its tokens, without layout and comments, and without case where that cannot matter."""
        first, after = self.run(node) if node.parent else (0, len(self.tokens))
        spelled = self.exact if exact or has_cased_names(node.walk()) else self.words
        return tuple(word for word in spelled[first:after] if word != ";")

    def on_one_line(self, node: exp.Expr) -> str:
        """As written, without comments."""
        first, after = self.run(node)
        spaced = (at > first and self.tokens[at].start > self.tokens[at - 1].end + 1 for at in range(first, after))
        return "".join(
            " " * gap + " ".join(text.split()) for gap, text in zip(spaced, self.exact[first:], strict=False)
        )

    def _call_at(self, index: int | None) -> Run | None:
        if index is None or self.words[index + 1 : index + 2] != ["("] or not self.words[index][:1].isalpha():
            return None
        return index, self._closers.get(index + 1, index + 1) + 1

    def _is_closed(self, node: exp.Expr) -> bool:
        """Whether no operator beside it can take a part of it."""
        if isinstance(node, _ATOMS + _SUFFIXED_CALLS):
            return True
        if isinstance(node, exp.Paren):
            # sqlglot adds some of its own, as in `a = b IS NULL`.
            first, after = self.run(node)
            return self._closers.get(first) == after - 1
        if type(node) in _AGREED or isinstance(node, exp.Connector | exp.Not):
            return self.call_name(node) is not None
        if isinstance(node, exp.Cast | exp.Bracket | exp.Dot | exp.Interval) and (
            isinstance(node.this, exp.Identifier) or (node.this and self._is_closed(node.this))
        ):
            return True
        first, after = self.run(node)
        return after - first == 1 or (self._closers.get(first + 1) == after - 1 and self.words[first][:1].isalpha())

    def _is_operand(self, node: exp.Expr, in_call: bool) -> bool:
        if isinstance(node, exp.Column):
            return True
        if not isinstance(node, _OPERANDS) or isinstance(node, exp.PropertyEQ | exp.Any | exp.All):
            return False
        anchored = [part for part in node.iter_expressions() if self._is_anchored(part)]
        if not anchored and self.index(node) is None:
            return False
        if isinstance(node, exp.Ordered | exp.Query | exp.Literal):
            return True
        run = first, after = self.run(node)
        if any(self.run(part) == run for part in anchored) or "," in self._outermost(run):
            return False  # sqlglot made it up
        before, behind = (_BEFORE_IN_A_CALL, _AFTER_IN_A_CALL) if in_call else (_BEFORE_AN_ARGUMENT, _AFTER_AN_ARGUMENT)
        if first and self.words[first - 1] in before and "".join(self.words[after : after + 1]) in behind:
            return True
        return self._is_closed(node)

    def _is_anchored(self, node: exp.Expr) -> bool:
        return any(part.meta_get("start") is not None for part in node.walk())

    def _outermost(self, run: Run) -> Iterator[str]:
        index = run[0]
        while index < run[1]:
            yield self.words[index]
            index = self._closers.get(index, index) + 1


@lru_cache(maxsize=4)
def spelling_of(parsed: Parsed) -> Spelling:
    return Spelling(parsed)


def has_cased_names(nodes: Iterator[exp.Expr] | list[exp.Expr]) -> bool:
    """The case of a key of a struct or of JSON is part of the value."""
    return any(isinstance(node, _CASED) for node in nodes)


def _is_quoted(text: str) -> bool:
    return not text.isascii() or not _QUOTES.isdisjoint(text)


def _closers(parsed: Parsed) -> dict[int, int]:
    closers, opened = {}, []
    for index, token in enumerate(parsed.tokens):
        kind: TokenType = token.token_type
        if kind in OPENERS:
            opened.append(index)
        elif kind in CLOSERS and opened:
            closers[opened.pop()] = index
    return closers
