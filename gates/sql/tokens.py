"""Runs of tokens, for respelling what the parser cannot read as something that it can."""

from collections.abc import Iterator
from functools import cache

from sqlglot.tokenizer_core import Token, TokenType

from gates.sql.positions import CLOSERS, OPENERS

Tokens = list[Token]
_QUOTED = frozenset(kind for kind in TokenType if kind.name.endswith("STRING")) | {TokenType.IDENTIFIER}


def outermost(tokens: Tokens, start: int = 0) -> Iterator[int]:
    """The indexes of those in no further brackets, up to the bracket that closes around `start`."""
    depth = 0
    for at in range(start, len(tokens)):
        kind = tokens[at].token_type
        depth -= kind in CLOSERS
        if depth < 0:
            return
        if depth == 0:
            yield at
        depth += kind in OPENERS


def end_of(tokens: Tokens, start: int) -> int:
    """The index of the bracket that closes around `start`, or else the end."""
    return max(outermost(tokens, start), default=start - 1) + 1


def start_of(tokens: Tokens, closer: int) -> int:
    """The index of the bracket that this one closes."""
    depth = 0
    for at in range(closer, -1, -1):
        depth += (tokens[at].token_type in CLOSERS) - (tokens[at].token_type in OPENERS)
        if depth == 0:
            return at
    return 0


def follows_with(tokens: Tokens, index: int) -> bool:
    """Whether the query that this token is in has had nothing but CTEs so far."""
    depth, following = 0, ""
    for token in (tokens[at] for at in range(index - 1, -1, -1)):
        depth += (token.token_type is TokenType.R_PAREN) - (token.token_type is TokenType.L_PAREN)
        if depth < 0 or (depth == 0 and token.token_type in (TokenType.WITH, TokenType.SELECT, TokenType.FROM)):
            return token.token_type is TokenType.WITH and following != "ordinality"
        following = word_of(token)
    return False


def word_of(token: Token) -> str:
    """In lower case. A string or a quoted name is no word."""
    return "'" if token.token_type in _QUOTED else token.text.lower()


def split(tokens: Tokens) -> list[Tokens]:
    """At the commas."""
    commas = [at for at in outermost(tokens) if tokens[at].token_type is TokenType.COMMA]
    items = (tokens[start + 1 : end] for start, end in zip([-1, *commas], [*commas, len(tokens)], strict=True))
    return [item for item in items if item]


def made(place: Token, *parts: str | Tokens) -> Tokens:
    """Text among the parts becomes tokens at `place`."""
    tokens: Tokens = []
    for part in parts:
        if isinstance(part, str):
            tokens += [Token(kind, text, place.line, place.col, place.start, place.end) for kind, text in _read(part)]
        else:
            tokens += part
    return tokens


@cache
def _read(text: str) -> list[tuple[TokenType, str]]:
    from sqlglot.dialects.duckdb import DuckDB  # most projects have no rare form, and many another dialect

    return [(token.token_type, token.text) for token in DuckDB().tokenize(text)]
