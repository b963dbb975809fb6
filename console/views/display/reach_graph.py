"""What a change reaches, as a graph of models and exposures in layers, folded to a size that can be read."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from gates.report.impact import Change, Step

MAX_NODES = 50
# Folding leaves room for the folds themselves.
KEPT_WHEN_FOLDED = 36
Role = Literal["changed", "guarded", "exposure", "reached", "fold"]
KEPT_FIRST: tuple[Role, ...] = ("changed", "guarded", "exposure", "reached")


@dataclass
class Node:
    name: str
    role: Role
    # A dict, to keep each column once and in order.
    columns: dict[str, None] = field(default_factory=dict)
    layer: int = 0
    folds: int = 0


@dataclass
class Graph:
    nodes: dict[str, Node]
    # Always from a lower layer to a higher one.
    edges: set[tuple[str, str]]


def reach_graph(changes: Iterable[Change], guarded: Collection[str]) -> Graph:
    """`guarded` names the objects that a rule of the policy fired on."""
    nodes: dict[str, Node] = {}
    edges: set[tuple[str, str]] = set()
    reaching = [change for change in changes if change.reach]
    for change in reaching:
        nodes.setdefault(change.model, Node(change.model, "changed")).columns[change.column] = None
    for change in reaching:
        for reached in change.reach:
            role: Role = "exposure" if reached.kind == "exposure" else "reached"
            node = nodes.setdefault(reached.name, Node(reached.name, "guarded" if reached.name in guarded else role))
            if reached.column and node.role != "changed":
                node.columns[reached.column] = None
    for change in reaching:
        for reached in change.reach:
            path = reached.path or (Step(change.model), Step(reached.name))
            edges.update(pairwise(dict.fromkeys(step.name for step in path if step.name in nodes)))
    _assign_layers(nodes, edges)
    graph = Graph(nodes, {(a, b) for a, b in edges if nodes[a].layer < nodes[b].layer})
    return _fold(graph) if len(nodes) > MAX_NODES else graph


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


def _fold(graph: Graph) -> Graph:
    """Keeps what matters most. The rest of a layer becomes one node, and so does a run of layers with nothing kept."""
    ranked = sorted(graph.nodes.values(), key=lambda node: (KEPT_FIRST.index(node.role), node.layer, node.name))
    kept = {node.name: node for node in ranked[:KEPT_WHEN_FOLDED]}
    occupied = {node.layer for node in kept.values()}
    moved: dict[int, int] = {}
    for layer in range(max(node.layer for node in ranked) + 1):
        merges = layer > 0 and layer not in occupied and layer - 1 not in occupied
        moved[layer] = moved.get(layer - 1, -1) + (not merges)
    stands_for = {name: name for name in kept}
    for node in ranked:
        node.layer = moved[node.layer]
    for node in ranked[KEPT_WHEN_FOLDED:]:
        # No model's name holds a NUL.
        key = stands_for[node.name] = f"\0{node.layer}"
        kept.setdefault(key, Node(key, "fold", layer=node.layer)).folds += 1
    edges = {(stands_for[a], stands_for[b]) for a, b in graph.edges}
    return Graph(kept, {(a, b) for a, b in edges if a != b})
