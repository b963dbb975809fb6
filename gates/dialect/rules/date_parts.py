import re
from collections.abc import Iterator

from gates.dialect import advice
from gates.dialect.allowed.date_parts import USUAL_NAMES
from gates.dialect.outline import Use
from gates.dialect.rule import GRAMMAR_DIALECTS, Refusal, Rule, Subject, outside
from gates.profiles import grammar_of
from gates.profiles.words import INTERVAL_UNITS

_LITERAL = re.compile(r"'[^']*'")


def check(subject: Subject) -> Iterator[Refusal]:
    grammar = grammar_of(subject.dialect)
    for call in subject.outline.calls:
        if call.name not in ("extract", "date_part", "date_trunc") or len(call.arguments) < 2:
            continue
        known = grammar.parts_to_truncate if call.name == "date_trunc" else grammar.parts_to_extract
        first, second = (subject.text[start:end] for start, end in call.arguments[:2])
        part, other = first.strip("'\"").lower(), second.strip("'").lower()
        if call.name == "extract" or _LITERAL.fullmatch(first):
            if part not in known:
                usual = USUAL_NAMES.get(part) or advice.near(part, known)
                instead = f"Write {usual if usual in known else 'year, quarter, month, week, day, hour or minute'}."
                instead = "Write CAST(x AS date)." if part == "date" else instead
                message = outside(subject.dialect, f"The part {part[:80]} for {call.name}", ())
                yield Refusal(Use(part, *call.arguments[0]), message, instead)
        elif first.lower() in INTERVAL_UNITS:  # a column of that name that holds parts can be written `t.month`
            yield Refusal(call, f"{call.name} takes its part as a string.", f"Write {call.name}('{part}', …).")
        elif other in INTERVAL_UNITS:
            yield Refusal(call, f"{call.name} takes its part first.", f"Write {call.name}('{other}', …).")


RULE = Rule(
    name="date-parts",
    summary="EXTRACT, `date_part` and `date_trunc` get a part that the dialect knows, and get it first.",
    bad="select date_trunc(ts, month) as m from t",
    good="select date_trunc('month', ts) as m from t",
    check=check,
    dialects=GRAMMAR_DIALECTS,
)
