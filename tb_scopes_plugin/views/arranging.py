"""A scope's children as they are drawn: inputs, layers, what follows them, and bookkeeping last."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Graph, Mask
from tb_scopes_plugin.graph.roles import MODEL
from tb_scopes_plugin.graph.walk import connected, reach
from tb_scopes_plugin.views.folding import MOST_CHILDREN, Folder
from tb_scopes_plugin.views.item import Item, group

_LEAST_LOOSE = 5  # so many ops before or after the layers fold into one box
_BEFORE = "before the layers"
_MOST_PATHS = 4  # with such a box of their own
_MOST_SCATTERED = 12  # ops on the other paths, before those share one
_LEAST_CHAIN = 3
_MOST_LOOSE_WEIGHTS = 8  # of one op


def arrange(
    folder: Folder, children: list[Item], graph: Graph, in_layers: Mask, signatures: Mapping[int, object]
) -> list[Item]:
    """`in_layers` has the weights and their uses, and `signatures` the scopes that are signatures."""
    model = [child for child in children if child.role == MODEL]
    if folder.scope.role != MODEL or not model:  # whoever opens bookkeeping wants to see it
        return folder.fold(sorted(children, key=lambda item: item.rank))
    model, others = _other_signatures(folder, folder.ordered(model), graph, in_layers, signatures)
    inputs, model, outputs = _with_ends_apart(_gather_chains(folder, _gather_weights(folder, model), graph), graph)
    inner = replace(folder, inputs=inputs[:MOST_CHILDREN])
    model = inner.fold(_gather_loose_ops(inner, model, graph, in_layers))
    return [*folder.fold(inputs), *model, *folder.fold(outputs), *others, *folder.set_aside(children)]


def _with_ends_apart(items: list[Item], graph: Graph) -> tuple[list[Item], list[Item], list[Item]]:
    """The graph's inputs, the rest, and its outputs. An input inside a box would leave the model one short."""
    parts: tuple[list[Item], list[Item], list[Item]] = [], [], []
    for item in items:
        is_end = item.kind == "op" and (graph.is_a(item.head, Kind.ARGUMENT) or graph.is_a(item.head, Kind.BOUNDARY))
        is_output = is_end and graph.is_a(item.head, Kind.BOUNDARY) and bool(graph.inputs[item.head])
        parts[2 if is_output else 0 if is_end else 1].append(item)
    return parts


def _other_signatures(
    folder: Folder, items: list[Item], graph: Graph, in_layers: Mask, signatures: Mapping[int, object]
) -> tuple[list[Item], list[Item]]:
    """Signatures with no variable of their own would draw the layers again. They go into one box, with their inputs.

    One stays out if it has more layers than any that holds variables: it shows how those fit together.
    """
    if sum(item.scope in signatures for item in items) < 2:
        return items, []
    is_variable = graph.mask(graph.declared)
    sizes = {
        at: int((in_layers[item.nodes] & ~is_variable[item.nodes]).sum())
        for at, item in enumerate(items)
        if item.scope in signatures
    }
    again = {at for at in sizes if not is_variable[items[at].nodes].any()}
    if again and len(again) < len(sizes):
        again.discard(max(sizes, key=lambda at: (sizes[at], at not in again)))
    if not again or len(again) == len(sizes):
        return items, []
    pairs = folder.links.between(items)
    needed = {source for source, target in pairs if target not in again}
    moved = again | {
        source
        for source, _ in pairs
        if source not in needed and graph.is_a(items[source].head, Kind.ARGUMENT) and items[source].kind == "op"
    }
    title = "other signatures: " + ", ".join(items[at].title for at in sorted(again))
    box = group(folder.scope, "section", title, folder.fold([items[at] for at in sorted(moved)]))
    return [item for at, item in enumerate(items) if at not in moved], [box]


