"""SQL text to a syntax tree: once for each text, and within limits."""

import hashlib
import logging
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from gates.common.cache import SizedCache
from gates.profiles import profile_of
from gates.sandbox.budget import BudgetSpent, budget
from gates.sql.positions import CLOSERS, OPENERS, Positions, Span
from gates.sql.rare_forms import plainer
from gates.sql.retagging import retag_names

MAX_BYTES = 2 * 1024 * 1024
MAX_DEPTH = 200
MAX_SECONDS = 2.5
TOO_COMPLEX = "The statement is too complex to parse within the parser's budget."
# A tree takes about a hundred times the memory of its text.
# A parsed and bound statement takes about 250 bytes for each character, so this is about 600 MB.
CACHED_CHARACTERS = 2_500_000
_STRUCTURE = frozenset({*OPENERS, *CLOSERS, TokenType.CASE, TokenType.END, TokenType.SEMICOLON})

# Its warnings quote the author's SQL.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Fault:
    """Why a text has no tree."""

    kind: Literal["size", "depth", "budget", "syntax", "empty", "several", "not_a_query"]
    start: int
    end: int
    message: str


@dataclass(frozen=True, eq=False)
class Parsed:
    """Shared between all who parse the same text: copy a tree before changing it."""

    text: str
    dialect: str
    # Without their comments. A token's `end` is its last character.
    tokens: tuple[Token, ...] = ()
    # The first statement, whatever it is, if it parses.
    first: exp.Expr | None = None
    faults: tuple[Fault, ...] = ()
    _positions: list[Positions] = field(default_factory=list, repr=False)
    # The tree is of a plainer form with the same names in it, and may not mean the same.
    approximate: bool = False
    # See `Plainer`.
    names_added: dict[int, list[Token]] = field(default_factory=dict)

    @property
    def tree(self) -> exp.Expr | None:
        """The query, if the text is exactly one. sqlglot is lenient: only the Dialect gate says that it is valid."""
        return None if self.faults else self.first

    def span(self, node: exp.Expr) -> Span:
        """The offsets of the whole construct as written. For a node that sqlglot made up, those of its parent."""
        if not self._positions:
            self._positions.append(Positions(self.text, self.tokens, sqlglot_dialect(self.dialect)))
        return self._positions[0].span(node)

    def written(self, node: exp.Expr) -> str:
        start, end = self.span(node)
        return self.text[start:end]


@cache
def sqlglot_dialect(dialect: str) -> Dialect:
    """What a dialect of `redline.yml`, or a dbt adapter, is parsed as. An unknown one is general SQL."""
    try:
        return Dialect.get_or_raise(profile_of(dialect).parsed_as or (dialect if dialect.isalnum() else ""))
    except ValueError:
        return Dialect()


_RECENT: SizedCache[Parsed] = SizedCache(CACHED_CHARACTERS)


def parse(text: str, dialect: str) -> Parsed:
    """Never raises."""
    return _RECENT.get((text, dialect)) or _RECENT.put((text, dialect), _parse_within_limits(text, dialect), len(text))


def _parse_within_limits(text: str, dialect: str) -> Parsed:
    content = text.encode(errors="surrogatepass")
    if len(content) > MAX_BYTES:
        message = f"The statement has {len(content):,} bytes, and the limit is {MAX_BYTES:,}."
        return Parsed(text, dialect, faults=(Fault("size", *opening(text), message),))
    try:
        with budget(f"parse {hashlib.sha256(content).hexdigest()} {dialect}", MAX_SECONDS):
            return _parse(text, dialect)
    except BudgetSpent:
        return Parsed(text, dialect, faults=(Fault("budget", *opening(text), TOO_COMPLEX),))


def opening(text: str) -> Span:
    """The start of the first line that is not blank: the place for a fault of the whole statement."""
    start = len(text) - len(text.lstrip())
    return start, start + len(text[start : start + 60].partition("\n")[0].rstrip())


def _parse(text: str, dialect: str) -> Parsed:
    tokenizer = sqlglot_dialect(dialect).tokenizer()
    try:
        tokens = tuple(tokenizer.tokenize(text))
    except TokenError:
        read = tuple(tokenizer.tokens)
        offset = read[-1].end + 1 if read else 0
        start, end = opening(text[offset:])
        fault = Fault("syntax", offset + start, offset + end, "A quote or comment is not closed.")
        return Parsed(text, dialect, read, faults=(fault,))
    statements, too_deep = _split(tokens)
    if too_deep:
        fault = Fault("depth", too_deep.start, too_deep.end + 1, f"The statement nests more than {MAX_DEPTH} deep.")
        return Parsed(text, dialect, tokens, faults=(fault,))
    if not statements:
        return Parsed(text, dialect, tokens, faults=(Fault("empty", *opening(text), "There is no statement."),))
    if profile_of(dialect).grammar:
        retag_names(statements[0])
    plain = plainer(statements[0], dialect)
    first, faults = _parse_statement(text, dialect, plain.tokens or statements[0])
    faults += [
        Fault("several", more[0].start, more[-1].end + 1, "A model is one statement, and this is another.")
        for more in statements[1:]
    ]
    return Parsed(text, dialect, tokens, first, tuple(faults), [], plain.tokens != statements[0], plain.names_added)


def _split(tokens: tuple[Token, ...]) -> tuple[list[list[Token]], Token | None]:
    """The statements, and the token at which nesting passes the limit."""
    statements: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        if token.comments:
            # sqlglot obeys directions in comments, such as `sqlglot.meta`, which no engine does.
            token.comments = []
        kind = token.token_type
        if kind not in _STRUCTURE:
            statements[-1].append(token)
            continue
        if kind is TokenType.SEMICOLON:
            statements.append([])
            continue
        statements[-1].append(token)
        if kind in OPENERS or kind is TokenType.CASE:
            depth += 1
            if depth > MAX_DEPTH:
                return [], token
        elif depth and (kind in CLOSERS or kind is TokenType.END):
            depth -= 1
    return [statement for statement in statements if statement], None


def _parse_statement(text: str, dialect: str, tokens: list[Token]) -> tuple[exp.Expr | None, list[Fault]]:
    whole = (tokens[0].start, tokens[-1].end + 1)
    try:
        trees = sqlglot_dialect(dialect).parser().parse(list(tokens), text)
    except (RecursionError, MemoryError):
        raise
    except Exception as error:  # its builders raise all sorts on arguments that they do not expect
        told = error.errors[0] if isinstance(error, ParseError) and error.errors else {}
        place = (told.get("line"), told.get("col"))
        token = next((token for token in tokens if (token.line, token.col) == place), tokens[0])
        return None, [Fault("syntax", token.start, token.end + 1, "The statement cannot be parsed here.")]
    tree = trees[0] if trees else None
    if isinstance(tree, exp.Query | exp.Values):
        return tree, []
    return tree, [Fault("not_a_query", *whole, "This is not a query.")]
