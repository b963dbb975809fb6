from collections.abc import Iterator

from gates.dialect import advice
from gates.dialect.allowed.functions import BARE_CALLS
from gates.dialect.outline import Call
from gates.dialect.rule import GRAMMAR_DIALECTS, Refusal, Rule, Subject, listed_dialects, outside
from gates.profiles import PORTABLE, profile_of
from gates.profiles.functions import functions_of, kinds_of
from gates.profiles.grammar import STANDARD


def check(subject: Subject) -> Iterator[Refusal]:
    dialect = subject.dialect
    for call in subject.outline.calls:
        if _is_built_in(call, dialect) or call.name.lower() in subject.declared:
            continue
        elsewhere = tuple(other for other in listed_dialects(dialect) if _is_built_in(call, other))
        message = outside(dialect, f"The function {call.name[:80]}", elsewhere)
        instead = advice.for_call(call, subject.text, dialect) or _other_ways(call, dialect, elsewhere)
        yield Refusal(call, message, instead)


def _is_built_in(call: Call, dialect: str) -> bool:
    if "bare" in call.extras:
        return call.name in BARE_CALLS
    grammar = profile_of(dialect).grammar or STANDARD
    if grammar.clock_precision and call.name in BARE_CALLS - {"current_date"}:
        return len(call.arguments) == 1
    return call.name in grammar.syntax_calls or bool(kinds_of(call.name, dialect))


def _other_ways(call: Call, dialect: str, elsewhere: tuple[str, ...]) -> str:
    if call.name in BARE_CALLS:
        return f"Write {call.name}, with no brackets."
    if elsewhere and not kinds_of(call.bare_name, dialect):
        own = (each.name for each in profile_of(dialect).members if each.name in elsewhere)
        other = next(own, None) if profile_of(dialect).based_on else elsewhere[0]
        setting = f", or set `dialect: {other}` in redline.yml" if other and other != PORTABLE else ""
        return f"Write it with the dialect's own functions{setting}."
    declare = "If the project has this function, declare it under `functions` in redline.yml, and merge that first."
    near = advice.near(call.bare_name.strip('"'), functions_of(dialect))
    return f"Did you mean {near}? {declare}" if near else declare


RULE = Rule(
    name="allowed-functions",
    summary="Each function is one of the dialect's, or is declared under `functions` in `redline.yml`.",
    bad="select ifnull(i, 0) as n from t",
    good="select coalesce(i, 0) as n from t",
    check=check,
    dialects=GRAMMAR_DIALECTS,
)
