from collections.abc import Iterator

from gates.dialect.rule import COMPARED_DIALECTS, Refusal, Rule, Subject


def check(subject: Subject) -> Iterator[Refusal]:
    for use in subject.outline.hazard("sampling"):
        instead = "Keep a fixed share by a key, such as WHERE id % 10 = 0."
        yield Refusal(use, "Sampling picks other rows on each engine, so they cannot be compared.", instead)


RULE = Rule(
    name="no-sampling",
    summary="Each engine samples a table differently, so they cannot be compared on it.",
    bad="select i from t tablesample bernoulli (10)",
    good="select i from t where i % 10 = 0",
    check=check,
    dialects=COMPARED_DIALECTS,
)
