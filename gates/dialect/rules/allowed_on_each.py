import re
from collections.abc import Iterator

from gates.dialect.allowed.entries import entries
from gates.dialect.outline import Use
from gates.dialect.rule import COMPARED_DIALECTS, Refusal, Rule, Subject, outside
from gates.profiles import portable_for, profiles
from gates.sql.parse import Parsed

_QUOTED = re.compile(r"""(?s)(\w?&?['"]|\$\w*\$)(.*)(['"$])""")


def check(subject: Subject) -> Iterator[Refusal]:
    if not subject.profile.based_on:
        return
    text = _without_words(subject.parsed)
    # An engine that no entry lists has the last word itself.
    known = {name for entry in entries("usual").values() for name in entry.dialects}
    for entry in entries("usual").values():
        if any(each.name in known.difference(entry.dialects) for each in subject.profile.members):
            message = f"{outside(subject.dialect, entry.name, () if entry.misread else entry.dialects)} {entry.misread}"
            for found in re.finditer(entry.pattern, text, re.IGNORECASE):
                yield Refusal(Use("", *found.span(found.lastindex or 0)), message.strip(), entry.instead)


def _without_words(parsed: Parsed) -> str:
    """As long as the text, with no comment, and with `x` for all but digits, spaces and backslashes inside quotes."""
    pieces, position = [], 0
    for token in parsed.tokens:
        if token.start < position:
            continue
        written = parsed.text[token.start : token.end + 1]
        if quoted := _QUOTED.fullmatch(written):
            written = quoted[1] + re.sub(r"[^\d \\]", "x", quoted[2]) + quoted[3]
        pieces += [" " * (token.start - position), written]
        position = token.end + 1
    return "".join(pieces)


RULE = Rule(
    name="allowed-on-each",
    summary="Where `engines` in `redline.yml` names other engines, syntax that one of them lacks or misreads is "
    "refused. The example is for a project that names them all.",
    bad="select distinct on (s) s, i from t order by s, i",
    good="select s, min(i) as i from t group by s",
    check=check,
    dialects=COMPARED_DIALECTS,
    examples_in=portable_for([name for name, each in profiles().items() if each.runs_on == (name,)]),
)
