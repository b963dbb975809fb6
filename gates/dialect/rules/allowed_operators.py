from collections.abc import Iterator

from gates.dialect.allowed.entries import entries
from gates.dialect.rule import GRAMMAR_DIALECTS, Refusal, Rule, Subject, outside

_USUAL = "Write one of = <> < <= > >= + - * / % ||, with a space between two operators, or a function."


def check(subject: Subject) -> Iterator[Refusal]:
    for use in subject.outline.operators:
        operator = entries("operators").get(use.name)
        if operator is None:
            symbol = use.name.removesuffix(" x")
            signed = len(symbol) > 1 and symbol[-1] in "+-"
            instead = f"Put a space before the sign: {symbol[:-1]} {symbol[-1]}." if signed else _USUAL
            yield Refusal(use, outside(subject.dialect, f"The operator {symbol}", ()), instead)
        elif not subject.profile.is_among(operator.dialects):
            yield Refusal(use, outside(subject.dialect, operator.name, operator.dialects), operator.instead)


RULE = Rule(
    name="allowed-operators",
    summary="Each operator is one of the dialect's.",
    bad="select i ** 2 as n from t",
    good="select power(i, 2) as n from t",
    check=check,
    dialects=GRAMMAR_DIALECTS,
)
