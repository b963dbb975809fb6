"""A YAML file checked against a schema, with every fault at its line."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from gates.errors import PlainError
from gates.project.statement import finding_in
from gates.project.text import decode
from gates.project.yaml_nodes import Node, YamlSyntaxError, compose, pasted_characters
from gates.report.finding import Finding

MAX_YAML_BYTES = 8 * 2**20
MAX_FAULTS = 50
RULE = "invalid-file"

# Keys and list indexes, from the top of the file.
KeyPath = Sequence[str | int]
S = TypeVar("S", bound=BaseModel)

_WANTED = {
    "string_type": "text",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "model_attributes_type": "a mapping of keys to values",
}


class YamlError(PlainError):
    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        first = self.findings[0]
        return f"{first.file}:{first.line}:{first.column}: {first.message}"


class Strict(BaseModel):
    """The base of file schemas: an unknown key is an error that names the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = _known_keys(cls)
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                near = difflib.get_close_matches(str(key).lower()[:100], known, n=1, cutoff=0)
                hint = f" The nearest known key is `{near[0]}`." if near else ""
                raise PydanticCustomError("unknown_key", "Unknown key `{key}`.{hint}", {"hint": hint, "key": key})
        return data

    @model_validator(mode="before")
    @classmethod
    def _leave_out_empty_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        return {key: value for key, value in data.items() if value is not None or key not in _keys_with_defaults(cls)}


@cache
def _keys_with_defaults(schema: type[BaseModel]) -> frozenset[str]:
    """But for those that say themselves what an empty key means: they take None, or have a validator that sees it."""
    return frozenset(
        field.alias or name
        for name, field in schema.model_fields.items()
        if not (field.is_required() or field.default is None)
        and not any(isinstance(each, BeforeValidator) for each in field.metadata)
    )


@cache
def _known_keys(schema: type[BaseModel]) -> tuple[str, ...]:
    return tuple(field.alias or name for name, field in schema.model_fields.items())


@dataclass(frozen=True, eq=False)
class YamlFile:
    file: str
    text: str
    root: Node

    def node(self, path: KeyPath, *, key: bool = False) -> Node:
        """The value at `path`, or its key. Steps that the file lacks are passed over."""
        named = node = self.root
        for step in path:
            if isinstance(node.content, dict) and isinstance(step, str) and step in node.content:
                named, node = node.content[step]
            elif isinstance(node.content, list) and isinstance(step, int) and step < len(node.content):
                named = node = node.content[step]
        return named if key else node

    def finding(
        self,
        path: KeyPath,
        message: str,
        instead: str | None = None,
        *,
        rule: str = RULE,
        key: bool = False,
        model: str | None = None,
    ) -> Finding:
        node = self.node(path, key=key)
        if node.start == node.end:
            node = self.node(path, key=True)
        written = (self.text[node.start : node.end].splitlines() or [""])[0]
        end = node.start + len(written)
        construct = written or self.file
        return finding_in(self.text, self.file, node.start, end, rule, construct, message, instead, model=model)

    def validate(self, schema: type[S]) -> S:
        while True:
            try:
                return schema.model_validate(self.root.value())
            except ValidationError as error:
                faults = error.errors(include_url=False)
            # Where text is wanted, `no` and `2024` are text.
            misread = [self.node(fault["loc"]) for fault in faults if fault["type"] == "string_type"]
            misread = [node for node in misread if isinstance(node.value(), bool | int | float)]
            if not misread:
                explained = dict.fromkeys(self._explain(fault) for fault in faults[:MAX_FAULTS])
                raise YamlError(*islice(self._pasted(), 1), *explained)
            for node in misread:
                node.as_text = True

    def _pasted(self) -> Iterator[Finding]:
        """A likelier cause than any that the schema gives."""
        for at, sentence in pasted_characters(self.text, self.root):
            yield finding_in(self.text, self.file, at, at + 1, RULE, self.text[at], sentence)

    def _explain(self, fault: ErrorDetails) -> Finding:
        path, kind = fault["loc"], fault["type"]
        if kind == "unknown_key":
            return self.finding((*path, fault["ctx"]["key"]), fault["msg"], key=True)
        if kind == "missing":
            return self.finding(path[:-1], f"The key `{path[-1]}` is missing.")
        if kind == "value_error":
            return self.finding(path, str(fault["ctx"]["error"]), key=path[-1:] == ("[key]",))
        name = self.node(path, key=True)
        named = name is not self.node(path) and isinstance(name.content, str)
        subject = f"`{name.content}`" if named else "This" if path else "The file"
        if named and self.node(path).content == "" and not self.node(path).style:
            return self.finding(path, f"{subject} is empty. It should be {_WANTED.get(kind, 'given a value')}.")
        if kind in _WANTED:
            return self.finding(path, f"{subject} should be {_WANTED[kind]}.")
        message = fault["msg"].rstrip(".")
        if message.startswith(("Input ", "String ", "Value ", "List ", "Tuple ", "Dictionary ")):
            message = f"{subject} {message.split(' ', 1)[1].replace(' after validation', '')}"
        return self.finding(path, f"{message}.")


def read_yaml(file: str, content: bytes) -> YamlFile:
    try:
        text = decode(content, MAX_YAML_BYTES)
    except PlainError as error:
        raise YamlError(Finding(file, 1, 1, RULE, file, str(error))) from None
    try:
        return YamlFile(file, text, compose(text))
    except YamlSyntaxError as error:
        start = min(error.offset, len(text))
        written = (text[start : start + 80].splitlines() or [""])[0]
        raise YamlError(
            finding_in(text, file, start, start + len(written), RULE, written or file, str(error))
        ) from None


def load_yaml(file: str, content: bytes, schema: type[S]) -> tuple[S, YamlFile]:
    """The checked value, and the file for placing later findings. Raises `YamlError`."""
    document = read_yaml(file, content)
    return document.validate(schema), document
