from collections.abc import Iterator

from gates.dialect.rule import Refusal, Rule, Subject


def check(subject: Subject) -> Iterator[Refusal]:
    for syntax_fault in subject.outline.missteps:
        yield Refusal(syntax_fault, syntax_fault.message, syntax_fault.instead)


RULE = Rule(
    name="syntax",
    summary="The statement follows the dialect's grammar.",
    bad="select i,, s from t",
    good="select i, s from t",
    check=check,
)
