"""Where a node of a syntax tree was written.

sqlglot keeps positions only for names, literals, `*` and plain function names. The tokens that a node's positions
cover are therefore widened, a token at a time, until they parse to that same node.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import Token, TokenType

Span = tuple[int, int]
# The indexes of a first and a last token.
_Run = tuple[int, int]

OPENERS = frozenset({TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE})
CLOSERS = frozenset({TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE})
_MAX_WIDENING = 24
# Tokens parsed again for one node, past which the nearest guess stands.
_MAX_EFFORT = 50_000
_NAMES = (exp.Identifier, exp.Column, exp.Literal, exp.Star)
_SORT_WORDS = frozenset({"asc", "desc", "nulls", "first", "last"})


class Positions:
    def __init__(self, text: str, tokens: Sequence[Token], dialect: Dialect) -> None:
        self._text, self._tokens, self._dialect = text, tokens, dialect
        self._starts = [token.start for token in tokens]
        self._runs: dict[int, tuple[exp.Expr, _Run]] = {}

    def span(self, node: exp.Expr) -> Span:
        if not self._tokens:
            return 0, len(self._text)
        first, last = self._run(node)
        return self._tokens[first].start, self._tokens[last].end + 1

    def _run(self, node: exp.Expr) -> _Run:
        if id(node) not in self._runs:
            # The node is kept too, so that its id is not used again.
            self._runs[id(node)] = (node, self._find(node))
        return self._runs[id(node)][1]

    def _find(self, node: exp.Expr) -> _Run:
        if isinstance(node.parent, exp.Case) and node.arg_key == "ifs":
            return self._branch(node.parent, node.index or 0)
        known = self._known(node)
        if node.parent is None and (not known or isinstance(node, exp.Query)):
            return self._statement(min(known, default=0))
        if not known:
            return self._search(node)
        core = self._balance(min(known), max(known))
        if isinstance(node, _NAMES) and not (isinstance(node, exp.Column) and node.is_star):
            return core
        first, last = self._first_match(node, self._widenings(*core)) or core
        if isinstance(node, exp.Ordered | exp.Order):
            # Spelling out a default changes nothing in the tree.
            while last + 1 < len(self._tokens) and self._tokens[last + 1].text.lower() in _SORT_WORDS:
                last += 1
        return first, last

    def _known(self, node: exp.Expr) -> list[int]:
        """The tokens of the node that sqlglot kept a position for."""
        starts = (part.meta_get("start") for part in node.walk())
        return [bisect_right(self._starts, start) - 1 for start in starts if start is not None]

    def _statement(self, inside: int) -> _Run:
        ends = [index for index, token in enumerate(self._tokens) if token.token_type is TokenType.SEMICOLON]
        first = max((index + 1 for index in ends if index < inside), default=0)
        return first, min((index - 1 for index in ends if index > inside), default=len(self._tokens) - 1)

    def _branch(self, case: exp.Case, index: int) -> _Run:
        first, last = self._run(case)
        marks, depth = [], 0
        for position in range(first, last + 1):
            kind = self._tokens[position].token_type
            if depth == 1 and kind in (TokenType.WHEN, TokenType.ELSE, TokenType.END):
                marks.append(position)
            depth += (kind is TokenType.CASE) - (kind is TokenType.END)
        return (marks[index], marks[index + 1] - 1) if index + 1 < len(marks) else (first, last)

    def _unmatched(self, first: int, last: int) -> tuple[int, int]:
        """How many brackets the tokens close without opening, and open without closing."""
        closed = opened = 0
        for token in self._tokens[first : last + 1]:
            if token.token_type in OPENERS:
                opened += 1
            elif token.token_type in CLOSERS:
                closed, opened = (closed, opened - 1) if opened else (closed + 1, 0)
        return closed, opened

    def _balance(self, first: int, last: int) -> _Run:
        closed, opened = self._unmatched(first, last)
        while closed and first > 0:
            first -= 1
            closed += (self._tokens[first].token_type in CLOSERS) - (self._tokens[first].token_type in OPENERS)
        while opened and last + 1 < len(self._tokens):
            last += 1
            opened += (self._tokens[last].token_type in OPENERS) - (self._tokens[last].token_type in CLOSERS)
        return first, last

    def _widenings(self, first: int, last: int) -> Iterator[_Run]:
        """Narrowest first."""
        for extra in range(_MAX_WIDENING):
            for left in range(min(extra, first) + 1):
                if last + extra - left < len(self._tokens):
                    yield first - left, last + extra - left

    def _search(self, node: exp.Expr) -> _Run:
        """A node with no position at all, such as NULL or a type, among the tokens of its parent."""
        assert node.parent is not None
        first, last = self._run(node.parent)
        taken = set(self._known(node.parent))
        twins = (other for other in node.parent.dfs() if type(other) is type(node) and other == node)
        found = None
        for twin in twins:
            found = self._first_match(node, self._runs_between(found[1] + 1 if found else first, last, taken))
            if twin is node or found is None:
                break
        return found or (first, last)

    def _runs_between(self, first: int, last: int, taken: set[int]) -> Iterator[_Run]:
        for start in range(first, last + 1):
            for end in range(start, min(start + _MAX_WIDENING, last + 1)):
                if end in taken or self._tokens[start].token_type is TokenType.PLUS:  # `+ x` parses as `x`
                    break
                yield start, end

    def _first_match(self, node: exp.Expr, runs: Iterator[_Run]) -> _Run | None:
        effort = 0
        for first, last in runs:
            effort += last - first + 1
            if effort > _MAX_EFFORT + len(self._tokens):
                break
            if self._unmatched(first, last) == (0, 0) and self._parses_to(node, first, last):
                return first, last
        return None

    def _parses_to(self, node: exp.Expr, first: int, last: int) -> bool:
        tokens = list(self._tokens[first : last + 1])
        if isinstance(node, exp.Var):
            return first == last and tokens[0].text.lower() == node.name.lower()
        parser = self._dialect.parser()
        try:
            return parser.parse_into(_read_as(node, parser.EXPRESSION_PARSERS), tokens, self._text) == [node]
        except Exception:  # as in parsing the whole: any error means "not this"
            return False


def _read_as(node: exp.Expr, readable: "Mapping[type[exp.Expr], object]") -> type[exp.Expr]:
    if isinstance(node.parent, exp.From | exp.Join) and node.arg_key == "this":
        return exp.Table
    if isinstance(node, exp.UNWRAPPED_QUERIES):
        return exp.Select
    if type(node) in readable and not isinstance(node, exp.Window | exp.Tuple):
        return type(node)
    return exp.Expr
