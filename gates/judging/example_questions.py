"""The models of a change that get a search for an example. This runs inside a sandbox."""

from collections.abc import Collection, Iterator, Sequence

from gates.examples import reasons
from gates.examples.question import Question
from gates.judging.planning import is_sound
from gates.plane.engines.registry import plugins
from gates.plane.run.steps import route
from gates.project.model import Model, Project
from gates.project.proposal import Request
from gates.project.propose import read_proposal
from gates.report.examples import NoExample
from gates.sql.schema import Schema


def questions(
    request: Request, unproven: Sequence[str], differing: Collection[str] | None, most: int | None
) -> list[Question | NoExample]:
    """`differing` are the models on which the data shows the engines to differ. None: do not ask about engines."""
    proposal = read_proposal(request)
    head = Schema(proposal.head, proposal.settings[0], proposal.grants, frozenset(proposal.judged))
    base = Schema(proposal.base, grants=proposal.grants)
    edited = [name for name in unproven if _is_edited(base.project.models.get(name), head.project.models.get(name))]
    asked = [_of_versions(name, base, head) for name in edited[:most]]
    asked += map(reasons.not_reached, edited[len(asked) :])
    if differing is not None and head.profile.compared:
        asked += _of_engines(list(dict.fromkeys((*differing, *proposal.judged)))[:most], differing, head)
    return asked


def _is_edited(old: Model | None, new: Model | None) -> bool:
    if not (old and new and old.statement and new.statement):
        return False
    return (old.statement.text, old.columns) != (new.statement.text, new.columns)


def _of_versions(name: str, base: Schema, head: Schema) -> Question | NoExample:
    if not (engines := _engines(name, head)):
        return reasons.no_engine(name)
    if not (is_sound(base, name) and is_sound(head, name)):
        return reasons.not_sound(name)
    inputs = [each for each in (*base.reads(name), *head.reads(name)) if head.has(each)]
    first = min(engines, key=lambda each: not plugins()[each].runs_the_search)
    return Question(name, _around(name, inputs, head), (first,), base.project.models[name])


def _of_engines(names: Sequence[str], differing: Collection[str], head: Schema) -> Iterator[Question]:
    for name in names:
        if name in head.project.models and len(engines := _engines(name, head)) > 1 and is_sound(head, name):
            yield Question(name, _around(name, head.reads(name), head), engines, None, name in differing)


def _engines(name: str, head: Schema) -> tuple[str, ...]:
    # A search asks an engine hundreds of times, which would take a cluster minutes.
    private = (each for each in head.profile.runs_on if not plugins()[each].is_cluster)
    installed = [each for each in private if plugins()[each].is_installed()]
    return route(head.project.models[name], head.settings, installed)


def _around(name: str, inputs: Collection[str], head: Schema) -> Project:
    project, names = head.project, head.in_order([name, *inputs])
    return Project(
        head.settings,
        {each: project.tables[each] for each in names if each in project.tables},
        {each: project.models[each] for each in names if each in project.models},
        data_tests={key: test for key, test in project.data_tests.items() if test.model in inputs},
    )
