"""Dependency order, with cycles."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def components(roots: Iterable[T], needs: Callable[[T], Iterable[T]], done: Container[T] = ()) -> Iterator[list[T]]:
    """Each group that depends on itself in a circle, or else each single node, after all that it needs.

    Tarjan's algorithm without recursion, since chains may be thousands long. Nodes in `done` are left out.
    """
    order: dict[T, int] = {}
    lowest: dict[T, int] = {}
    unplaced: list[T] = []
    for root in roots:
        if root in order or root in done:
            continue
        order[root] = lowest[root] = len(order)
        path = [(root, iter(needs(root)), len(unplaced))]
        unplaced.append(root)
        while path:
            node, pending, first = path[-1]
            for needed in pending:
                if needed in lowest:
                    lowest[node] = min(lowest[node], order[needed])
                elif needed not in order and needed not in done:
                    order[needed] = lowest[needed] = len(order)
                    path.append((needed, iter(needs(needed)), len(unplaced)))
                    unplaced.append(needed)
                    break
            else:
                path.pop()
                if lowest[node] < order[node]:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
                    continue
                group = unplaced[first:]
                del unplaced[first:]
                for member in group:
                    del lowest[member]
                yield group
