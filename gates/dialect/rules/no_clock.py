from collections.abc import Iterator

from gates.dialect.rule import COMPARED_DIALECTS, Place, Refusal, Rule, Subject
from gates.profiles.functions import TIME_OF_DAY, volatility_of


def check(subject: Subject) -> Iterator[Refusal]:
    outline = subject.outline
    places: list[Place] = [
        *(call for call in outline.calls if volatility_of(call.bare_name) in TIME_OF_DAY),
        *(use for kind, use in outline.typed_strings if kind.startswith(("date", "time")) and _is_relative(use.name)),
    ]
    for place in places:
        instead = "Write current_date, or take the time from a column of the data."
        yield Refusal(place, "The clock differs on each run, so the engines cannot be compared.", instead)


def _is_relative(literal: str) -> bool:
    return literal.strip("' ").lower() in ("now", "today", "tomorrow", "yesterday")


RULE = Rule(
    name="no-clock",
    summary="The time of day differs on each run, so engines cannot be compared on it. `current_date` is allowed.",
    bad="select now() as loaded_at",
    good="select current_date as loaded_on",
    check=check,
    dialects=COMPARED_DIALECTS,
)
