"""What a card says, in its framework's language: `conv1`, and `Conv2d 3→64, 7×7, stride 2`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tb_scopes_plugin.graph.dialect import Layer
from tb_scopes_plugin.graph.model import Graph, Nodes
from tb_scopes_plugin.graph.scopes import ROOT
from tb_scopes_plugin.graph.shapes import to_text
from tb_scopes_plugin.views.item import Item, unboxed

_MOST_TELLING = 6  # a scope with more such ops is more than one layer
_LISTS_OF_MODULES = ("Sequential", "ModuleList", "ModuleDict")  # these classes alone say nothing
_MOST_CLASSES = 3
_MOST_LOOKED_AT = 200  # ops


def caption_of(graph: Graph, item: Item, telling: Nodes) -> str | None:
    """`telling` has the item's ops that are worth naming, in the order of the data."""
    if item.head >= 0:
        layer = graph.dialect.layer(graph, item.head)
        return _text(layer.name, layer) if layer else None
    if item.kind == "scope" and (layer := graph.dialect.scope_layer(graph, item.scope)):
        return _text(layer.name, layer)
    if item.kind != "scope":
        return item.cls or _listed(one.cls for one in unboxed(item))
    if item.cls in _LISTS_OF_MODULES and (held := _listed(_held_classes(graph, item, telling))):
        return f"{item.cls} of {held}"
    if len(telling) > _MOST_TELLING:
        return item.cls
    layers = {node: layer for node in telling.tolist() if (layer := graph.dialect.layer(graph, node))}
    # A module of other modules is named by its class, even if only one of them has anything to say.
    if len(layers) != 1 or (item.cls and any(graph.scope[node] != item.scope for node in telling.tolist())):
        return item.cls
    ((node, layer),) = layers.items()
    if not item.cls and (graph.op_code[telling] == graph.op_code[node]).sum() > 1:
        return None  # one product of several, as in a GRU, does not give the layer's sizes
    others = dict.fromkeys(graph.dialect.label_of(graph.ops[other]) for other in telling.tolist() if other != node)
    return _text(item.cls, layer) if item.cls else " · ".join([_text(layer.name, layer), *others])


def _held_classes(graph: Graph, item: Item, telling: Nodes) -> list[str | None]:
    rows, found = graph.scopes, []
    for scope in dict.fromkeys(graph.scope[telling[:_MOST_LOOKED_AT]].tolist()):
        while scope != ROOT and rows.parent[scope] != item.scope:
            scope = rows.parent[scope]
        found.append(rows.cls[scope] if scope != ROOT else None)
    return found


def _listed(classes: Iterable[str | None]) -> str | None:
    distinct = list(dict.fromkeys(filter(None, classes)))
    return " · ".join(distinct[:_MOST_CLASSES] + ["…"] * (len(distinct) > _MOST_CLASSES)) or None


def _text(name: str, layer: Layer) -> str:
    """Settings that have their usual value are left out."""
    sizes = f"{layer.takes}→{layer.gives}" if layer.takes and layer.gives else str(layer.gives or "")
    parts = [
        sizes,
        *map(_window, layer.windows),
        _setting("stride", layer.strides, usual=1),
        _setting("padding", layer.padding.lower() if isinstance(layer.padding, str) else layer.padding, usual=0),
        _setting("dilation", layer.dilations, usual=1),
        _setting("groups", layer.groups, usual=1),
        *layer.more,
    ]
    return " ".join(filter(None, [name, layer.wraps, ", ".join(filter(None, parts))]))


def _window(sizes: Any) -> str:
    """Nothing unless every axis is known, or nearly."""
    if not sizes or any(size is None or (isinstance(size, range) and len(size) not in (1, 2)) for size in sizes):
        return ""
    ends = ("×".join(to_text(size[end] if isinstance(size, range) else size) for size in sizes) for end in (0, -1))
    return " to ".join(dict.fromkeys(ends))


def _setting(name: str, value: Any, usual: int) -> str:
    text = _by_axis(value)
    return "" if text in ("", "unknown", "valid", str(usual)) else f"{name} {text}"


def _by_axis(value: Any) -> str:
    """One number stands for all axes where they agree."""
    values = [to_text(item) for item in value] if isinstance(value, list | tuple) else [to_text(value)]
    return "×".join(values[:1] if len(set(values)) == 1 else values)
