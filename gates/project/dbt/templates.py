"""A model's or macro's Jinja, read without running it: its code less comments and layout, and its branches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import jinja2

_LEXER = jinja2.Environment(keep_trailing_newline=True)
# Quoted text, a comment, a word, or any other character. Jinja inside a comment still runs, so it is kept.
_SQL = re.compile(r"""'(?:[^'\\]|\\.)*'|"[^"]*"|\$\$.*?\$\$|(--[^\n]*|/\*.*?\*/)|\0\d+\0|(\w+)|\S""", re.DOTALL)
_TAG = re.compile(r"\0(\d+)\0")
# What may answer otherwise in another run.
OF_THE_RUN = frozenset(
    {"is_incremental", "should_full_refresh", "target", "env_var", "flags", "run_query", "load_result"}
    | {"load_relation", "get_relation", "get_columns_in_relation", "selected_resources"}
)
_LOOP_WORDS = frozenset({"if", "elif", "else", "not", "and", "or", "loop", "first", "last", "index", "index0"})


@dataclass(frozen=True)
class Part:
    kind: Literal["sql", "expression", "statement"]
    # SQL as it is written; a tag as its tokens, with one kind of quotes.
    text: str
    # A tag's names, and the text of its strings.
    words: frozenset[str] = frozenset()

    @property
    def keyword(self) -> str:
        return self.text.partition(" ")[0] if self.kind == "statement" else ""


@dataclass(frozen=True)
class Branch:
    """One arm of an `if`."""

    # The tags that lead into it, from the outermost `if`.
    conditions: tuple[Part, ...]
    # Where its body is among the template's parts.
    start: int
    end: int
    code: str
    # Its own SQL, without that of the branches inside it.
    pieces: tuple[str, ...]
    words: frozenset[str]
    has_output: bool

    def shows_in(self, compiled: str) -> bool:
        """`compiled` has been through `bare_sql`."""
        return bool(self.pieces) and all(piece in compiled for piece in self.pieces)


@dataclass(frozen=True)
class Template:
    # Without a `config()` that is the same in every run, whose effect the manifest has.
    parts: tuple[Part, ...]
    code: str
    words: frozenset[str]
    # Not those that ask only where a loop stands, all of which a compile shows.
    branches: tuple[Branch, ...]


@lru_cache(maxsize=8192)
def template_of(raw: str) -> Template:
    try:
        parts = tuple(part for part in _parts(raw) if not _is_plain_config(part))
    except jinja2.TemplateSyntaxError:  # such as a Python model
        parts = (Part("expression", raw),)
    return Template(parts, _code(parts), _words(parts), tuple(_branches(parts)))


@lru_cache(maxsize=1024)
def bare_sql(text: str) -> str:
    """With no comments, one space between tokens, and words in lower case."""
    tokens = (
        " ".join(_tags(found[1])) if found[1] else (found[2] or "").lower() or found[0] for found in _SQL.finditer(text)
    )
    return " ".join(filter(None, tokens))


def _tags(comment: str) -> list[str]:
    return [found[0] for found in _TAG.finditer(comment)]


def _parts(raw: str) -> Iterator[Part]:
    tokens: list[str] = []
    words: set[str] = set()
    sql = ""
    for _, kind, text in _LEXER.lex(raw):
        if kind == "data":
            sql += text
        elif kind in ("variable_begin", "block_begin"):
            yield from [Part("sql", sql)] if sql else []
            sql, tokens, words = "", [], set()
        elif kind in ("variable_end", "block_end"):
            yield Part("expression" if kind == "variable_end" else "statement", " ".join(tokens), frozenset(words))
        elif kind in ("name", "string"):
            tokens.append(text if kind == "name" else f"'{text[1:-1]}'")
            words.add(text if kind == "name" else text[1:-1])
        elif kind in ("operator", "integer", "float"):
            tokens.append(text)
    yield from [Part("sql", sql)] if sql else []


def _is_plain_config(part: Part) -> bool:
    is_config = part.kind == "expression" and part.text.startswith("config (") and part.text.endswith(")")
    return is_config and part.words.isdisjoint(OF_THE_RUN | {"var"})


def _code(parts: Sequence[Part]) -> str:
    # A tag may stand inside a string, so the SQL around it is read in one piece.
    joined = "".join(
        part.text.replace("\0", "") if part.kind == "sql" else f"\0{at}\0" for at, part in enumerate(parts)
    )
    return _TAG.sub(lambda found: f"{{{parts[int(found[1])].text}}}", bare_sql(joined))


def _words(parts: Sequence[Part]) -> frozenset[str]:
    return frozenset(word for part in parts for word in part.words)


def _branches(parts: Sequence[Part]) -> Iterator[Branch]:
    # For each `if` that is open: its tags so far, where the present arm starts, and that arm's own SQL.
    opened: list[tuple[list[Part], int, list[str]]] = []
    for at, part in enumerate(parts):
        if part.keyword in ("if", "for"):
            opened.append(([part], at + 1, []))
        elif part.keyword in ("elif", "else", "endif", "endfor") and opened:
            conditions = tuple(tag for tags, _, _ in opened for tag in tags if tags[0].keyword == "if")
            tags, start, pieces = opened.pop()
            if tags[0].keyword == "if" and not _words(tags) <= _LOOP_WORDS:
                body = parts[start:at]
                output = any(each.kind == "expression" or (each.kind == "sql" and bare_sql(each.text)) for each in body)
                yield Branch(conditions, start, at, _code(body), tuple(pieces), _words(body), output)
            if part.keyword in ("elif", "else"):
                opened.append(([*tags, part], at + 1, []))
        elif part.kind == "sql" and opened:
            # Next to a quote that a tag stands in, it cannot be told what is a string.
            opened[-1][2].extend(
                filter(None, [bare_sql(re.split("['\"]", part.text)[0] if _splits(part) else part.text)])
            )


def _splits(part: Part) -> bool:
    return part.text.count("'") % 2 == 1 or part.text.count('"') % 2 == 1
