"""One open container: its items and the edges between them."""

from __future__ import annotations

import numpy as np

from tb_scopes_plugin.analysis.roles import MODEL, PLUMBING, ROLES
from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import CONTROL, Nodes
from tb_scopes_plugin.views.document import Document, Json, NotFound
from tb_scopes_plugin.views.first_picture import opened_with
from tb_scopes_plugin.views.folding import minor_edges
from tb_scopes_plugin.views.item import CONTAINERS, Item
from tb_scopes_plugin.views.tree import ROLE_CODES, Tree

EDGE_ROLES = (*ROLES, "shared")
_SHARED = len(ROLES)
_MOST_CHIPS = 6
_MOST_OPS = 4


class Lookups:
    """Arrays over a whole view, so that opening a container takes a few vector operations."""

    def __init__(self, tree: Tree) -> None:
        analysis, graph = tree.analysis, tree.analysis.graph
        model = ROLE_CODES[MODEL]
        source, target = tree.roles[graph.src], tree.roles[graph.dst]
        self.edge_roles = np.where(target != model, target, source)
        self.from_variable = tree.is_variable[tree.heads[graph.src]]
        # The predicate of a `Switch` that reads a variable, and a constant that PyTorch shares, are not data flow.
        is_constant = np.isin(graph.src, graph.of_type(ops.TORCH_PLUMBING)) & (tree.heads[graph.src] != graph.src)
        into_read = tree.is_variable[tree.heads[graph.dst]] & (graph.dst != tree.heads[graph.dst])
        self.edge_roles[(self.edge_roles == model) & (is_constant | into_read)] = ROLE_CODES[PLUMBING]

        uses = [(variable.node, use) for variable in analysis.variables.values() for use in variable.uses]
        self.used, self.users = np.array(uses, dtype=np.int64).reshape(-1, 2).T
        self.is_chip = np.zeros(len(graph), dtype=bool)
        self.is_chip[[v.node for v in analysis.variables.values() if v.slot_of is None]] = True
        telling = [op for op in graph.by_op if op in ops.TELLING or _is_foreign_layer(graph.framework, op)]
        self.is_telling = np.zeros(len(graph), dtype=bool)
        self.is_telling[graph.of_type(telling)] = True
        self.is_telling &= tree.roles == model


def _is_foreign_layer(framework: str, op: str) -> bool:
    return op.startswith("aten::") or (framework == "keras" and op not in ops.VARIABLES and op not in ops.ARGUMENTS)


def find_item(tree: Tree, path: str) -> Item:
    item = tree.find(path)
    if item is None:
        raise NotFound(f"The {tree.view} view has nothing at {path!r}.")
    return item


def scope_json(document: Document, view: str, path: str, expand: bool = False) -> Json:
    tree = document.loaded.tree(view)
    item = find_item(tree, path)
    if item.kind not in CONTAINERS:
        raise NotFound(f"{path!r} is {'an op' if item.kind == 'op' else 'a variable'}, not a scope.")
    opened = opened_with(tree, item)
    reply = {**_contents(document, tree, item), "open": [other.path for other in opened]}
    if expand:
        reply["opened"] = [{**_contents(document, tree, other), "open": []} for other in opened]
    return reply


def _contents(document: Document, tree: Tree, container: Item) -> Json:
    children = tree.children(container)
    which = _which(tree, children)
    return {
        "path": container.path,
        "view": tree.view,
        "items": items_json(document, tree, children, which),
        "edges": _edges(document, tree, children, which),
    }


def _lookups(document: Document, tree: Tree) -> Lookups:
    lookups: Lookups = document.loaded.derived.get(("lookups", tree.view), lambda: Lookups(tree))
    return lookups


def _which(tree: Tree, items: list[Item]) -> Nodes:
    """For each node of the graph, the item that holds it, or -1."""
    which = np.full(len(tree.heads), -1, dtype=np.int64)
    for at, item in enumerate(items):
        which[item.nodes] = at
    return which


