"""An answer's common keys, and the bounds on its size."""

import json
from typing import Any

from console.render.plain import plain

Answer = dict[str, Any]

# Every other result is marked as an error, so that no client shows it as a success.
PASSES = ("passed", "passed_with_warnings")
SUCCESSES = (*PASSES, "allowed", "allowed_with_warnings", "found", "found_in_part", "opened", "already_open")
MOST_CHARACTERS = 12_000
_LONGEST_TEXT = 600
# Of a list inside an entry, and of labels.
_MOST_INNER = 12
_DEEPEST = 4


def answer(result: str, sentence: str, next_step: str = "", **more: object) -> Answer:
    return {"result": result, "sentence": sentence, "next": next_step, **more}


def bounded(whole: Answer) -> Answer:
    """Less what is empty. The longest list loses its end until all fits, and `cut` counts what each has lost."""
    kept = {key: _small(value, 0) for key, value in whole.items() if not _is_empty(value)}
    sizes = {key: [len(as_text(each)) + 1 for each in value] for key, value in kept.items() if isinstance(value, list)}
    totals, cut = {key: sum(each) for key, each in sizes.items()}, dict[str, int]()
    excess = len(as_text(kept)) - MOST_CHARACTERS
    if excess > 0:
        excess += len(as_text({"cut": {key: len(each) for key, each in sizes.items()}}))
    while excess > 0 and any(totals.values()):
        key = max(totals, key=totals.__getitem__)
        kept[key].pop()
        size = sizes[key].pop()
        totals[key], excess, cut[key] = totals[key] - size, excess - size + (not sizes[key]), cut.get(key, 0) + 1
    return kept | {"cut": cut} if cut else kept


def as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str | list | tuple | dict) and not value)


def _small(value: object, depth: int) -> Any:
    """As JSON can hold it: labels are any YAML."""
    if value is None or isinstance(value, bool) or (isinstance(value, int) and abs(value) < 2**53):
        return value
    if isinstance(value, dict | list | tuple) and depth >= _DEEPEST:
        return "… (nested too deeply to show)"
    if isinstance(value, dict):
        pairs = [(key, each) for key, each in value.items() if not _is_empty(each)]
        small = {_small(str(key), depth): _small(each, depth + 1) for key, each in pairs[:_MOST_INNER]}
        small |= {"…": f"{len(pairs) - _MOST_INNER:,} more"} if len(pairs) > _MOST_INNER else {}
        return small if depth or len(as_text(small)) <= 2 * _LONGEST_TEXT else _small(as_text(small), depth)
    if isinstance(value, list | tuple):
        more = len(value) - _MOST_INNER if depth else 0
        listed = [_small(each, depth + 1) for each in (value[:_MOST_INNER] if more > 0 else value)]
        return [*listed, f"… and {more:,} more"] if more > 0 else listed
    text = str(value)
    more = len(text) - _LONGEST_TEXT
    shown = "\n".join(map(plain, text[:_LONGEST_TEXT].split("\n")))
    return f"{shown}… ({more:,} more characters)" if more > 0 else shown