def _gather_weights(folder: Folder, items: list[Item]) -> list[Item]:
    """An op that is a whole stack of layers, such as an LSTM, would be lost among its weights."""
    if sum(item.kind == "variable" for item in items) <= _MOST_LOOSE_WEIGHTS:
        return items
    pairs = folder.links.between(items)
    gives = Counter(source for source, _ in pairs)
    weights: dict[int, list[int]] = {}
    for source, target in pairs:
        if items[source].kind == "variable" and gives[source] == 1:
            weights.setdefault(target, []).append(source)
    boxed: dict[int, Item | None] = {}
    for target, places in weights.items():
        if len(places) > _MOST_LOOSE_WEIGHTS:
            members = folder.fold([items[at] for at in places])
            box = group(folder.scope, "section", f"weights of {items[target].title}", members)
            boxed |= dict.fromkeys(places) | {places[-1]: box}
    return _with_boxes(items, boxed)


def _with_boxes(items: list[Item], boxed: Mapping[int, Item | None]) -> list[Item]:
    """`boxed` has, for the place of each item that went into a box, that box or nothing."""
    return [box for at, item in enumerate(items) if (box := boxed.get(at, item))]


def _gather_chains(folder: Folder, items: list[Item], graph: Graph) -> list[Item]:
    """Ops that only rearrange one tensor, one after the other, take the room of one."""
    minor = {at for at, item in enumerate(items) if item.kind == "op" and graph.is_a(item.head, Kind.REARRANGES)}
    if len(minor) < _LEAST_CHAIN or len(minor) == len(items):
        return items
    pairs = folder.links.between(items)
    gives, takes = Counter(source for source, _ in pairs), Counter(target for _, target in pairs)
    after = {a: b for a, b in pairs if a in minor and b in minor and gives[a] == takes[b] == 1}
    boxed: dict[int, Item | None] = {}
    for start in after.keys() - after.values():
        chain = [start]
        while chain[-1] in after:
            chain.append(after[chain[-1]])
        if len(chain) >= _LEAST_CHAIN:
            boxed |= dict.fromkeys(chain) | {start: group(folder.scope, "section", None, [items[at] for at in chain])}
    return _with_boxes(items, boxed)


def _gather_loose_ops(folder: Folder, items: list[Item], graph: Graph, in_layers: Mask) -> list[Item]:
    """Unscoped preprocessing and losses would crowd out the layers, so they go into boxes.

    No path leaves such a box and comes back to it, so this makes no cycle.
    """
    if sum(item.kind == "op" for item in items) < _LEAST_LOOSE:
        return items
    layers = {at for at, item in enumerate(items) if in_layers[item.nodes].any()}
    if not layers or (folder.scope.path and sum(items[at].kind == "scope" for at in layers) < 2):
        return items  # inside one layer, the ops are what there is to see

    later: list[list[int]] = [[] for _ in items]
    earlier: list[list[int]] = [[] for _ in items]
    for source, target in folder.links.between(items):
        later[source].append(target)
        earlier[target].append(source)
    fed, feeding = reach(layers, later.__getitem__), reach(layers, earlier.__getitem__)

    def gathered(title: str, places: set[int], most_loose: int = _LEAST_LOOSE - 1) -> list[Item]:
        members = [items[at] for at in sorted(places)]
        is_crowd = sum(member.kind == "op" for member in members) > most_loose
        return [group(folder.scope, "section", title, folder.fold(members))] if is_crowd else members

    # One box for the paths of two inputs would seem to mix them.
    paths = connected(feeding - fed, lambda at: earlier[at] + later[at])
    long = [path for path in paths if len(path) >= _LEAST_LOOSE][:_MOST_PATHS]
    before = [item for path in long for item in gathered(_BEFORE, path)]
    before += gathered(_BEFORE, (feeding - fed).difference(*long), _MOST_SCATTERED)

    # The last block ends like those before it, perhaps with a skip's sum and an activation.
    body = feeding & fed
    types = {graph.ops[items[at].head] for at in body if items[at].kind == "op"}
    for at in sorted(fed - feeding):
        if items[at].kind == "op" and graph.ops[items[at].head] in types and body.issuperset(earlier[at]):
            body.add(at)
    rest = set(range(len(items))) - feeding - body
    # Ops that no last layer leads to may be drawn anywhere, so they are not said to come after.
    lasts = [at for at in layers if feeding.isdisjoint(later[at])]
    after = reach(rest & reach(lasts, later.__getitem__), earlier.__getitem__, rest.__contains__)
    return [
        *before,
        *(items[at] for at in sorted(body)),
        *gathered("after the layers", after),
        *gathered("other ops", rest - after),
    ]
