"""One fault at one place."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ExcerptLine:
    """A numbered source line, with the characters `text[start:end]` underlined."""

    number: int
    text: str
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Finding:
    """Lines and columns count characters from 1; the end is exclusive."""

    file: str
    line: int
    column: int
    rule: str
    construct: str
    message: str
    instead: str | None = None
    # The model it is about, which decides who may read it. None for a fault of a whole file.
    model: str | None = None
    end_line: int | None = None
    end_column: int | None = None
    excerpt: tuple[ExcerptLine, ...] = ()
    # True when the place is in dbt's compiled SQL, and `file` only names its source.
    compiled: bool = False
    # Tables and models that its text names. Only a viewer who sees them all may read it.
    mentions: tuple[str, ...] = ()
