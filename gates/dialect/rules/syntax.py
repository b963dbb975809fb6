from collections.abc import Iterator

from gates.dialect.rule import Refusal, Rule, Subject


def check(subject: Subject) -> Iterator[Refusal]:
    for misstep in subject.outline.missteps:
        yield Refusal(misstep, misstep.message, misstep.instead)


RULE = Rule(
    name="syntax",
    summary="The statement follows the dialect's grammar.",
    bad="select i,, s from t",
    good="select i, s from t",
    check=check,
)
