"""Adds examples to a report that is finished. They need no plane, and change no state and no verdict."""

import logging
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from gates.errors import PlainError
from gates.examples import reasons
from gates.examples.question import Answer, EngineAddress, Question, ask_in_sandbox
from gates.judging.confirming import confirmed
from gates.plane.engines.interface import Bounds, Opening
from gates.plane.engines.registry import plugins
from gates.project.proposal import Request
from gates.report.document import Report
from gates.report.evidence import DifferentialEvidence
from gates.report.examples import EngineExample, Example, NoExample, SearchState
from gates.report.gate import Gate, State
from gates.sandbox.pool import SandboxPool
from gates.sandbox.process import SandboxError, SandboxTimeout

# A search is bounded by its count of tries. Time is only a guard.
_MODEL_SECONDS = 60
_READING_SECONDS = 600
_BOUNDS = Bounds(seconds=5, memory_bytes=512 * 1024**2, output_rows=2000, output_bytes=1024**2)

# Not the sandboxes of the static checks, whose warm caches the next verdict needs.
SEARCHES = SandboxPool(preload=["gates.examples.answers", "gates.judging.example_questions"], keep=1, forked=True)

log = logging.getLogger(__name__)


def has_something_to_show(report: Report) -> bool:
    return bool(_unproven(report)) or _differing(report) is not None


def with_search_state(report: Report, state: SearchState) -> Report:
    return replace(report, impact=report.impact and replace(report.impact, example_search=state))


def with_examples(report: Report, request: Request, most: int | None = None, seconds: float = float("inf")) -> Report:
    """For the first `most` models, and none is begun after `seconds`."""
    if not has_something_to_show(report):
        return with_search_state(report, "done")
    deadline = time.monotonic() + seconds
    try:
        with SEARCHES.borrow() as sandbox:
            asked = sandbox.call(
                _questions, request, _unproven(report), _differing(report), most, seconds=_READING_SECONDS
            )
    except (SandboxError, PlainError, OSError) as error:
        log.error("The search for examples could not start: %s", error)
        return with_search_state(report, "stopped")
    with ExitStack() as stack:
        engines = _Engines(stack)
        answers = [(each, _answer(each, engines, deadline)) for each in asked if isinstance(each, Question)]
    # That engines were not found to differ goes without saying.
    kept = [answer for question, answer in answers if question.old or not isinstance(answer.found, NoExample)]
    return _with_answers(report, [*kept, *(Answer(each) for each in asked if isinstance(each, NoExample))])


class _Engines:
    """Private ones, started when they are first needed. A plane's may hold data, and are never used."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._addresses: dict[str, EngineAddress | None] = {}

    def for_question(self, question: Question) -> dict[str, EngineAddress]:
        relations = [each.relation for each in question.project.tables.values()]
        relations += [each.relation for each in question.project.models.values()]
        database = next((each[0] for each in relations if len(each) == 3), None)
        calculating = (name for name, plugin in plugins().items() if plugin.runs_the_search)
        found = {name: self._address(name) for name in (*question.engines, *calculating)}
        return {
            name: replace(each, opening=replace(each.opening, database=database))
            for name, each in found.items()
            if each
        }

    def _address(self, name: str) -> EngineAddress | None:
        if name not in self._addresses:
            self._addresses[name], plugin = None, plugins()[name]
            provider = self._stack.enter_context(closing(plugin.provider(plugin.settings().settled(), _BOUNDS)))
            with suppress(PlainError):
                self._addresses[name] = EngineAddress(
                    provider.implementation, Opening(_BOUNDS, address=provider.address())
                )
        return self._addresses[name]


def _answer(question: Question, engines: _Engines, deadline: float) -> Answer:
    if time.monotonic() > deadline:
        return Answer(reasons.not_reached(question.model))
    addresses = engines.for_question(question)
    if not set(question.engines) <= set(addresses):
        return Answer(reasons.no_engine(question.model))
    try:
        with SEARCHES.borrow() as sandbox:
            return sandbox.call(ask_in_sandbox, question, addresses, seconds=_MODEL_SECONDS)
    except (SandboxError, PlainError, OSError) as error:
        log.warning("A search for an example stopped: %s", error)
        return Answer(reasons.stopped(question.model, "time_limit" if isinstance(error, SandboxTimeout) else "a fault"))


def _with_answers(report: Report, answers: Sequence[Answer]) -> Report:
    found = [each.found for each in answers]
    of_engines = tuple(each for each in found if isinstance(each, EngineExample))
    notes = tuple(each.note for each in answers if each.note)
    gates = tuple(
        replace(each, notes=(*each.notes, *notes), examples=of_engines) if each.gate is Gate.DIFFERENTIAL else each
        for each in report.gates
    )
    examples = tuple(each for each in found if isinstance(each, Example))
    none = tuple(each for each in found if isinstance(each, NoExample))
    impact = report.impact and confirmed(replace(report.impact, examples=examples, no_example=none))
    return with_search_state(replace(report, gates=gates, impact=impact), "done")


def _unproven(report: Report) -> list[str]:
    return report.impact.unproven if report.impact else []


def _differing(report: Report) -> list[str] | None:
    """The models on which the engines differ today. None where the SQL is not fit to be run on any."""
    states = {each.gate: each for each in report.gates}
    if Gate.CATALOG not in states or states[Gate.CATALOG].state is not State.PASSED:
        return None
    evidence = states[Gate.DIFFERENTIAL].evidence
    compared = (*evidence.models, *evidence.readers) if isinstance(evidence, DifferentialEvidence) else ()
    return [each.model for each in compared if each.matched is False]


def _questions(
    request: Request, unproven: Sequence[str], differing: Collection[str] | None, most: int | None
) -> list[Question | NoExample]:
    from gates.judging.example_questions import questions

    return questions(request, unproven, differing, most)
