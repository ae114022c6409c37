"""Where the parameters are, two levels at a time."""

from __future__ import annotations

from tb_scopes_plugin.views.document import Document, Json
from tb_scopes_plugin.views.item import CONTAINERS, Item
from tb_scopes_plugin.views.scope import find_item
from tb_scopes_plugin.views.tree import Tree
from tb_scopes_plugin.views.weights import KEYS

_MOST = 100


def treemap_json(document: Document, view: str, path: str) -> Json:
    tree = document.loaded.tree(view)
    item = find_item(tree, path)
    tiles = _tiles(document, tree, item)
    for child, tile in tiles[:_MOST]:
        if child.kind in CONTAINERS:
            tile["children"] = [inner for _, inner in _tiles(document, tree, child)[:_MOST]]
    rest = {key: sum(tile["weights"][key] for _, tile in tiles[_MOST:]) for key in KEYS}
    return {
        "path": path,
        "weights": document.loaded.weights.of(item.nodes),
        "children": [tile for _, tile in tiles[:_MOST]],
        "rest": rest if len(tiles) > _MOST else None,
    }


def _tiles(document: Document, tree: Tree, item: Item) -> list[tuple[Item, Json]]:
    tiles: list[tuple[Item, Json]] = []
    for child in tree.children(item):
        if tree.is_variable[child.nodes].any():
            name = document.analysis.name(child.head) if child.head >= 0 else None
            weights = document.loaded.weights.of(child.nodes)
            tiles.append(
                (
                    child,
                    {"path": child.path, "label": child.label, "kind": child.kind, "name": name, "weights": weights},
                )
            )
    return sorted(tiles, key=lambda tile: -tile[1]["weights"]["parameters"])
