"""The model's edges between the items of one scope, which decide how those are split, ordered and grouped."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

import numpy as np

from tb_scopes_plugin.graph.model import Graph, Mask, Nodes
from tb_scopes_plugin.views.item import Item

Pairs = list[tuple[int, int]]  # of places in a list of items, each pair once


class Links:
    """Takes time in proportion to the items, not to the graph. It is for one thread at a time."""

    def __init__(self, graph: Graph, heads: Nodes, is_variable: Mask, is_of_model: Mask) -> None:
        """`is_of_model` is by edge. The edges that close a real loop are left out, so the rest have an order."""
        src, dst = heads[graph.src], heads[graph.dst]
        kept = np.flatnonzero(is_of_model & (is_variable[src] | (graph.rank[src] < graph.rank[dst])) & (src != dst))
        kept = kept[np.argsort(dst[kept], kind="stable")]
        self._src, self._starts = src[kept], dst[kept].searchsorted(np.arange(len(graph) + 1))
        self._is_variable = is_variable
        self._which = np.full(len(graph), -1, dtype=np.int64)

    def edges(self, items: Sequence[Item]) -> tuple[Nodes, Nodes, Nodes, Nodes]:
        """Among these items: the heads at both ends of each edge, then the places of the items that hold them."""
        nodes = np.concatenate([np.zeros(0, dtype=np.int64), *(item.nodes for item in items)])
        self._which[nodes] = np.repeat(np.arange(len(items)), [len(item.nodes) for item in items])
        counts = self._starts[nodes + 1] - self._starts[nodes]
        dst = np.repeat(nodes, counts)
        src = self._src[self._starts[dst] + np.arange(len(dst)) - np.repeat(counts.cumsum() - counts, counts)]
        source, target = self._which[src], self._which[dst]
        self._which[nodes] = -1
        # A variable that is used outside its own card is shared. That is no flow of data.
        is_leaf = np.array([*(item.head >= 0 for item in items), False])
        kept = (source >= 0) & (is_leaf[source] | ~self._is_variable[src])
        return src[kept], dst[kept], source[kept], target[kept]

    def between(self, items: Sequence[Item]) -> Pairs:
        _, _, source, target = self.edges(items)
        keys = np.unique((source * len(items) + target)[source != target])
        return [divmod(key, len(items)) for key in keys.tolist()]


def in_order(count: int, pairs: Pairs) -> list[int]:
    """A topological order that keeps the given one where it can. Places on or after a cycle are left out."""
    later: list[list[int]] = [[] for _ in range(count)]
    waiting = [0] * count
    for source, target in pairs:
        later[source].append(target)
        waiting[target] += 1
    ready, order = [at for at in range(count) if not waiting[at]], []
    while ready:
        order.append(heapq.heappop(ready))
        for target in later[order[-1]]:
            waiting[target] -= 1
            if not waiting[target]:
                heapq.heappush(ready, target)
    return order


def on_cycles(count: int, pairs: Pairs) -> set[int]:
    """The places that lie on a cycle, or between two."""
    tangled = set(range(count)) - set(in_order(count, pairs))
    return tangled and tangled - set(in_order(count, [(target, source) for source, target in pairs]))
