"""One box in a view."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from tb_scopes_plugin.graph.model import Nodes
from tb_scopes_plugin.graph.names import join
from tb_scopes_plugin.graph.roles import Role
from tb_scopes_plugin.views.replies import ItemKind

GROUPS = frozenset({"series", "section", "aside"})  # boxes that only keep a picture small
CONTAINERS = GROUPS | {"scope"}
_AND_OPS = " + ops"


@dataclass(eq=False, slots=True, kw_only=True)
class Item:
    path: str
    label: str  # the end of its path
    title: str  # what its card calls it
    kind: ItemKind
    role: Role
    nodes: Nodes
    rank: float  # where it comes in the flow of data
    structure: int  # equal for items made of the same ops and variable shapes
    head: int = -1  # of an op or variable
    scope: int = -1  # of a scope: its row
    cls: str | None = None
    call: int = 1
    count: int = 1  # of a series: its repeats
    aside: bool = False
    children: list[Item] | None = field(default=None, repr=False)  # of a scope: None until it is first opened
    parent: Item | None = field(default=None, repr=False)
    ends: tuple[str, str] | None = None  # of a group that is called after its first and last items: their titles


def group(scope: Item, kind: ItemKind, title: str | None, children: list[Item], count: int = 1) -> Item:
    """A box around some of a scope's items. Without a title it is called after its first and last layers, or ops."""
    first, ends, calls = children[0], None, set[int]()
    if not title:
        layers = [child for child in children if any(one.kind == "scope" for one in unboxed(child))]
        named, calls = layers or children, {layer.call for layer in layers}
        ends = (named[0].ends or (named[0].title,))[0], (named[-1].ends or (named[-1].title,))[-1]
        has_ops = len(layers) < len(children) or any(child.title.endswith(_AND_OPS) for child in layers)
        title = " … ".join(dict.fromkeys(ends)) + _AND_OPS * (bool(layers) and has_ops and ends[0] == ends[1])
    classes = {child.cls for child in children}
    return Item(
        path=join(scope.path, f"({title.replace('/', ' ')})"),
        label=title,
        title=title,
        kind=kind,
        role=first.role,
        nodes=np.concatenate([child.nodes for child in children]),
        rank=first.rank,
        structure=sum(child.structure for child in children),
        cls=classes.pop() if len(classes) == 1 else None,
        call=calls.pop() if len(calls) == 1 and kind == "section" else 1,
        count=count,
        children=children,
        ends=ends,
    )


def unboxed(item: Item) -> Iterator[Item]:
    """The scopes, ops and variables that a box holds, through any boxes inside it. Any other item is itself."""
    if item.kind in GROUPS:
        for child in item.children or ():
            yield from unboxed(child)
    else:
        yield item


def holders(items: list[Item], node_count: int) -> Nodes:
    """For each node of the graph, the position of the item that holds it, or -1."""
    which = np.full(node_count, -1, dtype=np.int64)
    for at, item in enumerate(items):
        which[item.nodes] = at
    return which
