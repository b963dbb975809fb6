from collections.abc import Iterator

from gates.dialect.rule import Refusal, Rule, Subject


def check(subject: Subject) -> Iterator[Refusal]:
    for use in subject.outline.hazard("parameter"):
        instead = "Write the value itself, or join a table that holds it."
        yield Refusal(use, "This is a parameter or a variable, and nothing gives it a value.", instead)


RULE = Rule(
    name="no-parameters",
    summary="A model has no parameters or variables: `?`, `$1`, `:name`, `@name` or `%s`.",
    bad="select i from t where s = :status",
    good="select i from t where s = 'paid'",
    check=check,
)
