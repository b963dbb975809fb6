from collections.abc import Iterator

from gates.dialect.allowed.functions import kind_of
from gates.dialect.outline import Call
from gates.dialect.rule import GRAMMAR_DIALECTS, Refusal, Rule, Subject

_ROLES = {
    "aggregate": (
        "An aggregate",
        ("select", "having", "window", "qualify", "order by"),
        "Filter on it in HAVING, or compute it in a subquery.",
    ),
    "window": (
        "A window function",
        ("select", "qualify", "order by"),
        "Compute it in a subquery or CTE, and use its column outside.",
    ),
    "rows": (
        "A function that gives rows",
        ("select", "group by", "order by", "window"),
        "Move it to FROM, with CROSS JOIN LATERAL. To test a pattern, write text ~ 'pattern'.",
    ),
}
_NOT_INSIDE = {"aggregate": ("aggregate",), "window": ("aggregate", "window"), "rows": ("aggregate",)}


def check(subject: Subject) -> Iterator[Refusal]:
    for call in subject.outline.calls:
        role = _role(call, subject.dialect)
        if role is None or call.clause == "table" or (role == "aggregate" and call.nested):
            continue
        what, clauses, instead = _ROLES[role]
        if call.clause not in clauses:
            yield Refusal(call, f"{what} cannot stand in {call.clause.upper()}.", instead)
            continue
        outer = call.inside
        while outer and _role(outer, subject.dialect) not in _NOT_INSIDE[role]:
            outer = outer.inside
        if outer:
            instead = f"Compute {call.name} in a subquery or CTE, and apply {outer.name} to its column."
            yield Refusal(call, f"{what} cannot stand inside {outer.name}.", instead)


def _role(call: Call, dialect: str) -> str | None:
    kind = kind_of(call, dialect)
    if kind and "over" in call.extras:
        return "window"
    return "aggregate" if kind == "ordered" else kind if kind in _ROLES else None


RULE = Rule(
    name="call-place",
    summary="Aggregates, window functions and functions that give rows stand only where the engines compute them.",
    bad="select s from t where count(*) > 1 group by s",
    good="select s from t group by s having count(*) > 1",
    check=check,
    dialects=GRAMMAR_DIALECTS,
)
