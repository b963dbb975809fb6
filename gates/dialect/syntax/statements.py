"""The whole text."""

from gates.dialect.outline import Outline
from gates.dialect.syntax import queries
from gates.dialect.syntax.keywords import WRITES
from gates.dialect.syntax.lexer import END
from gates.dialect.syntax.reader import Reader, Stuck

_QUERY_STARTS = frozenset({"select", "with"})


def read_outline(text: str, dialect: str) -> Outline:
    """For a dialect whose profile has a grammar."""
    reader = Reader(text, dialect)
    while reader.word != END:
        if not reader.take(";"):
            try:
                _statement(reader)
            except Stuck:
                while reader.word not in (";", END):
                    reader.advance()
    return reader.outline


def _statement(reader: Reader) -> None:
    if reader.word in WRITES:
        queries.write(reader, up_to=_QUERY_STARTS)
        if reader.word not in _QUERY_STARTS:
            return
    queries.query(reader)
    if reader.word in _QUERY_STARTS:
        reader.fail("the end of the query", "Join the two queries with UNION ALL, or make each a model of its own.")
    if reader.word not in (";", END):
        reader.fail("the end of the query", "Remove it, or mend what stands before it.")
