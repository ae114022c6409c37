"""Which containers to open along with one, so that what appears is the model and not a single box."""

from __future__ import annotations

from tb_scopes_plugin.views.item import CONTAINERS, Item
from tb_scopes_plugin.views.tree import Tree

_MOST_SHOWN = 14
_MOST_OPENED = 12


def opened_with(tree: Tree, item: Item) -> list[Item]:
    """Parents first."""
    opened: list[Item] = []
    shown = _drawn(tree, item)
    while len(opened) < _MOST_OPENED:
        if len(shown) == 1 and shown[0].kind in CONTAINERS:
            choice = shown[0]
        elif item is tree.root and (fitting := [c for c in shown if _is_worth_opening(tree, c, len(shown))]):
            choice = max(fitting, key=lambda candidate: len(candidate.nodes))
        else:
            break
        opened.append(choice)
        shown = [other for other in shown if other is not choice] + _drawn(tree, choice)
    return opened


def _drawn(tree: Tree, item: Item) -> list[Item]:
    return [child for child in tree.children(item) if not child.aside]


def _is_worth_opening(tree: Tree, item: Item, shown: int) -> bool:
    """A scope of layers is; a layer says more as a closed card."""
    if item.kind != "scope" or not tree.is_variable[item.nodes].any():
        return False
    children = _drawn(tree, item)
    layers = [child for child in children if child.kind in CONTAINERS and tree.is_variable[child.nodes].any()]
    is_a_layer = len(layers) < 2 and len(children) > 1 and len(item.nodes) * 2 < len(tree.root.nodes)
    return bool(layers) and not is_a_layer and shown - 1 + len(children) <= _MOST_SHOWN
