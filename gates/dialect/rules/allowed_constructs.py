from collections.abc import Iterator

from gates.dialect.allowed.entries import entries
from gates.dialect.rule import GRAMMAR_DIALECTS, Refusal, Rule, Subject, outside


def check(subject: Subject) -> Iterator[Refusal]:
    for use in subject.outline.constructs:
        construct = entries("constructs")[use.name]
        if not subject.profile.is_among(construct.dialects) or (construct.unshared and subject.profile.compared):
            yield Refusal(use, outside(subject.dialect, construct.name, construct.dialects), construct.instead)


RULE = Rule(
    name="allowed-constructs",
    summary="Syntax that only some engines have is allowed only in their dialect.",
    bad="select i from t qualify row_number() over (order by i) = 1",
    good="select i from (select i, row_number() over (order by i) as n from t) as r where n = 1",
    check=check,
    dialects=GRAMMAR_DIALECTS,
)
