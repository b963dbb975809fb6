"""Adds what went unchecked to a report, and rules on it: the plane finds some after the policy has run."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from gates.judging.results import redecided
from gates.report.document import Report
from gates.report.ruling import SEVERITY, Hit, Ruling
from gates.report.unchecked import Unchecked

RULE = "builtin:on_unchecked"
_HIT = "Part of this change went unchecked."
_WAYS_OUT = (
    "Do what the list of unchecked parts says, so that they can be checked.",
    "Add the file to `ignore:` in redline.yml, in a change of its own.",
    "Undo the edit.",
)


def with_unchecked(report: Report, found: Iterable[Unchecked]) -> Report:
    listed = dict.fromkeys((*report.unchecked, *found))
    unchecked = tuple(each for each in listed if not is_ignored(each.file, report.ignore))
    ignored = report.ignored + len(listed) - len(unchecked)
    policy = _ruled(report.policy) if report.policy and unchecked else report.policy
    return redecided(replace(report, unchecked=unchecked, ignored=ignored, policy=policy))


def is_ignored(path: str, patterns: Iterable[str]) -> bool:
    """A pattern is shell-style, and one that matches a folder covers all that is in it."""
    trimmed = (pattern.removeprefix("./").strip("/") for pattern in patterns)
    return any(fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*") for pattern in trimmed)


def _ruled(ruling: Ruling) -> Ruling:
    if ruling.decision is None or ruling.on_unchecked == "allow" or any(hit.rule == RULE for hit in ruling.hits):
        return ruling
    hit = Hit(RULE, ruling.on_unchecked, None, None, how_to_clear=_WAYS_OUT, description=_HIT)
    hits = sorted((*ruling.hits, hit), key=lambda each: -SEVERITY.index(each.decision))
    return replace(ruling, decision=max(ruling.decision, hit.decision, key=SEVERITY.index), hits=tuple(hits))
