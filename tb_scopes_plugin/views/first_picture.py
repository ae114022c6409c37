"""Which containers to open along with one, so that what appears is the model and not a single box."""

from __future__ import annotations

import numpy as np

from tb_scopes_plugin.views.item import CONTAINERS, Item
from tb_scopes_plugin.views.tree import Tree

_SCREENFUL = 14  # items
_MOST_SHOWN = 64  # when the model would otherwise stay hidden in a box or two
_FEW_LAYERS = 3
_THIN_WRAPPER = 8  # items
_LEAST_SHARE = 0.15  # of the variables, for a scope to open only because there is room
_MOST_OPENED = 12


def opened_with(tree: Tree, item: Item) -> list[Item]:
    """Parents first."""
    opened: list[Item] = []
    shown = _drawn(tree, item)
    while len(opened) < _MOST_OPENED:
        if len(shown) == 1 and shown[0].kind in CONTAINERS:
            choice = shown[0]
        elif item is not tree.root or (best := _best_to_open(tree, shown)) is None:
            break
        else:
            choice = best
        opened.append(choice)
        shown = [other for other in shown if other is not choice] + _drawn(tree, choice)
    return opened


def _drawn(tree: Tree, item: Item) -> list[Item]:
    return [child for child in tree.children(item) if not child.aside]


def _variable_count(tree: Tree, item: Item) -> int:
    """Of the model's own, so without slots and counters."""
    variables = tree.analysis.variables
    held = (variables[node] for node in item.nodes[tree.is_variable[item.nodes]].tolist())
    return sum(bool(variable.uses) and variable.slot_of is None and variable.shape != () for variable in held)


def _best_to_open(tree: Tree, shown: list[Item]) -> Item | None:
    """The scope of layers with the most variables, among those there is room for."""
    counts = {item: count for item in shown if (count := _variable_count(tree, item))}
    total = sum(counts.values())
    is_use = np.zeros(len(tree.heads), dtype=bool)
    is_use[[use for variable in tree.analysis.variables.values() if variable.shape != () for use in variable.uses]] = (
        True
    )
    layer_count = sum(bool(is_use[item.nodes].any()) for item in shown)
    for item in sorted(counts, key=lambda item: -counts[item]):
        if counts[item] < _LEAST_SHARE * total:
            break
        if item.kind != "scope":
            continue
        hides_the_model = layer_count < _FEW_LAYERS or counts[item] > 0.8 * total
        fits = len(shown) - 1 + len(_drawn(tree, item)) <= (_MOST_SHOWN if hides_the_model else _SCREENFUL)
        if fits and _holds_layers(tree, item, wrapped=hides_the_model):
            return item
    return None


def _holds_layers(tree: Tree, item: Item, wrapped: bool) -> bool:
    """A scope of layers is worth opening; one layer says more as a closed card.

    With `wrapped`, the layers may lie deeper, inside scopes that hold a few other ops as well.
    """
    for _ in range(_MOST_OPENED):
        children = _drawn(tree, item)
        layers = [child for child in children if child.kind in CONTAINERS and _variable_count(tree, child)]
        if len(layers) != 1 or layers[0].kind != "scope":
            return bool(layers)
        if wrapped and any(child.kind == "variable" for child in children):
            return True  # one layer in a scope, and one written out beside it
        if len(children) > (_THIN_WRAPPER if wrapped else 1):
            break
        item = layers[0]
    return False
