"""A view of a graph as a tree of items. Every node is in exactly one leaf, and scopes are arranged as they open."""

from __future__ import annotations

import threading
from collections.abc import Callable

import numpy as np

from tb_scopes_plugin import limits
from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.graph.model import Nodes
from tb_scopes_plugin.graph.names import prefix_of
from tb_scopes_plugin.graph.roles import MODEL, ROLE_CODES
from tb_scopes_plugin.views import calls, replies
from tb_scopes_plugin.views.arranging import arrange
from tb_scopes_plugin.views.asides import drawn_roles
from tb_scopes_plugin.views.bundles import find_heads
from tb_scopes_plugin.views.edge_roles import edge_roles
from tb_scopes_plugin.views.folding import Folder
from tb_scopes_plugin.views.item import Item
from tb_scopes_plugin.views.links import Links
from tb_scopes_plugin.views.places import Places
from tb_scopes_plugin.views.scope_items import ScopeItems
from tb_scopes_plugin.views.wrappers import Wrappers

VIEWS: tuple[replies.View, ...] = ("coupled", "original")


class Tree:
    def __init__(self, analysis: Analysis, view: replies.View) -> None:
        self.analysis, self.view = analysis, view
        graph, coupled = analysis.graph, view == "coupled"
        self.heads = find_heads(analysis, coupled)
        self.places = Places(analysis, self.heads, coupled)
        self.roles = drawn_roles(analysis)
        self.is_variable = analysis.is_variable
        self.edge_roles = edge_roles(graph, self.heads, self.roles, self.is_variable)
        weights = [v for v in analysis.variables.values() if v.is_the_models and v.uses and v.shape != ()]
        self.is_weight = graph.mask([variable.node for variable in weights])
        self.is_use = graph.mask([use for variable in weights for use in variable.uses])
        self._is_op = (self.heads == np.arange(len(graph))) & (self.roles == ROLE_CODES[MODEL]) & ~self.is_variable
        self._links = Links(graph, self.heads, self.is_variable, self.edge_roles == ROLE_CODES[MODEL])
        self._scope_items, self._wrappers = ScopeItems(analysis, self.places, self.heads, self.roles), Wrappers(graph)
        self._shared, self._in_layers = calls.SharedUses(analysis), self.is_weight | self.is_use
        self.signatures = self._wrappers.signatures
        self.root, self.ranks = self._scope_items.root, self._scope_items.ranks
        self._items = {"": self.root}
        self._sorted_nodes: dict[Item, tuple[Nodes, Nodes]] = {}  # of a container, each with its child's position
        self._lock = threading.RLock()

    def children(self, item: Item) -> list[Item]:
        with self._lock:
            if item.children is None:
                item.children = self._open(item) if item.kind == "scope" else []
                self._register(item)
            return item.children

    def child_holding(self, container: Item, nodes: Nodes) -> Nodes:
        """For each node, the position of the container's child that holds it, or -1."""
        with self._lock:
            if container not in self._sorted_nodes:
                children = self.children(container)
                held = np.concatenate([child.nodes for child in children])
                order = np.argsort(held, kind="stable")
                positions = np.repeat(np.arange(len(children)), [len(child.nodes) for child in children])
                self._sorted_nodes[container] = held[order], positions[order]
            held, positions = self._sorted_nodes[container]
        at = np.minimum(held.searchsorted(nodes), len(held) - 1)
        return np.where(held[at] == nodes, positions[at], -1)

    def _open(self, scope: Item) -> list[Item]:
        items = self._scope_items.inside(scope)
        if self.view == "coupled":
            items = self._without_wrappers(scope, items)
        items = self._split(
            items,
            lambda found: calls.repeated_applications(self.analysis, found, self._is_op, self.heads, self._shared),
        )
        items = self._split(items, lambda found: calls.returns(self.analysis.graph.rank, self._links, found))
        return arrange(Folder(scope, self._links), items, self.analysis.graph, self._in_layers, self.signatures)

    def _without_wrappers(self, scope: Item, items: list[Item]) -> list[Item]:
        """A wrapper that has folded away keeps its path, so that a link to it still leads somewhere."""
        is_alone = bool(self._wrappers.functions) and sum(map(self._applies_weights, items)) <= 1
        kept, pending = [], items[::-1]
        while pending:
            item = pending.pop()
            item.title = self._wrappers.title(item.scope) or item.title
            contents = self._scope_items.inside(item) if self._wrappers.is_wrapper(item) else []
            if contents and self._wrappers.folds_away(item, contents, is_alone and self._applies_weights(item)):
                item.parent, item.children, self._items[item.path] = scope, contents, item
                pending += contents[::-1]
            else:
                kept.append(item)
        return kept

    def _applies_weights(self, item: Item) -> bool:
        return bool(self.is_use[item.nodes].any())

    def _split(self, items: list[Item], find: Callable[[list[Item]], dict[int, calls.Calls]]) -> list[Item]:
        found = {at: by_head for at, by_head in find(items).items() if items[at].kind == "scope"}
        return [
            call
            for at, item in enumerate(items)
            for call in (
                self._scope_items.as_calls(item, calls.pieces_of(self.analysis, item, found[at], self.heads))
                if at in found
                else [item]
            )
        ]

    def _register(self, scope: Item) -> None:
        pending = [scope]
        for parent in pending:
            for child in parent.children or ():
                is_made_up = child.head < 0 and self.places.scope_at(child.path) != child.scope
                while is_made_up and (child.path in self._items or child.path in self.places):
                    child.path += "'"
                if child.children:
                    pending.append(child)
                child.parent, self._items[child.path] = parent, child

    def find(self, path: str) -> Item | None:
        """An op that is drawn as part of another item is found as that item."""
        with self._lock:
            if path not in self.places:
                self._open_towards(path)
            if path in self._items:
                return self._items[path]
            if (scope := self.places.scope_at(path)) is not None:
                item: Item | None = self.item_of(self._scope_items.first_node(scope))
                while path not in self._items and item and item.scope != scope:  # it is only in a later call
                    item = item.parent
                return self._items.get(path, item)
            head = self.places.head_at(path)
            node = self.analysis.graph.index.get(path) if head is None else head
            return None if node is None else self.item_of(node)

    def _open_towards(self, path: str) -> None:
        """The path of a group or of a further call starts with that of a scope around it."""
        prefixes = [path]
        while prefixes[-1]:
            prefixes.append(prefix_of(prefixes[-1]))
        for prefix in prefixes[:0:-1][: limits.SCOPE_DEPTH + 1]:
            item = self._items.get(prefix) or (None if self.places.scope_at(prefix) is None else self.find(prefix))
            if item:
                self.children(item)

    def path_of(self, node: int) -> str:
        return self.places.path_of(int(self.heads[node]))

    def item_of(self, node: int) -> Item:
        path, item = self.path_of(node), self.root
        with self._lock:
            while path not in self._items:
                item = next(child for child in self.children(item) if node in child.nodes)
            return self._items[path]


def ancestors(item: Item) -> list[str]:
    """The containers to open to see it, outermost first, without the root."""
    paths = []
    while item.parent is not None and item.parent.parent is not None:
        item = item.parent
        paths.append(item.path)
    return paths[::-1]
