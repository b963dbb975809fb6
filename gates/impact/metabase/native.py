"""A native card's template as plain SQL that reads the same tables and columns."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gates.impact.metabase.builder import Builder, Stage
from gates.impact.metabase.warehouse import Found, Warehouse

# Stands where another card's result does. What that card reads is added to what this one reads.
CARD_TABLE = "metabase_card"

_MAX_CHARACTERS = 2_000_000
# Tags in comments and in quotes are no tags.
_TOKEN = re.compile(r"--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|\{\{\s*(?P<tag>[^{}]+?)\s*\}\}", re.DOTALL)
# The innermost. With no tag in it, `[[1, 2]]` is an array.
_OPTIONAL = re.compile(r"\[\[((?:(?!\[\[|\]\]).)*?\{\{(?:(?!\[\[|\]\](?!\])).)*)\]\]", re.DOTALL)
_VALUES = {"number": "1", "boolean": "true", "dimension": "true", "temporal-unit": "NULL"}

Tags = Mapping[str, Mapping[str, Any]]


@dataclass
class Native:
    warehouse: Warehouse
    found: Found
    # By id, or else by name.
    snippet: Callable[[int | None, str], Mapping[str, Any] | None]

    def read(self, stage: Stage, builder: Builder) -> None:
        tags = dict(_tags(stage.get("template-tags")))
        text = self._with_snippets(stage["native"], tags, ())
        # Both ways, because `[[{{day}} --]] current_date` hides its default when the clause is in.
        for kept in (r" \1 ", " "):
            variant, count = text, 1
            while count:
                variant, count = _OPTIONAL.subn(kept, variant)
            self.found.sql[_replace_tags(variant, lambda name: self._value(name, tags, builder))] = None

    def _with_snippets(self, text: str, tags: dict[str, Mapping[str, Any]], within: tuple[str, ...]) -> str:
        size = len(text)

        def expand(name: str) -> str:
            nonlocal size
            kind, _, title = name.partition(":")
            if kind.strip() != "snippet":
                return f"{{{{{name}}}}}"
            snippet = self.snippet(tags.get(name, {}).get("snippet-id"), title.strip())
            if snippet is None or name in within or size > _MAX_CHARACTERS:
                self.found.problem = "It uses a snippet that is gone, hidden from this account, or includes itself."
                return ""
            tags.update({**_tags(snippet.get("template_tags")), **tags})
            content = self._with_snippets(snippet["content"], tags, (*within, name))
            size += len(content)
            return f"{content}\n"  # it may end in a comment

        return _replace_tags(text, expand)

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
        # Metabase 66 gives the field as `field-id`, and earlier releases as `dimension`.
        builder.clauses([tag.get("dimension"), ["field", tag.get("field-id")]], [])
        return _VALUES.get(tag.get("type", ""), "'x'")


def _tags(written: Any) -> Tags:
    return {tag["name"]: tag for tag in written} if isinstance(written, list) else written or {}


def _replace_tags(text: str, value: Callable[[str], str]) -> str:
    return _TOKEN.sub(lambda token: value(token["tag"]) if token["tag"] else token[0], text)
