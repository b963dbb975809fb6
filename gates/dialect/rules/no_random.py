from collections.abc import Iterator

from gates.dialect.rule import Refusal, Rule, Subject
from gates.dialect.syntax.keywords import words

RANDOM = words("""
    random rand random_normal uniform gen_random_uuid uuid uuidv4 uuidv7 uuid_generate_v1 uuid_generate_v4 uuid_string
    generate_uuid newid
""")


def check(subject: Subject) -> Iterator[Refusal]:
    for call in subject.outline.calls:
        if call.bare_name in RANDOM:
            instead = "Derive the value from a key, such as md5(CAST(id AS text))."
            yield Refusal(call, "A random value differs on each run, so the engines cannot be compared.", instead)


RULE = Rule(
    name="no-random",
    summary="Random values differ on each run, so two engines cannot be compared on them.",
    bad="select random() as r from t",
    good="select md5(cast(i as text)) as r from t",
    check=check,
    dialects=("portable",),
)
