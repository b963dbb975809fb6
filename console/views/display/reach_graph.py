"""What a change reaches, as a graph of models and exposures in layers, folded to a size that can be read."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from console.views.display.marks import Mark
from gates.report.impact import Change, Reached
from gates.report.reach import Reach, objects_in

MAX_NODES = 50
# Folding leaves room for the folds themselves.
KEPT_WHEN_FOLDED = 36
Role = Literal["changed", "guarded", "exposure", "reached", "fold"]
KEPT_FIRST: tuple[Role, ...] = ("changed", "guarded", "exposure", "reached")
# No name holds a NUL.
_EXPOSURE = "\0exposure"


@dataclass
class Node:
    name: str
    role: Role
    # A dict, to keep each column once and in order.
    columns: dict[str, None] = field(default_factory=dict)
    layer: int = 0
    folds: int = 0
    mark: Mark | None = None
    # These two hold also where the role is `guarded`.
    is_changed: bool = False
    exposure: Reached | None = None


@dataclass
class Graph:
    # By key.
    nodes: dict[str, Node]
    # Always from a lower layer to a higher one.
    edges: set[tuple[str, str]]


def key_of(reached: Reached) -> str:
    """A model's key is its name. An exposure may have the same name, and is another thing."""
    return f"{reached.name}{_EXPOSURE}" if reached.kind == "exposure" else reached.name


def reach_graph(changes: Iterable[Change], guarded: Collection[str], marks: Mapping[str, Mark] | None = None) -> Graph:
    """`guarded` has the keys of the objects that a rule of the policy fired on."""
    nodes: dict[str, Node] = {}
    edges: set[tuple[str, str]] = set()
    breaking = [change for change in changes if change.breaking or change.reach]
    objects = all_reached(breaking)
    drawn = {*guarded, *map(key_of, objects)}
    drawn |= {change.model for change in breaking if change.reach}
    for change in breaking:
        if change.model in drawn:
            nodes.setdefault(change.model, Node(change.model, "changed", is_changed=True)).columns[change.column] = None
    for reached in objects:
        is_exposure = reached.kind == "exposure"
        role: Role = "exposure" if is_exposure else "reached"
        node = nodes.setdefault(key_of(reached), Node(reached.name, role, exposure=reached if is_exposure else None))
        if reached.column and not node.is_changed:
            node.columns[reached.column] = None
    for change in breaking:
        edges.update(_arrows(change, nodes))
    for key, node in nodes.items():
        node.mark = (marks or {}).get(key)
        node.role = "guarded" if key in guarded else node.role
    _assign_layers(nodes, edges)
    graph = Graph(nodes, {(a, b) for a, b in edges if nodes[a].layer < nodes[b].layer})
    return _fold(graph) if len(nodes) > MAX_NODES else graph


def all_reached(changes: Iterable[Change]) -> list[Reached]:
    """In order. What many changes share is listed once."""
    return list({id(each): each for change in changes for each in objects_in(change.reach)}.values())


def _arrows(change: Change, nodes: Collection[str]) -> Iterator[tuple[str, str]]:
    if isinstance(change.reach, Reach):
        arrows = {(source, step.name + _EXPOSURE * step.is_exposure) for source, step in change.reach.arrows()}
        yield from ((source, key) for source, key in arrows if source != key and source in nodes and key in nodes)
        return
    for reached in change.reach:
        path = [*([step.name for step in reached.path[:-1]] or [change.model]), key_of(reached)]
        yield from pairwise(dict.fromkeys(key for key in path if key in nodes))


def _assign_layers(nodes: dict[str, Node], edges: set[tuple[str, str]]) -> None:
    """By the longest path from a change. A cycle is cut at its first node, since broken SQL may hold one."""
    readers: dict[str, list[str]] = defaultdict(list)
    unplaced = dict.fromkeys(nodes, 0)
    for source, reader in sorted(edges):
        readers[source].append(reader)
        unplaced[reader] += 1
    ready = [name for name, inputs in unplaced.items() if not inputs]
    while unplaced:
        name = ready.pop() if ready else next(iter(unplaced))
        del unplaced[name]
        for reader in readers[name]:
            if reader in unplaced:
                nodes[reader].layer = max(nodes[reader].layer, nodes[name].layer + 1)
                unplaced[reader] -= 1
                if not unplaced[reader]:
                    ready.append(reader)


def _rank(node: Node) -> tuple[bool, int, bool, bool, int, str]:
    kind, place = node.mark and node.mark.kind, KEPT_FIRST.index("changed" if node.is_changed else node.role)
    return kind != "failed", place, node.role != "guarded", kind != "moved", node.layer, node.name


def _fold(graph: Graph) -> Graph:
    """Keeps what matters most. The rest of a layer becomes one node, and so does a run of layers with nothing kept."""
    ranked = sorted(graph.nodes.items(), key=lambda each: _rank(each[1]))
    kept = dict(ranked[:KEPT_WHEN_FOLDED])
    occupied = {node.layer for node in kept.values()}
    moved: dict[int, int] = {}
    for layer in range(max(node.layer for _, node in ranked) + 1):
        merges = layer > 0 and layer not in occupied and layer - 1 not in occupied
        moved[layer] = moved.get(layer - 1, -1) + (not merges)
    stands_for = {key: key for key in kept}
    for _, node in ranked:
        node.layer = moved[node.layer]
    for key, node in ranked[KEPT_WHEN_FOLDED:]:
        fold = stands_for[key] = f"\0{node.layer}"
        kept.setdefault(fold, Node(fold, "fold", layer=node.layer)).folds += 1
    edges = {(stands_for[a], stands_for[b]) for a, b in graph.edges}
    return Graph(kept, {(a, b) for a, b in edges if a != b})
