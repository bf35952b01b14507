"""Walks and orders graphs, which may hold cycles."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node")


def dependencies_first(starts: Iterable[Node], follow: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Returns all that the starts reach. Siblings come out in reverse, so the reversed result has them as written."""
    order: list[Node] = []
    seen: set[Node] = set()
    pending = [(node, False) for node in starts]
    while pending:
        node, finished = pending.pop()
        if finished:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            pending += ((dep, False) for dep in follow(node))
    return order


def strongly_connected(starts: Iterable[Node], follow: Callable[[Node], list[Node]]) -> Iterator[list[Node]]:
    """The sets of nodes that all reach each other, each after those that it reaches. `follow` is asked once a node.

    This is the path-based algorithm, without recursion, since a chain of dependencies may be thousands long.
    """
    finished: set[Node] = set()
    unfinished: list[Node] = []
    place: dict[Node, int] = {}
    boundaries: list[int] = []
    """Where in `unfinished` each set starts, as far as is known."""
    path: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(starts))]
    while path:
        current, following = path[-1]
        node = next(following, None)
        if node is None:
            path.pop()
            if current is not None and boundaries[-1] == place[current]:
                members = unfinished[boundaries.pop() :]
                del unfinished[place[current] :]
                finished.update(members)
                yield members
        elif node not in place:
            place[node] = len(unfinished)
            boundaries.append(len(unfinished))
            unfinished.append(node)
            path.append((node, iter(follow(node))))
        elif node not in finished:
            while boundaries[-1] > place[node]:
                boundaries.pop()
