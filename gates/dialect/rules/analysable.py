import re
from bisect import bisect_right
from collections.abc import Iterator

from sqlglot.tokenizer_core import TokenType

from gates.dialect.outline import Use
from gates.dialect.rule import GRAMMAR_DIALECTS, Refusal, Rule, Subject

_ANOTHER_WAY = "Write this part another way: put a name that is also a keyword in double quotes, or add brackets."
_TRICKY = re.compile(r"[$\\]|/\*|\r(?!\n)")
_NAME = TokenType.VAR


def check(subject: Subject) -> Iterator[Refusal]:
    for fault in subject.parsed.faults:
        yield Refusal(fault, "Redline's parser cannot follow the statement here.", _ANOTHER_WAY)
    if subject.parsed.faults or not _TRICKY.search(subject.text):
        return
    # Code that the parser took for a string or a comment would run unexamined, and the other way round.
    seen = [
        token for token in subject.parsed.tokens if subject.text[token.end] not in "'$" or token.token_type is _NAME
    ]
    starts = [token.start for token in seen]
    for start in subject.outline.word_starts:
        index = bisect_right(starts, start) - 1
        if index < 0 or seen[index].end < start:
            message = "Redline's parser and the engines disagree on where a string or comment before this ends."
            yield Refusal(Use("", start, start + 1), message, "Write plain '…' strings, and simple comments.")
            return


RULE = Rule(
    name="analysable",
    summary="The parser behind Catalog and impact reads the statement as the engines do. The few valid forms that "
    "it cannot read are refused, since nothing could be said of them.",
    bad="select @ -i as n from t",
    good="select abs(-i) as n from t",
    check=check,
    dialects=GRAMMAR_DIALECTS,
)
