"""Source text as lines of escaped, coloured HTML."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape
from itertools import pairwise
from typing import NamedTuple

from django.utils.safestring import SafeString
from pygments.lexers.data import YamlLexer
from pygments.lexers.sql import SqlLexer
from pygments.token import Token

from changesets.review import diff_sides

# Longer files and lines are shown in one colour: some of the lexers' patterns are quadratic in a line's length.
MAX_COLOURED = 100_000
MAX_COLOURED_WIDTH = 500
STYLES = (
    (Token.Comment, "remark"),
    (Token.Keyword, "keyword"),
    (Token.Name.Builtin, "label"),
    (Token.Name.Tag, "label"),
    (Token.String, "literal"),
    (Token.Number, "literal"),
)
LINE_END = diff_sides.LINE_END
# Control, zero-width and direction characters could make SQL read otherwise than it runs.
INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]")


class Span(NamedTuple):
    start: int
    end: int
    style: str


class Line(NamedTuple):
    text: str
    spans: tuple[Span, ...] = ()

    def html(self, marks: Sequence[Span] = ()) -> SafeString:
        """`marks` are styled on top of the colours."""
        styles = [""] * len(self.text)
        for start, end, style in (*self.spans, *marks):
            styles[start:end] = [f"{earlier} {style}" for earlier in styles[start:end]]
        cuts = [at for at in range(len(styles)) if at == 0 or styles[at] != styles[at - 1]]
        pieces = []
        for start, end in pairwise([*cuts, len(styles)]):
            piece = INVISIBLE.sub(_spelled_out, escape(self.text[start:end]))
            piece = diff_sides.STRAY_BYTE.sub(_marked_byte, piece)
            pieces.append(f'<span class="{styles[start].strip()}">{piece}</span>' if styles[start] else piece)
        return SafeString("".join(pieces))


def lines_of(text: str, path: str) -> tuple[Line, ...]:
    texts = LINE_END.split(text.removeprefix("\ufeff"))
    if not texts[-1]:
        texts.pop()
    suffix = path.rpartition(".")[2].lower()
    is_long = len(text) > MAX_COLOURED or any(len(each) > MAX_COLOURED_WIDTH for each in texts)
    if is_long or suffix not in ("sql", "yml", "yaml"):
        return tuple(Line(each) for each in texts)
    return _coloured(tuple(texts), suffix)


@lru_cache(maxsize=128)
def _coloured(texts: tuple[str, ...], suffix: str) -> tuple[Line, ...]:
    # The text shown is always the file's own: a lexer only says where colours go.
    return tuple(Line(text, spans) for text, spans in zip(texts, _spans(texts, suffix), strict=False))


def _spans(texts: Sequence[str], suffix: str) -> Iterator[tuple[Span, ...]]:
    lexer = SqlLexer() if suffix == "sql" else YamlLexer()
    spans: list[Span] = []
    column = done = 0
    for _, token, value in lexer.get_tokens_unprocessed("\n".join(texts) + "\n"):
        style = next((style for kind, style in STYLES if token in kind), None)
        for index, piece in enumerate(value.split("\n")):
            if index:
                yield tuple(spans)
                spans, column, done = [], 0, done + 1
            if style:
                spans.append(Span(column, column + len(piece), style))
            column += len(piece)
    yield from [()] * (len(texts) - done)


def _spelled_out(match: re.Match[str]) -> str:
    return f'<span class="invisible">U+{ord(match[0]):04X}</span>'


def _marked_byte(match: re.Match[str]) -> str:
    byte, letter = f"0x{ord(match[0]) & 0xFF:02X}", diff_sides.readable(match[0])
    shown = letter if letter.isprintable() and letter != "\ufffd" else byte
    return f'<span class="stray" title="Byte {byte}">{shown}</span>'