def items_json(document: Document, tree: Tree, items: list[Item], which: Nodes | None = None) -> list[Json]:
    graph, lookups = document.graph, _lookups(document, tree)
    which = _which(tree, items) if which is None else which
    source, target = which[graph.src], which[graph.dst]
    inner_edges = np.bincount(source[(source == target) & (source >= 0)], minlength=len(items)).tolist()
    user = which[lookups.users]
    is_link = (user >= 0) & (user != which[lookups.used])
    link_users, linked = user[is_link], lookups.used[is_link]
    encoded = []
    for at, item in enumerate(items):
        is_leaf = item.head >= 0
        links = np.unique(linked[link_users == at])
        variables = np.sort(item.nodes[lookups.is_chip[item.nodes]])
        telling = item.nodes[lookups.is_telling[item.nodes]]
        types = [graph.ops[node] for node in telling[np.argsort(graph.rank[telling])[:200]].tolist()]
        op = graph.ops[item.head] if is_leaf else None
        encoded.append(
            {
                "path": item.path,
                "label": item.label,
                "kind": item.kind,
                "role": item.role,
                "aside": item.aside,
                "nodes": len(item.nodes),
                "inner_edges": inner_edges[at],
                "name": document.analysis.name(item.head) if is_leaf else None,
                "op": op,
                "ops": [] if is_leaf else [name.removeprefix("aten::") for name in dict.fromkeys(types)][:_MOST_OPS],
                "count": item.count,
                "shape": graph.shape(item.head) if is_leaf else None,
                "input": item.kind == "op"
                and (op in ops.ARGUMENTS or op in ops.DATA_SOURCES)
                and (op != "IO Node" or not graph.inputs[item.head]),
                "structure": f"{item.structure:x}",
                "weights": document.loaded.weights.of(item.nodes),
                "variables": _chips(tree, np.array([item.head]) if item.kind == "variable" else variables),
                "links": _chips(tree, links),
                "link_count": len(links),
            }
        )
    return encoded


def _chips(tree: Tree, nodes: Nodes) -> list[Json]:
    chips = []
    for node in nodes[:_MOST_CHIPS].tolist():
        variable, path = tree.analysis.variables[node], tree.path_of(node)
        scope = tree.places.scope[int(tree.heads[node])]
        chips.append(
            {
                "path": path,
                "name": variable.name,
                "label": path[len(scope) + bool(scope) :],
                "shape": variable.shape,
                "trainable": variable.trainable,
                "moved": tree.view == "coupled"
                and variable.home != variable.declared_in
                and not variable.name_inferred,
                "shared": variable.shared,
            }
        )
    return chips


def _edges(document: Document, tree: Tree, items: list[Item], which: Nodes) -> list[Json]:
    graph, lookups = document.graph, _lookups(document, tree)
    source, target = which[graph.src], which[graph.dst]
    edges = np.flatnonzero((source != target) & (source >= 0) & (target >= 0))
    source, target, roles = source[edges], target[edges], lookups.edge_roles[edges]
    if tree.view == "coupled":
        is_container = np.array([item.kind in CONTAINERS for item in items], dtype=bool)
        roles[(roles == ROLE_CODES[MODEL]) & lookups.from_variable[edges] & is_container[source]] = _SHARED
    is_control = graph.port[edges] == CONTROL
    keys = (source * len(items) + target) * len(EDGE_ROLES) + roles
    order = np.lexsort((is_control, keys))  # a data edge stands for its group where there is one
    _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    firsts = order[firsts]
    rows = list(zip(*(column.tolist() for column in (source[firsts], target[firsts], roles[firsts])), strict=True))
    laid_out = [(a, b) for a, b, role in rows if EDGE_ROLES[role] == items[a].role == items[b].role]
    minor = minor_edges(laid_out, sum(not item.aside for item in items))
    return [
        {
            "from": items[a].path,
            "to": items[b].path,
            "role": EDGE_ROLES[role],
            "count": count,
            "control": int(graph.port[edge]) == CONTROL,
            "shape": graph.shape(int(graph.src[edge]), int(graph.port[edge])),
            "minor": (a, b) in minor,
        }
        for (a, b, role), edge, count in zip(rows, edges[firsts].tolist(), counts.tolist(), strict=True)
    ]
