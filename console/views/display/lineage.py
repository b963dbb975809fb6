"""Places a reach graph on a grid, left to right, for an SVG."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean

from console.views.display.marks import Mark
from console.views.display.reach_graph import Graph, Node
from gates.common.words import counted
from gates.report.impact import Reached

MARGIN = 12
BOX_HEIGHT = 44
MARK_HEIGHT = 17
ROW_GAP = 10
LAYER_GAP = 56
# Of the monospaced font that labels are set in.
CHARACTER_WIDTH = 7.3
MAX_LABEL = 34
TONES = {"changed": "busy", "guarded": "bad", "exposure": "done", "reached": "neutral", "fold": "neutral"}

# A node's box in its own layer, or the lane by which its edges cross a later one.
Slot = tuple[str, int]


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    width: int
    label: str
    detail: str
    title: str
    role: str
    tone: str
    height: int = BOX_HEIGHT
    mark: Mark | None = None
    is_changed: bool = False
    exposure: Reached | None = None


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    boxes: list[Box]
    # SVG path data, and whether the edge leads into a fold.
    edges: list[tuple[str, bool]]
    folded: int


def draw(graph: Graph) -> Picture | None:
    if not graph.edges:
        return None
    routes = [
        [*((source, layer) for layer in range(graph.nodes[source].layer, last)), (reader, last)]
        for source, reader in sorted(graph.edges)
        for last in [graph.nodes[reader].layer]
    ]
    homes = {(name, node.layer): node for name, node in graph.nodes.items()}
    layers = _ordered(homes, routes)
    heights = [sum(_height(homes.get(slot)) for slot in layer) - ROW_GAP for layer in layers]
    boxes: list[Box] = []
    # The left edge, right edge and middle of each slot.
    ports: dict[Slot, tuple[int, int, int]] = {}
    x = MARGIN
    for layer, height in zip(layers, heights, strict=True):
        labels = {slot: _labels(homes[slot]) for slot in layer if slot in homes}
        texts = [text for label, detail, _ in labels.values() for text in (label, detail)]
        texts += [mark.text for slot in labels if (mark := homes[slot].mark)]
        longest = max(map(len, texts), default=0)
        width = round(max(longest, 12) * CHARACTER_WIDTH) + 22
        y = MARGIN + (max(heights) - height) // 2
        for slot in layer:
            ports[slot] = (x, x + width, y + (_height(homes.get(slot)) - ROW_GAP) // 2)
            if node := homes.get(slot):
                tall = _height(node) - ROW_GAP
                box = Box(x, y, width, *labels[slot], node.role, TONES[node.role], tall, node.mark)
                boxes.append(replace(box, is_changed=node.is_changed, exposure=node.exposure))
            y += _height(homes.get(slot))
        x += width + LAYER_GAP
    edges = [(_path([ports[slot] for slot in route]), homes[route[-1]].role == "fold") for route in routes]
    folded = sum(node.folds for node in graph.nodes.values())
    return Picture(x - LAYER_GAP + MARGIN, max(heights) + 2 * MARGIN, boxes, edges, folded)


def _height(node: Node | None) -> int:
    return (BOX_HEIGHT + MARK_HEIGHT * bool(node.mark) if node else 2) + ROW_GAP


def _ordered(homes: dict[Slot, Node], routes: list[list[Slot]]) -> list[list[Slot]]:
    """Each layer's slots, beside those that feed them so that few edges cross."""
    feeders: dict[Slot, set[Slot]] = defaultdict(set)
    for route in routes:
        for earlier, later in pairwise(route):
            feeders[later].add(earlier)
    layers: list[list[Slot]] = [[] for _ in range(max(layer for _, layer in homes) + 1)]
    for slot in sorted({*homes, *feeders}, key=lambda slot: (slot[0].startswith("\0"), slot)):
        layers[slot[1]].append(slot)
    for previous, layer in pairwise(layers):
        rank = {slot: index for index, slot in enumerate(previous)}
        layer.sort(key=lambda slot: fmean([rank[each] for each in feeders[slot]] or [0]))
    return layers


def _labels(node: Node) -> tuple[str, str, str]:
    """Its two lines, and the whole of them for a tooltip."""
    if node.role == "fold":
        return f"+ {node.folds:,} more", "folded", "Listed under the changes that reach them"
    columns = ", ".join(node.columns)
    detail = columns or ("exposure" if node.exposure else "as a whole")
    if len(detail) > max(len(node.name[:MAX_LABEL]), 20) and len(node.columns) > 1:
        detail = f"{len(node.columns)} columns"
    if node.role == "guarded":
        words = "changed, guarded: " if node.is_changed else "guarded: "
        detail = words + (detail if len(words + detail) <= MAX_LABEL else counted(len(node.columns), "column"))
    return _shortened(node.name), _shortened(detail), f"{node.name}: {columns}" if columns else node.name


def _shortened(text: str) -> str:
    # Names in one project tend to differ at their ends.
    return text if len(text) <= MAX_LABEL else f"{text[:12]}…{text[13 - MAX_LABEL :]}"


def _path(ports: list[tuple[int, int, int]]) -> str:
    pieces: list[str] = []
    for (_, right, y), (left, _, next_y) in pairwise(ports):
        bend = (right + left) // 2
        pieces.append(f"{'L' if pieces else 'M'}{right} {y}C{bend} {y} {bend} {next_y} {left - 6} {next_y}h5")
    return "".join(pieces)
