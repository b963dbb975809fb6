from collections.abc import Iterator

from gates.dialect.rule import Refusal, Rule, Subject


def check(subject: Subject) -> Iterator[Refusal]:
    for fault in subject.parsed.faults:
        if fault.kind == "several":
            yield Refusal(fault, fault.message, "Remove it, join the queries with UNION ALL, or make it another model.")
        elif fault.kind == "empty":
            yield Refusal(fault, fault.message, "Write a SELECT, or remove the model.")


RULE = Rule(
    name="one-query",
    summary="A file holds exactly one statement. A semicolon may end it.",
    bad="select 1 as n; select 2 as n",
    good="select 1 as n union all select 2;",
    check=check,
)
