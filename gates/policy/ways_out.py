"""How an author can clear a hit. No sentence names an object, so anyone may read them."""

from collections.abc import Sequence

from gates.policy.truth import Truth
from gates.report.impact import Change, ChangeKind

UNDO = "Undo the edit."
SUIT_READERS = "Change what reads it to suit, in this same change."
CUT_THE_PATH = "Cut the SQL path to the guarded object, so that it no longer reads what changed."
MAKE_PROVABLE = "Make both versions comparable: SQL that parses, on tables whose columns are known."
MOVE_FEWER_ROWS = "Rewrite it so that the counts before and after stay within the rule's limit."
USE_ALL_THE_DATA = "The counts are of a sample. Run it on all the data, with the button or `--whole`."
GET_COUNTS = (
    "The rule fired because there are no counts. They take a dry run that passes, and for `repeated_keys` a `key:`. "
    "A new or removed model, a seed and a source have none: exempt those in the policy, in a change of its own."
)
_KEEP_THE_OUTPUT: dict[ChangeKind, str] = {
    "logic_changed": "Rewrite it to keep the output: an edit that is proven equivalent is not breaking.",
    "type_changed": "Rewrite it to keep the column's type and values.",
    "removed": "Keep the column, with the same values, under its old name.",
}
_SETTLE = {
    Truth.MISSING: "The rule fired because a label is missing. Add the label, in a change of its own.",
    Truth.ERROR: "The rule fired because a label has the wrong type, or lineage is unresolved. Mend that first.",
    Truth.NO_DATA: GET_COUNTS,
}


def ways_out(changes: Sequence[Change], truth: Truth, *, reaches: bool, breaks: bool) -> tuple[str, ...]:
    ways = [
        SUIT_READERS if breaks else None,
        _SETTLE.get(truth),
        *(MAKE_PROVABLE if each.semantic == "indeterminate" else None for each in changes),
        *(_KEEP_THE_OUTPUT.get(each.kind) for each in changes),
        CUT_THE_PATH if reaches else None,
        UNDO,
    ]
    return tuple(dict.fromkeys(way for way in ways if way))


def ways_out_of_counts(*, sampled: bool) -> tuple[str, ...]:
    return (USE_ALL_THE_DATA, MOVE_FEWER_ROWS) if sampled else (MOVE_FEWER_ROWS,)
