"""Walks over a graph. None recurses."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from tb_scopes_plugin.graph.model import Graph, Mask, listed

Step = Callable[[int], Iterable[int]]


def reach(starts: Iterable[int], step: Step, enter: Callable[[int], object] | None = None, most: int = 0) -> set[int]:
    """The starts and all that `step` leads to, through nodes that `enter` accepts; nearest first, up to `most`."""
    queue = list(dict.fromkeys(starts))
    seen = set(queue)
    for node in queue:
        for other in step(node):
            if other not in seen and (enter is None or enter(other)):
                if most and len(seen) >= most:
                    return seen
                seen.add(other)
                queue.append(other)
    return seen


def connected(places: set[int], neighbours: Step) -> list[set[int]]:
    """The parts that these places fall into, by their lowest."""
    parts, seen = [], set[int]()
    for start in sorted(places):
        if start not in seen:
            parts.append(reach([start], neighbours, places.__contains__))
            seen |= parts[-1]
    return parts


def spread(step: list[list[int]], starts: Mask, within: Mask) -> Mask:
    """The starts, and all that `step` leads to from them without leaving `within`."""
    is_free, queue = bytearray((within & ~starts).data), listed(starts)
    for node in queue:
        for other in step[node]:
            if is_free[other]:
                is_free[other] = False
                queue.append(other)
    reached: Mask = starts | (within & ~np.frombuffer(is_free, dtype=bool))
    return reached


def upstream(graph: Graph) -> Step:
    """Data and control inputs: all that a node needs to run."""
    data, control = graph.inputs, graph.control_inputs
    return lambda node: data[node] + control[node] if node in control else data[node]


def downstream(graph: Graph) -> Step:
    data, control = graph.consumers, graph.control_consumers
    return lambda node: data[node] + control[node] if node in control else data[node]
