"""What is asked of the search for causes, and what it answers."""

from dataclasses import dataclass

from gates.plane.failure import ErrorClass
from gates.project.model import Settings, Table


@dataclass(frozen=True)
class Question:
    sql: str
    inputs: tuple[Table, ...]
    # Either where this may be raised, or why these differ.
    error_class: ErrorClass | None = None
    differing_columns: tuple[str, ...] = ()
    counts_differ: bool = False
    # The pairs of engines whose results differ. Left out, any two of the dialect's.
    pairs: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Clue:
    """`sql[start:end]`, and for a difference its cause."""

    start: int
    end: int
    rule: str = ""
    why: str = ""
    instead: str = ""


def search_in_sandbox(questions: list[Question], settings: Settings) -> list[tuple[Clue, ...]]:
    from gates.plane.causes.search import search  # only the sandbox imports the parser

    return search(questions, settings)
