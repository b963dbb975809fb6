"""Characters that come with text pasted from a page, a chat or a word processor, and that YAML reads as letters."""

import re
import unicodedata

SPACES = "".join(map(chr, (0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)))
# Not the joiners and the marks of direction, which some scripts and emoji need.
UNSEEN = "\xad\u200b\u2060\ufeff"
OPENING_QUOTES, CLOSING_QUOTES = "“”„‘’‚", "“”‘’"

_UNSEEN = re.compile(f"[{UNSEEN}]")
# Where YAML wants a space: in the indentation, after a dash or a colon, before a comment, at the end.
_FOR_A_SPACE = re.compile(rf"(?:^[- ]*|: *)([{SPACES}])|([{SPACES}]) *(?:[#\r]|$)|([{UNSEEN}])", re.MULTILINE)
_QUOTED = re.compile(f"[{OPENING_QUOTES}]([^{OPENING_QUOTES}]*)[{CLOSING_QUOTES}]")

CURLY = "YAML does not take curly quotes as quotes. Type straight ones in their place."


def misplaced(text: str, end: int | None = None) -> list[int]:
    """The offsets of invisible characters, and of odd spaces that stand where YAML wants a plain one."""
    return [found.start(found.lastindex or 0) for found in _FOR_A_SPACE.finditer(text[:end])]


def in_curly_quotes(text: str) -> bool:
    return bool(_QUOTED.fullmatch(text))


def as_it_looks(text: str) -> str:
    """An unquoted value, as one who saw it would have typed it."""
    trimmed = _UNSEEN.sub("", text).strip(f" {SPACES}")
    return trimmed[1:-1] if in_curly_quotes(trimmed) else trimmed


def with_plain_spaces(text: str) -> str:
    """As long as the text, so that offsets still hold. An invisible character takes no column, so it goes last."""
    lines = re.sub(f"[{SPACES}]", " ", text).split("\n")
    return "\n".join(_UNSEEN.sub("", line.rstrip("\r")).ljust(len(line)) for line in lines)


def sentence_for(character: str) -> str:
    name = "byte-order mark" if character == "\ufeff" else unicodedata.name(character).lower()
    name = name.replace("zero width", "zero-width")
    remedy = "Delete it." if character in UNSEEN else "Type a plain space in its place."
    return f"There is an unseen character here, the {name} (U+{ord(character):04X}). {remedy}"
