"""A native card's text as Metabase reads it: SQL, `{{tags}}` and `[[optional clauses]]`."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

_TOKEN = re.compile(r"\{\{\s*(?P<tag>[^{}]+?)\s*\}\}|\[\[|\]\]|--|/\*|'")
_COMMENT_ENDS = {"--": "\n", "/*": "*/"}
_QUOTES_AND_COMMENTS = re.compile(r"'[^']*'|--[^\n]*\n|/\*.*?\*/", re.DOTALL)


@dataclass(frozen=True)
class Tag:
    name: str


@dataclass(eq=False)
class Clause:
    parts: "list[Part]" = field(default_factory=list)


Part = str | Tag | Clause


def parse(text: str) -> list[Part]:
    """A comment hides tags and brackets, except inside a clause: there `--` is text like any other."""
    # For each open clause, and for the text itself: what it holds so far, and whether a quote is open in it.
    held: list[list[Part]] = [[]]
    quoted, at = [False], 0
    while token := _TOKEN.search(text, at):
        held[-1].append(text[at : token.start()])
        sign, at = token[0], token.end()
        if token["tag"]:
            held[-1].append(Tag(token["tag"]))
        elif sign == "[[":
            held.append([])
            quoted.append(quoted[-1])
        elif sign == "]]" and len(held) > 1:
            parts, is_quoted = held.pop(), quoted.pop()
            if any(not isinstance(part, str) for part in parts):
                held[-1].append(Clause(parts))
            else:  # with no tag in it, `[[1, 2]]` is an array
                held[-1] += ["[[", *parts, "]]"]
                quoted[-1] = is_quoted
        else:
            if sign in _COMMENT_ENDS and len(held) == 1 and not quoted[-1]:
                end = text.find(_COMMENT_ENDS[sign], at)
                at = len(text) if end < 0 else end + len(_COMMENT_ENDS[sign])
            quoted[-1] ^= sign == "'"
            held[-1].append(text[token.start() : at])
    held[-1].append(text[at:])
    return [*held[0], *(part for unclosed in held[1:] for part in ("[[", *unclosed))]


def tags_in(parts: Sequence[Part]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Tag):
            yield part.name
        elif isinstance(part, Clause):
            yield from tags_in(part.parts)


def commenting(parts: Sequence[Part], around: tuple[Clause, ...] = ()) -> list[tuple[Clause, ...]]:
    """The clauses that start a comment and leave it open, each after the clauses that it is in."""
    found = []
    for clause in (part for part in parts if isinstance(part, Clause)):
        if re.search(r"--|/\*", _QUOTES_AND_COMMENTS.sub(" ", render(clause.parts, None))):
            found.append((*around, clause))
        found += commenting(clause.parts, (*around, clause))
    return found


def render(parts: Sequence[Part], left_out: Collection[Clause] | None) -> str:
    """With the tags still in it. None leaves out every clause."""

    def text(part: Part) -> str:
        if isinstance(part, Clause):
            return " " if left_out is None or part in left_out else f" {render(part.parts, left_out)} "
        return part if isinstance(part, str) else f"{{{{{part.name}}}}}"

    return "".join(map(text, parts))
