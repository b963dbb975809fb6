from collections.abc import Iterator

from gates.dialect import advice
from gates.dialect.allowed.functions import BARE_CALLS, SYNTAX_CALLS, functions_of, kinds_of
from gates.dialect.outline import Call
from gates.dialect.rule import ENGINE_DIALECTS, Refusal, Rule, Subject, outside


def check(subject: Subject) -> Iterator[Refusal]:
    dialect = subject.dialect
    for call in subject.outline.calls:
        if _is_built_in(call, dialect) or call.name.lower() in subject.declared:
            continue
        elsewhere = tuple(other for other in ENGINE_DIALECTS if _is_built_in(call, other))
        message = outside(dialect, f"The function {call.name[:80]}", elsewhere)
        yield Refusal(call, message, advice.for_call(call, subject.text) or _other_ways(call, dialect, elsewhere))


def _is_built_in(call: Call, dialect: str) -> bool:
    if "bare" in call.extras:
        return call.name in BARE_CALLS
    if dialect == "postgres" and call.name in BARE_CALLS - {"current_date"}:
        return len(call.arguments) == 1  # a precision
    return call.name in SYNTAX_CALLS[dialect] or bool(kinds_of(call.name, dialect))


def _other_ways(call: Call, dialect: str, elsewhere: tuple[str, ...]) -> str:
    if call.name in BARE_CALLS:
        return f"Write {call.name}, with no brackets."
    if elsewhere and not kinds_of(call.bare_name, dialect):
        return f"Write it with the dialect's own functions, or set `dialect: {elsewhere[0]}` in redline.yml."
    declare = "If the project has this function, declare it under `functions` in redline.yml."
    near = advice.near(call.bare_name.strip('"'), functions_of(dialect))
    return f"Did you mean {near}? {declare}" if near else declare


RULE = Rule(
    name="allowed-functions",
    summary="Each function is one of the dialect's, or is declared under `functions` in `redline.yml`.",
    bad="select ifnull(i, 0) as n from t",
    good="select coalesce(i, 0) as n from t",
    check=check,
    dialects=ENGINE_DIALECTS,
)
