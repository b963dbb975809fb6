from collections.abc import Iterator

from gates.dialect.rule import Refusal, Rule, Subject

INSTEAD = {
    "size": "Split it into several models, and move long lists of values into a table.",
    "depth": "Move the inner parts into CTEs, or into models of their own.",
    "budget": "Split it into several models, or move deeply nested calls into CTEs.",
}


def check(subject: Subject) -> Iterator[Refusal]:
    for fault in subject.parsed.faults:
        if fault.kind in INSTEAD:
            yield Refusal(fault, fault.message, INSTEAD[fault.kind])


RULE = Rule(
    name="limits",
    summary="A statement is within the limits on its size, its nesting of brackets and CASE, and the parser's time.",
    bad="select " + "(" * 201 + "1" + ")" * 201 + " as n",
    good="select ((1)) as n",
    check=check,
)
