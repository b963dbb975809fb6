"""A part of a change that nothing looked at, or looked at only in part."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unchecked:
    file: str
    # The model or table, which decides who may read this. None for a file that defines neither.
    name: str | None
    # A word for programs, such as `unnamed_sql`. `docs/gates.md` lists them.
    reason: str
    # What was not checked, and what to do about it. It holds no value, and no name but `name` and its columns.
    sentence: str
