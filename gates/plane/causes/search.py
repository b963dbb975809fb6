"""The search for causes in one model's SQL. It parses an author's text, so it runs in a sandbox."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from gates.plane.causes.clue import Clue, Question
from gates.plane.causes.rules import CAUSES
from gates.plane.causes.signs import family_of
from gates.plane.failure import ErrorClass
from gates.profiles import profile_of
from gates.project.model import Project, Settings
from gates.sandbox.budget import BudgetSpent, budget
from gates.sql.binder.bound import Bound, Field, Merged, Output, Referent
from gates.sql.names import unparenthesized
from gates.sql.schema import Schema
from gates.sql.types import Family

_MAX_CLUES = 4
_SECONDS = 2


def search(questions: Sequence[Question], settings: Settings) -> list[tuple[Clue, ...]]:
    answers = []
    for number, question in enumerate(questions):
        try:
            with budget(f"causes {number}", _SECONDS):
                answers.append(_answer(question, settings))
        except BudgetSpent:
            answers.append(())
    return answers


def _answer(question: Question, settings: Settings) -> tuple[Clue, ...]:
    # Portable SQL for other engines has vaguer types, and a guess at a cause needs no certainty.
    usual = replace(settings, dialect=profile_of(settings.dialect).base)
    bound = Schema(Project(usual, {table.name: table for table in question.inputs})).bind(question.sql)
    if bound.parsed.tree is None:
        return ()
    nodes = list(bound.parsed.tree.walk(bfs=False))
    if question.error_class:
        may_raise = _MAY_RAISE.get(question.error_class)
        places = [node for node in nodes if may_raise and may_raise(node, bound)]
        return tuple(Clue(*bound.parsed.span(node)) for node in places[:_MAX_CLUES])
    found = [
        (node, cause)
        for cause in CAUSES
        if any(map(cause.concerns, question.pairs or [profile_of(settings.dialect).runs_on]))
        for node in nodes
        if isinstance(node, cause.node_types) and cause.applies(node, bound)
    ]
    differing = [output for output in bound.outputs if output.name in question.differing_columns]
    values, all_values = _made_of(differing, bound), _made_of(bound.outputs, bound)
    in_values = [(node, cause) for node, cause in found if id(node) in values]
    in_rows = [(node, cause) for node, cause in found if id(node) not in all_values]
    if question.counts_differ:
        likely = in_rows or in_values
    elif len(differing) == len(bound.outputs):
        likely = [each for each in found if id(each[0]) in values or id(each[0]) not in all_values]
    else:
        likely = in_values or in_rows
    # One clue for a place: the likeliest cause.
    first = {id(node): (node, cause) for node, cause in reversed(likely)}
    kept = [(node, cause) for node, cause in likely if first[id(node)][1] is cause][:_MAX_CLUES]
    return tuple(Clue(*bound.parsed.span(node), cause.rule, cause.why, cause.instead) for node, cause in kept)


def _made_of(outputs: Iterable[Output], bound: Bound) -> set[int]:
    """The ids of the nodes that these outputs' values are computed by."""
    seen: set[int] = set()
    waiting: list[Referent | exp.Expr | None] = list(outputs)
    while waiting:
        each = waiting.pop()
        if each is None or id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, Output):
            waiting += (each.expression, each.referent, *each.arms)
        elif isinstance(each, Field):
            waiting += (each.output, *each.inputs)
        elif isinstance(each, Merged):
            waiting += (each.left, each.right)
        elif isinstance(each, exp.Expr):
            waiting += (*each.iter_expressions(), bound.referent(each))
            if isinstance(each, exp.Window):
                waiting.append(bound.window(each))
    return seen


def _may_divide_by_zero(node: exp.Expr, bound: Bound) -> bool:
    if not isinstance(node, exp.Div | exp.Mod):
        return False
    divisor = unparenthesized(node.expression)
    return not isinstance(divisor, exp.Nullif) and not (divisor.is_number and divisor.to_py())


def _converts_text(node: exp.Expr, bound: Bound) -> bool:
    if not isinstance(node, exp.Cast) or node.this.is_string:
        return False
    return family_of(node.this, bound) in (Family.TEXT, None) and family_of(node, bound) is not Family.TEXT


def _may_give_several_rows(node: exp.Expr, bound: Bound) -> bool:
    query = node.this if isinstance(node, exp.Subquery) else None
    takes_rows = isinstance(node.parent, exp.In | exp.Any | exp.All | exp.SetOperation | exp.Lateral)
    if not isinstance(query, exp.Select) or takes_rows or bound.source(node):
        return False
    one_group = not query.args.get("group") and any(each.find(exp.AggFunc) for each in query.expressions)
    return not one_group and not query.args.get("limit")


# Where an engine gives no place for an error.
_MAY_RAISE: Mapping[ErrorClass, Callable[[exp.Expr, Bound], bool]] = {
    ErrorClass.DIVISION_BY_ZERO: _may_divide_by_zero,
    ErrorClass.CONVERSION: _converts_text,
    ErrorClass.MANY_ROWS: _may_give_several_rows,
}
