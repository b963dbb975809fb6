"""A native card's template as plain SQL that reads the same tables and columns."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gates.impact.metabase.builder import Builder, Stage
from gates.impact.metabase.template import Clause, Part, Tag, commenting, parse, render, tags_in
from gates.impact.metabase.warehouse import Found, Warehouse

# Stands where another card's result does. What that card reads is added to what this one reads.
CARD_TABLE = "metabase_card"

_MAX_CHARACTERS = 2_000_000
_MAX_COMMENTING = 30
# A tag in a comment or in quotes stands for nothing that is read.
_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\{\{\s*(?P<tag>[^{}]+?)\s*\}\}""", re.DOTALL)
_VALUES = {"number": "1", "boolean": "true", "dimension": "true", "temporal-unit": "NULL"}

Tags = Mapping[str, Mapping[str, Any]]


@dataclass
class Native:
    warehouse: Warehouse
    found: Found
    # By id, or else by name.
    snippet: Callable[[int | None, str], Mapping[str, Any] | None]
    _size: int = 0

    def read(self, stage: Stage, builder: Builder) -> None:
        tags = dict(_tags(stage.get("template-tags")))
        parts = self._with_snippets(parse(stage["native"]), tags, ())
        values = {name: self._value(name, tags, builder) for name in tags_in(parts)}
        # `[[{{day}} --]] current_date` hides the rest of its line when it is in, so each such clause is tried alone.
        paths = commenting(parts)
        if len(paths) > _MAX_COMMENTING:
            self.found.problem = "It has too many optional clauses that start a comment."
        hiding = {path[-1] for path in paths}
        for left_out in (set(), None, hiding, *(hiding - set(path) for path in paths[:_MAX_COMMENTING])):
            self.found.sql[_replace_tags(render(parts, left_out), lambda name: values.get(name, "'x'"))] = None

    def _with_snippets(
        self, parts: list[Part], tags: dict[str, Mapping[str, Any]], within: tuple[str, ...]
    ) -> list[Part]:
        expanded: list[Part] = []
        for part in parts:
            if isinstance(part, Clause):
                part.parts = self._with_snippets(part.parts, tags, within)
            if not isinstance(part, Tag) or part.name.partition(":")[0].strip() != "snippet":
                expanded.append(part)
                continue
            snippet = self.snippet(tags.get(part.name, {}).get("snippet-id"), part.name.partition(":")[2].strip())
            if snippet is None or part.name in within or self._size > _MAX_CHARACTERS:
                self.found.problem = "It uses a snippet that is gone, hidden from this account, or includes itself."
                continue
            tags.update({**_tags(snippet.get("template_tags")), **tags})
            self._size += len(snippet["content"]) + 1
            # It may end in a comment.
            expanded += [*self._with_snippets(parse(snippet["content"]), tags, (*within, part.name)), "\n"]
        return expanded

    def _value(self, name: str, tags: Tags, builder: Builder) -> str:
        tag = tags.get(name, {})
        if card := re.match(r"#(\d+)", name):
            self.found.cards[int(tag.get("card-id") or card[1])] = None
            return f"(SELECT * FROM {CARD_TABLE})"
        if tag.get("type") == "table":
            table = self.warehouse.tables.get(tag.get("table-id", 0))
            if table is None or not all(re.fullmatch(r"\w*", part) for part in table[1:]):
                self.found.problem = "Its table variable names no table that can be told."
                return CARD_TABLE
            return ".".join(filter(None, table[1:]))
        kind = tag.get("type", "")
        if kind in ("dimension", "temporal-unit"):
            # Metabase 66 gives the field as `field-id`, and earlier releases as `dimension`.
            field = tag.get("dimension") or ["field", tag.get("field-id")]
            builder.clauses(field, [])
            builder.shown(field, [])
            # With an alias, that name stands in the SQL, and it may be of another column than the field.
            if re.fullmatch(r"\w+(\.\w+)*", alias := tag.get("alias") or ""):
                return f"({alias} IS NULL)" if kind == "dimension" else alias
        return _VALUES.get(kind, "'x'")


def _tags(written: Any) -> Tags:
    return {tag["name"]: tag for tag in written} if isinstance(written, list) else written or {}


def _replace_tags(text: str, value: Callable[[str], str]) -> str:
    return _TOKEN.sub(lambda token: value(token["tag"]) if token["tag"] else token[0], text)
