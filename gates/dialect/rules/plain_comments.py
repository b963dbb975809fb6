import re
from collections.abc import Iterator

from gates.dialect.outline import Use
from gates.dialect.rule import COMPARED_DIALECTS, Refusal, Rule, Subject
from gates.profiles import profiles

_GOES_ON = re.compile(r"--[^\n]*(\\)\r?\n")
_NESTS = re.compile(r"(?s)/\*(?:(?!\*/).)*?(/\*)")
_CONTINUING = tuple(name for name, profile in profiles().items() if profile.comments_continue)


def check(subject: Subject) -> Iterator[Refusal]:
    """What an engine takes for code and the parser for a comment, or the other way round, would go unexamined."""
    for engine in subject.profile.variants:
        for place in _in_comments(_GOES_ON, subject) if engine.comments_continue else ():
            message = f"After this backslash, {engine.label} takes the next line for part of the comment."
            yield Refusal(place, message, "Remove it, or put a word after it.")
        for place in _in_comments(_NESTS, subject) if engine.flat_comments and subject.profile.compared else ():
            message = f"{engine.label} ends a comment at the first */, and the other engines nest comments."
            yield Refusal(place, message, "Remove the inner /*, or write comments with --.")


def _in_comments(pattern: re.Pattern[str], subject: Subject) -> Iterator[Use]:
    tokens = subject.parsed.tokens
    starts, ends = (0, *(each.end + 1 for each in tokens)), (*(each.start for each in tokens), len(subject.text))
    for start, end in zip(starts, ends, strict=True):
        if end - start > 2 and (found := pattern.search(subject.text, start, end)):
            yield Use("", *found.span(1))


RULE = Rule(
    name="plain-comments",
    summary="A comment ends where every engine ends it. On Spark, none ends its line with a backslash, and in portable "
    "SQL for Trino, none holds another. The example is for Spark.",
    bad="select i from t -- in C:\\data\\\nwhere i > 1",
    good="select i from t -- in C:\\data\nwhere i > 1",
    check=check,
    dialects=(*COMPARED_DIALECTS, *_CONTINUING),
    examples_in=_CONTINUING[0],
)
