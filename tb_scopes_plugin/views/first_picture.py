"""Which containers to open along with one, so that what appears is the model and not a single box."""

from __future__ import annotations

from tb_scopes_plugin.graph.roles import MODEL
from tb_scopes_plugin.views.item import CONTAINERS, Item
from tb_scopes_plugin.views.tree import Tree

_SCREENFUL = 14  # items
_MOST_SHOWN = 64  # when the model would otherwise stay hidden in a box or two
_FEW_LAYERS = 3
_THIN_WRAPPER = 8  # items
_LEAST_SHARE = 0.15  # of the variables, for a scope to be worth opening
_MOST_OF_THE_MODEL = 0.8
_MOST_OPENED = 12


def opened_with(tree: Tree, item: Item) -> list[Item]:
    """Parents first. Any container opens a lone child; only the root goes looking for the layers."""
    layers = _Layers(tree) if item is tree.root else None
    opened: list[Item] = []
    shown = _drawn(tree, item)
    while len(opened) < _MOST_OPENED:
        is_lone = len(shown) == 1 and shown[0].kind in CONTAINERS
        choice = shown[0] if is_lone else layers.best_to_open(shown) if layers else None
        if choice is None:
            break
        opened.append(choice)
        shown = [other for other in shown if other is not choice] + _drawn(tree, choice)
    return opened


def _drawn(tree: Tree, item: Item) -> list[Item]:
    return [child for child in tree.children(item) if not child.aside]


class _Layers:
    """Finds the layers by the model's own variables, which leaves out slots and counters."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def variables_in(self, item: Item) -> int:
        return int(self.tree.is_weight[item.nodes].sum())

    def best_to_open(self, shown: list[Item]) -> Item | None:
        """The scope of layers with the most variables, among those there is room for."""
        counts = {item: count for item in shown if (count := self.variables_in(item))}
        total = sum(counts.values())
        if not total:
            return self._only_scope(shown)
        few_shown = sum(bool(self.tree.is_use[item.nodes].any()) for item in shown) < _FEW_LAYERS
        for item in sorted(counts, key=lambda item: -counts[item]):
            if item.kind != "scope" or counts[item] < _LEAST_SHARE * total:
                continue
            hides_the_model = few_shown or counts[item] > _MOST_OF_THE_MODEL * total
            fits = len(shown) - 1 + len(_drawn(self.tree, item)) <= (_MOST_SHOWN if hides_the_model else _SCREENFUL)
            is_the_loop = counts[item] == total and any(child.kind == "series" for child in _drawn(self.tree, item))
            if fits and (is_the_loop or self.holds_layers(item, wrapped=hides_the_model)):
                return item
        return None

    def _only_scope(self, shown: list[Item]) -> Item | None:
        """A graph without layers is its ops, so one scope between its inputs and outputs would hide it all."""
        containers = [item for item in shown if item.kind in CONTAINERS and item.role == MODEL]
        if len(containers) != 1 or 2 * len(containers[0].nodes) <= len(self.tree.root.nodes):
            return None
        return containers[0] if len(shown) - 1 + len(_drawn(self.tree, containers[0])) <= _SCREENFUL else None

    def _is_or_holds_a_layer(self, item: Item) -> bool:
        """A box of weights, and a series of steps with the same weights, are parts of one layer."""
        if item.kind not in CONTAINERS or not self.variables_in(item):
            return False
        if item.kind == "series" and not self.tree.is_weight[item.nodes[len(item.nodes) // 2 :]].any():
            return False
        return item.kind == "scope" or bool(self.tree.is_use[item.nodes].any())

    def holds_layers(self, item: Item, wrapped: bool) -> bool:
        """A scope of layers is worth opening; one layer says more as a closed card.

        With `wrapped`, the layers may lie deeper, inside scopes that hold a few other ops as well.
        """
        for _ in range(_MOST_OPENED):
            children = _drawn(self.tree, item)
            layers = [child for child in children if self._is_or_holds_a_layer(child)]
            if len(layers) != 1 or layers[0].kind != "scope":
                return bool(layers)
            if wrapped and any(child.kind == "variable" for child in children):
                return True  # one layer in a scope, and one written out beside it
            if len(children) > (_THIN_WRAPPER if wrapped else 1):
                break
            item = layers[0]
        return False
