"""A view of a graph as a tree of items. Every node is in exactly one leaf, and scopes are arranged as they open."""

from __future__ import annotations

import threading
import zlib

import numpy as np

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.analysis.roles import MODEL, PLUMBING, ROLES
from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import Nodes, scope_of
from tb_scopes_plugin.views.bundles import find_heads
from tb_scopes_plugin.views.folding import arrange
from tb_scopes_plugin.views.item import CONTAINERS, Item
from tb_scopes_plugin.views.places import place

VIEWS = ("coupled", "original")
ROLE_CODES = {role: code for code, role in enumerate(ROLES)}


class Tree:
    def __init__(self, analysis: Analysis, view: str) -> None:
        self.analysis, self.view = analysis, view
        heads = find_heads(analysis, view == "coupled")
        self.places = place(analysis, heads, view == "coupled")
        self.heads: Nodes = np.array(heads, dtype=np.int64)
        self.roles: Nodes = np.array([ROLE_CODES[role] for role in analysis.roles], dtype=np.int64)
        self.is_variable = analysis.graph.mask(analysis.variables)
        self._sort_nodes()
        self._structure, self._rank = self._node_structures(), self._node_ranks()
        self.root = Item("", "", "scope", MODEL, self._order, 0, 0)
        self._items = {"": self.root}
        self._lock = threading.RLock()

    def _sort_nodes(self) -> None:
        """Puts the nodes in an order in which every scope, and every leaf, is one stretch."""
        self._subscopes: dict[str, list[str]] = {}
        for scope, parent in self.places.parents.items():
            self._subscopes.setdefault(parent, []).append(scope)
        self._position: dict[str, int] = {}
        pending = [""]
        while pending:
            scope = pending.pop()
            self._position[scope] = len(self._position)
            pending += self._subscopes.get(scope, ())[::-1]
        positions = np.zeros(len(self.heads), dtype=np.int64)
        positions[list(self.places.scope)] = [self._position[scope] for scope in self.places.scope.values()]
        positions = positions[self.heads]
        self._order: Nodes = np.argsort(positions * len(positions) + self.heads, kind="stable")
        self._starts: list[int] = positions[self._order].searchsorted(np.arange(len(self._position) + 1)).tolist()

    def _node_structures(self) -> Nodes:
        graph = self.analysis.graph
        codes = np.zeros(len(graph), dtype=np.int64)
        for op, nodes in graph.by_op.items():
            codes[nodes] = 0 if op in ops.CONSTANTS else zlib.crc32(op.encode())
        codes[self.is_variable[self.heads]] = 0
        shapes = {variable.shape: 0 for variable in self.analysis.variables.values()}
        shapes = {shape: zlib.crc32(repr(shape).encode()) for shape in shapes}
        drawn = [variable for variable in self.analysis.variables.values() if variable.slot_of is None]
        codes[[variable.node for variable in drawn]] = [shapes[variable.shape] for variable in drawn]
        return codes

    def _node_ranks(self) -> np.typing.NDArray[np.float64]:
        """A variable comes just before its first use. What is drawn inside another item, or aside, comes last."""
        graph = self.analysis.graph
        ranks = graph.rank.astype(np.float64)
        used = [variable for variable in self.analysis.variables.values() if variable.uses]
        ranks[[variable.node for variable in used]] = ranks[[variable.uses[0] for variable in used]] - 0.5
        ranks[(self.heads != np.arange(len(graph))) | (self.roles != ROLE_CODES[MODEL])] += 2 * len(graph)
        return ranks

    def children(self, item: Item) -> list[Item]:
        with self._lock:
            if item.children is None:
                item.children = arrange(item, self._plain_children(item), self.analysis) if item.kind == "scope" else []
                self._register(item)
            return item.children

    def _plain_children(self, scope: Item) -> list[Item]:
        nodes, position = scope.nodes, self._position[scope.path]
        if not len(nodes):
            return []
        start = self._starts[position]
        own = self.heads[nodes[: self._starts[position + 1] - start]]
        leaf_cuts = np.flatnonzero(np.diff(own, prepend=-1))
        heads, subscopes = own[leaf_cuts].tolist(), self._subscopes.get(scope.path, [])
        cuts = leaf_cuts.tolist() + [self._starts[self._position[path]] - start for path in subscopes]

        which = np.repeat(np.arange(len(cuts)), np.diff([*cuts, len(nodes)]))
        counts = np.bincount(which * len(ROLES) + self.roles[self.heads[nodes]], minlength=len(cuts) * len(ROLES))
        votes = counts.reshape(len(cuts), len(ROLES)).astype(np.float64)
        votes[:, ROLE_CODES[MODEL]] *= len(nodes) + 1  # any of the model makes it the model's
        votes[:, ROLE_CODES[PLUMBING]] /= len(nodes) + 1
        roles = votes.argmax(axis=1).tolist()
        ranks = np.minimum.reduceat(self._rank[nodes], cuts).tolist()
        structures = np.add.reduceat(self._structure[nodes], cuts).tolist()

        paths = [self.places.path[head] for head in heads] + subscopes
        kinds = ["variable" if head in self.analysis.variables else "op" for head in heads] + ["scope"] * len(subscopes)
        prefix, ends = len(scope.path) + bool(scope.path), [*cuts[1:], len(nodes)]
        items = [
            Item(
                paths[at],
                paths[at][prefix:],
                kinds[at],
                ROLES[roles[at]],
                nodes[cuts[at] : ends[at]],
                ranks[at],
                structure,
            )
            for at, structure in enumerate(structures)
        ]
        for item, head in zip(items, heads, strict=False):
            item.head = head
            if self.analysis.graph.framework == "pytorch" and "::" in (op := self.analysis.graph.ops[head]):
                item.label = item.label if item.kind == "variable" else op.partition("::")[2]  # its name is a number
        return items

    def _register(self, scope: Item) -> None:
        pending = [scope]
        for parent in pending:
            for child in parent.children or ():
                if child.kind in CONTAINERS and child.kind != "scope":
                    while child.path in self._items or child.path in self.places.head_at:
                        child.path += "'"
                    pending.append(child)
                child.parent, self._items[child.path] = parent, child

    def find(self, path: str) -> Item | None:
        head = self.places.head_at.get(path, -1)
        scope = self.places.scope[head] if head >= 0 else path
        above = []
        while scope:
            if scope in self.places.parents:
                above.append(scope)
            scope = scope_of(scope)
        with self._lock:
            for scope in ["", *reversed(above)]:
                if path in self._items:
                    break
                self.children(self._items[scope])
            return self._items.get(path)

    def path_of(self, node: int) -> str:
        return self.places.path[int(self.heads[node])]

    def item_of(self, node: int) -> Item:
        item = self.find(self.path_of(node))
        assert item is not None
        return item


def ancestors(item: Item) -> list[str]:
    """The containers to open to see it, outermost first, without the root."""
    paths = []
    while item.parent is not None and item.parent.parent is not None:
        item = item.parent
        paths.append(item.path)
    return paths[::-1]
