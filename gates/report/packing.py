"""A report's reach, taken out of it to be stored once, and put back."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from gates.report.document import Report
from gates.report.impact import Change, Reached
from gates.report.reach import Hop, Paths, Reach
from gates.report.ruling import Hit


def packed(report: Report) -> tuple[Report, dict[str, Any]]:
    """The report with no reach, and its reach as JSON values. It must not have been cut for a viewer."""
    numbers: dict[Hop, int] = {}
    reaches: dict[int, int] = {}
    lists: dict[str, list[Any]] = {"reaches": [], "changes": [], "hits": []}

    def numbered(hops: Iterable[Hop]) -> list[int]:
        # Changes list the hops that they share in much the same order, so the differences repeat, and compress.
        found = [numbers.setdefault(hop, len(numbers)) for hop in hops]
        return [later - earlier for earlier, later in pairwise([0, *found])]

    def number_of(reach: Reach) -> int:
        if reach.hidden is not None:
            raise ValueError("A report that is cut for a viewer cannot be stored.")
        if id(reach) not in reaches:
            reaches[id(reach)] = len(reaches)
            lists["reaches"].append([reach.start, numbered(reach.hops)])
        return reaches[id(reach)]

    def of_change(place: int, change: Change) -> Change:
        if not isinstance(change.reach, Reach):
            return change
        lists["changes"].append([place, number_of(change.reach)])
        return replace(change, reach=())

    def of_hit(place: int, hit: Hit) -> Hit:
        if not isinstance(hit.paths, Paths):
            return hit
        lists["hits"].append([place, [[number_of(reach), numbered(hops)] for reach, hops in hit.paths.parts]])
        return replace(hit, reached=(), paths=())

    rest = _with_each(report, of_change, of_hit)
    if not numbers:
        return rest, {}
    text = json.dumps(lists, separators=(",", ":"))
    return rest, {"hops": list(map(_row, numbers)), "lists": b64encode(zlib.compress(text.encode())).decode()}


def unpacked(rest: Report, graph: dict[str, Any]) -> Report:
    if not graph:
        return rest
    known = [_hop(*row) for row in graph["hops"]]
    lists = json.loads(zlib.decompress(b64decode(graph["lists"])))

    def hops(differences: Sequence[int]) -> tuple[Hop, ...]:
        return tuple(map(known.__getitem__, accumulate(differences)))

    reaches = [Reach((model, column), hops(each)) for (model, column), each in lists["reaches"]]
    of_changes, of_hits = dict(lists["changes"]), dict(lists["hits"])

    def of_change(place: int, change: Change) -> Change:
        return replace(change, reach=reaches[of_changes[place]]) if place in of_changes else change

    def of_hit(place: int, hit: Hit) -> Hit:
        if place not in of_hits:
            return hit
        paths = Paths(tuple((reaches[number], hops(each)) for number, each in of_hits[place]))
        return replace(hit, reached=tuple(hop.name for hop in paths.hops), paths=paths)

    return _with_each(rest, of_change, of_hit)


def spelled_out(report: Report) -> Report:
    """With real tuples, for programs that take a report apart."""
    return _with_each(
        report,
        lambda _, change: replace(change, reach=tuple(change.reach)),
        lambda _, hit: replace(hit, paths=tuple(hit.paths)),
    )


def without_reach(report: Report) -> Report:
    return _with_each(
        report, lambda _, change: replace(change, reach=()), lambda _, hit: replace(hit, reached=(), paths=())
    )


def _with_each(report: Report, change: Callable[[int, Change], Change], hit: Callable[[int, Hit], Hit]) -> Report:
    impact, policy = report.impact, report.policy
    return replace(
        report,
        impact=impact and replace(impact, changes=tuple(change(*each) for each in enumerate(impact.changes))),
        policy=policy and replace(policy, hits=tuple(hit(*each) for each in enumerate(policy.hits))),
    )


def _row(hop: Hop) -> list[Any]:
    if (to := hop.reached) is None:
        return [hop.source, hop.name]
    return [hop.source, to.name, to.kind, to.column, to.precision, to.mechanisms, to.url]


def _hop(source: list[str], name: str, *more: Any) -> Hop:
    place = source[0], source[1]
    if not more:
        return Hop.to_rows(name, place)
    kind, column, precision, ways, url = more
    return Hop.to(Reached(kind, name, column, ways[0], precision, (), tuple(ways), url), place)
