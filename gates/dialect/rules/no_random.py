from collections.abc import Iterator

from gates.dialect.rule import COMPARED_DIALECTS, Refusal, Rule, Subject
from gates.profiles.functions import Volatility, volatility_of


def check(subject: Subject) -> Iterator[Refusal]:
    for call in subject.outline.calls:
        if volatility_of(call.bare_name) is Volatility.RANDOM:
            instead = "Derive the value from a key, such as md5(CAST(id AS text))."
            yield Refusal(call, "A random value differs on each run, so the engines cannot be compared.", instead)


RULE = Rule(
    name="no-random",
    summary="Random values differ on each run, so engines cannot be compared on them.",
    bad="select random() as r from t",
    good="select md5(cast(i as text)) as r from t",
    check=check,
    dialects=COMPARED_DIALECTS,
)
