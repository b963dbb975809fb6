"""What a search is asked, and what it answers. Both cross a sandbox's edge, so reading this imports no parser."""

from dataclasses import dataclass

from gates.plane.engines.interface import Opening
from gates.project.model import Model, Project
from gates.report.examples import EngineExample, Example, NoExample
from gates.report.finding import Finding


@dataclass(frozen=True)
class Question:
    model: str
    # The model, all that it stands on, and the tests of its inputs.
    project: Project
    # The engines that may run it, the first choice first.
    engines: tuple[str, ...]
    # The model as it was. None asks where the engines differ instead.
    old: Model | None = None
    # The data has shown that they do.
    is_known_to_differ: bool = False


@dataclass(frozen=True)
class Answer:
    found: Example | EngineExample | NoExample
    # For engines that differ only on made-up rows.
    note: Finding | None = None


@dataclass(frozen=True)
class EngineAddress:
    """Enough to open an empty database in a sandbox."""

    implementation: str
    opening: Opening


def ask_in_sandbox(question: Question, engines: dict[str, EngineAddress]) -> Answer:
    from gates.examples.answers import answer

    return answer(question, engines)
