"""The constructs and operators that not every dialect has, and what to write for functions and types that it lacks."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Entry:
    # The subject of a sentence.
    name: str
    dialects: tuple[str, ...]
    instead: str
    # A query, or an expression, over the table t.
    example: str
    # Where an engine needs one of its own.
    example_in: Mapping[str, str]
    # What finds it in the text, for what the grammar does not note.
    pattern: str = ""
    # What an engine that takes it means by it, if that is another thing.
    misread: str = ""
    unshared: bool = False


@cache
def load(file: str) -> Mapping[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{file}.toml").read_text(encoding="utf-8"))


@cache
def entries(file: str) -> Mapping[str, Entry]:
    """`constructs`, `operators` or `usual`."""
    return {
        key: Entry(
            entry.get("name") or f"The operator {key.removesuffix(' x')}",
            tuple(entry.get("in", "").split()),
            entry.get("instead", ""),
            entry["example"],
            entry.get("example_in", {}),
            entry.get("pattern", ""),
            entry.get("misread", ""),
            entry.get("unshared", False),
        )
        for key, entry in load(file).items()
    }
