from collections.abc import Iterator

from gates.dialect.rule import Refusal, Rule, Subject


def check(subject: Subject) -> Iterator[Refusal]:
    for use in subject.outline.hazard("write"):
        instead = "Write only the SELECT that gives the rows. The model's name says where they go."
        yield Refusal(use, "A model is a read-only query, and this is a write or a command.", instead)
    for use in subject.outline.hazard("into"):
        yield Refusal(use, "INTO writes the result somewhere.", "Remove it: the model's name says where the rows go.")
    for use in subject.outline.hazard("lock"):
        yield Refusal(use, "A model may not lock rows, and takes no FOR clause.", "Remove the clause.")


RULE = Rule(
    name="read-only",
    summary="A model only reads: no statement that writes or commands, no INTO, and no locks.",
    bad="select i into scratch from t",
    good="select i from t",
    check=check,
)
