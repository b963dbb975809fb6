from collections.abc import Iterator

from gates.dialect.rule import Refusal, Rule, Subject


def check(subject: Subject) -> Iterator[Refusal]:
    for use in subject.outline.hazard("template"):
        instead = "Write the name or value itself. To vary SQL by environment, use an overlay."
        yield Refusal(use, "This is a template, and nothing renders it.", instead)


RULE = Rule(
    name="no-templates",
    summary="A model is plain SQL. In a dbt project the compiled SQL is what is checked.",
    bad="select i from {{ ref('t') }}",
    good="select i from t",
    check=check,
)
