"""YAML text to a tree that keeps positions.

Built from the parser's events, because PyYAML's own loader keeps the last of two equal keys silently,
reads a key called `on` or `no` as a boolean, and sets no bound on depth or aliases.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from gates.project import lookalikes
from gates.project.yaml_faults import explain, forbidden_character

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 500_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, bool | None] = {
    spelling: value
    for words, value in ((("true", "yes", "on"), True), (("false", "no", "off"), False), (("null", "~", ""), None))
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9_]{0,99})")
_FLOAT = re.compile(r"[-+]?([0-9]{1,99}\.[0-9]*|\.[0-9]+|[0-9]{1,99}(?=[eE]))([eE][-+]?[0-9]{1,2})?")
_STRING_TAG = "tag:yaml.org,2002:str"
# Keys that take any text: prose is left as it is, and a label is read as it looks.
_PROSE, _LABELS, _COMPARED = ("description", "message"), ("meta", "config"), "value"


class YamlSyntaxError(Exception):
    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(problem)
        self.offset = offset


@dataclass(slots=True)
class Node:
    """A scalar's text, a list, or a mapping of key to (key node, value node), at `text[start:end]`."""

    content: "str | list[Node] | dict[str, tuple[Node, Node]]"
    start: int
    end: int
    # For a scalar: "" if it is plain, else the character that opens it.
    style: str = ""
    # Values and levels in it, aliases written out.
    size: int = 1
    height: int = 1
    # Set when a schema wants text where YAML reads a number or a boolean.
    as_text: bool = False

    def value(self) -> Any:
        content = self.content
        if isinstance(content, dict):
            return {key: node.value() for key, (_, node) in content.items()}
        if isinstance(content, list):
            return [node.value() for node in content]
        if self.style or self.as_text:
            return content
        if content in _WORDS:
            return _WORDS[content]
        if _INTEGER.fullmatch(content):
            return int(content.replace("_", ""))
        return float(content) if _FLOAT.fullmatch(content) else content


def compose(text: str) -> Node:
    """An empty document is an empty mapping."""
    try:
        root = _Composer(yaml.parse(text, Loader=_LOADER)).document()
    except yaml.MarkedYAMLError as error:
        offset, sentence = explain(text, error)
        raise YamlSyntaxError(offset, f"This is not valid YAML. {sentence}") from None
    except (yaml.YAMLError, UnicodeError):
        raise YamlSyntaxError(*forbidden_character(text)) from None
    # A label or a rule's value that only looks right would match nothing, and nobody would see why.
    for node, is_label in () if text.isascii() else _unquoted(root):
        if is_label and isinstance(node.content, str):
            node.content = lookalikes.as_it_looks(node.content)
    return root


def pasted_characters(text: str, root: Node) -> Iterator[tuple[int, str]]:
    """Where a name only looks right, and the sentence for it. A column may have such a name, so it is no fault."""
    for node, is_label in _unquoted(root):
        written = "" if is_label else text[node.start : node.end]
        if odd := lookalikes.misplaced(written):
            yield node.start + odd[0], lookalikes.sentence_for(written[odd[0]])
        elif lookalikes.in_curly_quotes(written):
            yield node.start, lookalikes.CURLY


def _unquoted(node: Node, *, is_label: bool = False) -> Iterator[tuple[Node, bool]]:
    """Keys and values beyond ASCII, but for prose, each with whether it is a label's or a rule's value."""
    if isinstance(node.content, dict):
        for name, (key, value) in node.content.items():
            yield from _unquoted(key)
            if not isinstance(value.content, str):
                yield from _unquoted(value, is_label=is_label or name in (*_LABELS, _COMPARED))
            elif name not in _PROSE:
                yield from _unquoted(value, is_label=is_label or name == _COMPARED)
    elif isinstance(node.content, list):
        for each in node.content:
            yield from _unquoted(each, is_label=is_label)
    elif not node.style and not node.content.isascii():
        yield node, is_label


class _Composer:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Node] = {}
        self._aliased = 0

    def document(self) -> Node:
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 1)
                if node.content == "" and not node.style:
                    continue
                if root is not None:
                    raise YamlSyntaxError(node.start, "A second YAML document starts here; a file holds one.")
                root = node
        return root or Node({}, 0, 0)

    def _node(self, event: Any, depth: int) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        node = self._alias(event) if isinstance(event, yaml.AliasEvent) else None
        if depth + (node.height if node else 1) - 1 > MAX_DEPTH:
            raise YamlSyntaxError(start, f"The file is nested deeper than the limit of {MAX_DEPTH} levels.")
        if node:
            return node
        if event.tag not in (None, _STRING_TAG):
            raise YamlSyntaxError(start, "YAML tags are not read. Put text that starts with `!` in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            node = Node(event.value, start, end, event.style or "", as_text=event.tag is not None)
        else:
            node = self._collection(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any) -> Node:
        node = self._anchors.get(event.anchor)
        if node is None:
            raise YamlSyntaxError(event.start_mark.index, f"The alias `*{event.anchor}` has no anchor before it.")
        self._aliased += node.size
        if self._aliased > MAX_ALIASED_VALUES:
            problem = f"The file's aliases stand for more than the limit of {MAX_ALIASED_VALUES:,} values."
            raise YamlSyntaxError(event.start_mark.index, problem)
        return node

    def _collection(self, opening: Any, depth: int) -> Node:
        children = []
        size = height = 1
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            child = self._node(event, depth + 1)
            children.append(child)
            size, height = size + child.size, max(height, child.height + 1)
        content = _mapping(children) if isinstance(opening, yaml.MappingStartEvent) else children
        start = opening.start_mark.index
        return Node(content, start, max(start, children[-1].end) if children else start + 2, "", size, height)


def _mapping(children: list[Node]) -> dict[str, tuple[Node, Node]]:
    merged: dict[str, tuple[Node, Node]] = {}
    own: dict[str, tuple[Node, Node]] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.content, str):
            raise YamlSyntaxError(key.start, "A key must be plain text. Put it in quotes.")
        if key.content == "<<" and not key.style:
            for source in value.content if isinstance(value.content, list) else [value]:
                if not isinstance(source.content, dict):
                    raise YamlSyntaxError(key.start, "`<<` merges mappings only.")
                merged = source.content | merged
        elif key.content in own:
            raise YamlSyntaxError(key.start, f"The key `{key.content}` is repeated.")
        else:
            own[key.content] = (key, value)
    return merged | own if merged else own
