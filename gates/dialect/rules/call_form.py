from collections.abc import Iterator, Mapping

from gates.dialect import advice
from gates.dialect.allowed.functions import kind_of
from gates.dialect.outline import Call
from gates.dialect.rule import GRAMMAR_DIALECTS, Refusal, Rule, Subject, outside
from gates.profiles import grammar_of
from gates.profiles.functions import Arity, kinds_of

_CLAUSES = {"distinct": "DISTINCT", "order_by": "ORDER BY", "filter": "FILTER", "over": "OVER"}
_TAKES = {"aggregate": tuple(_CLAUSES), "ordered": ("filter",), "window": ("over",)}
_WITHOUT = {
    ("ordered", "over"): "Aggregate with GROUP BY in a CTE, and join that back.",
    ("window", "order_by"): "Move ORDER BY into OVER (…).",
}


def check(subject: Subject) -> Iterator[Refusal]:
    for call in subject.outline.calls:
        kinds = kinds_of(call.name, subject.dialect)
        if not kinds or call.extras & {"bare", "broken"} or call.name.lower() in subject.declared:
            continue
        kind = kind_of(call, subject.dialect)
        if kind is None:
            yield _wrong_kind(call, kinds)
        elif fault := _wrong_clause(call, kind, subject.dialect) or _wrong_arguments(call, kinds[kind], subject):
            yield Refusal(call, *fault)


def _wrong_kind(call: Call, kinds: Mapping[str, Arity]) -> Refusal:
    name = call.name
    if call.clause == "table":
        return Refusal(call, f"{name} cannot stand in FROM.", f"Select it in a subquery: (SELECT {name}(…) AS x) AS s.")
    if "within_group" in call.extras:
        return Refusal(call, f"{name} takes no WITHIN GROUP.", f"Put the order inside: {name}(… ORDER BY …).")
    if "window" in kinds:
        return Refusal(call, f"{name} needs a window.", "Add OVER (PARTITION BY … ORDER BY …).")
    if "ordered" in kinds:
        given = "" if name == "mode" else "0.5"
        return Refusal(call, f"{name} needs WITHIN GROUP.", f"Write {name}({given}) WITHIN GROUP (ORDER BY x).")
    if kinds.keys() & {"table", "record"} and "over" not in call.extras:
        return Refusal(call, f"{name} gives a table.", f"Put it in FROM: {name}(…) AS f(x).")
    return Refusal(call, f"{name} is no aggregate or window function.", "Put OVER on the aggregate inside it.")


def _wrong_clause(call: Call, kind: str, dialect: str) -> tuple[str, str] | None:
    with_over = grammar_of(dialect).modifiers_with_over
    for extra, clause in _CLAUSES.items():
        if extra not in call.extras:
            continue
        if extra not in _TAKES.get(kind, ()) and not (with_over and (kind, extra) == ("window", "order_by")):
            return f"{call.name} takes no {clause}.", _WITHOUT.get((kind, extra), f"Remove {clause}.")
        if not with_over and "over" in call.extras and extra in ("distinct", "order_by"):
            elsewhere = tuple(other for other in GRAMMAR_DIALECTS if grammar_of(other).modifiers_with_over)
            message = outside(dialect, f"{clause} inside an aggregate with OVER", elsewhere)
            return message, "Aggregate with GROUP BY in a CTE, and join that back."
    return None


def _wrong_arguments(call: Call, arity: Arity, subject: Subject) -> tuple[str, str] | None:
    count = len(call.arguments)
    if "star" in call.extras:
        return None if call.bare_name == "count" else (f"{call.name} does not take *.", "Name a column.")
    has_options = "named" in call.extras and grammar_of(subject.dialect).named_options
    if arity.takes(count) or "unpacked" in call.extras or has_options:
        return None
    instead = advice.for_call(call, subject.text, subject.dialect) or f"Give it {arity}."
    if call.name == "count":
        instead = "Write count(DISTINCT (a, b))." if count else "Write count(*)."
    return f"{call.name} takes {arity} in the {subject.dialect} dialect, and is given {count}.", instead


RULE = Rule(
    name="call-form",
    summary="A function gets a number of arguments that it takes, and only the clauses that suit its kind: OVER for"
    " a window function, DISTINCT, ORDER BY and FILTER for an aggregate.",
    bad="select row_number() as n from t",
    good="select row_number() over (order by i) as n from t",
    check=check,
    dialects=GRAMMAR_DIALECTS,
)
