"""One open container: its items and the edges between them."""

from __future__ import annotations

import numpy as np

from tb_scopes_plugin.analysis.roles import MODEL, PLUMBING, ROLES
from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import CONTROL, Graph, Nodes
from tb_scopes_plugin.graph.values import Shape
from tb_scopes_plugin.views.document import Document, Json, NotFound
from tb_scopes_plugin.views.first_picture import opened_with
from tb_scopes_plugin.views.folding import minor_edges
from tb_scopes_plugin.views.item import CONTAINERS, Item
from tb_scopes_plugin.views.tree import ROLE_CODES, Tree

EDGE_ROLES = (*ROLES, "shared")
_SHARED = len(ROLES)
_MOST_CHIPS = 4
_MOST_OPS = 4
_UNTELLING = {*ops.CONSTANTS, "Identity", "IO Node"}
_MOST_TENSORS = 8  # looked at for the shape of one drawn edge
_SMALL = 8  # nodes; a scope this small is described by whatever ops it has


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
    # An edge already shows an op taking a variable that is drawn beside it.
    is_leaf_item = np.array([*(item.head >= 0 for item in items), False])  # the last stands for "not here", -1
    is_link &= ~(is_leaf_item[user] & is_leaf_item[which[lookups.used]])
    link_users, linked = user[is_link], lookups.used[is_link]
    encoded = []
    for at, item in enumerate(items):
        is_leaf = item.head >= 0
        links = np.unique(linked[link_users == at])
        variables = np.sort(item.nodes[lookups.is_chip[item.nodes]])
        op = graph.ops[item.head] if is_leaf else None
        is_input, gist = _gist(tree, lookups, item)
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
                "ops": gist,
                "count": item.count,
                "shape": graph.shape(item.head) if is_leaf else None,
                "input": is_input,
                "structure": f"{item.structure:x}",
                "weights": document.loaded.weights.of(item.nodes),
                "variables": _chips(tree, np.array([item.head]) if item.kind == "variable" else variables),
                "links": _chips(tree, links),
                "link_count": len(links),
            }
        )
    return encoded


def _gist(tree: Tree, lookups: Lookups, item: Item) -> tuple[bool, list[str]]:
    """Whether data enters the graph here, and for a container a few words on what it holds."""
    graph = tree.analysis.graph

    def is_input(node: int) -> bool:
        op = graph.ops[node]
        return (op in ops.ARGUMENTS or op in ops.DATA_SOURCES) and (op != "IO Node" or not graph.inputs[node])

    if item.head >= 0:
        return item.kind == "op" and is_input(item.head), []
    telling = item.nodes[lookups.is_telling[item.nodes]]
    if not len(telling) and len(item.nodes) <= _SMALL:
        own = item.nodes[(tree.heads[item.nodes] == item.nodes) & ~tree.is_variable[item.nodes]]
        telling = own[tree.roles[own] == ROLE_CODES[MODEL]]
        if len(telling) and all(map(is_input, telling.tolist())):
            return True, [graph.names[node].rpartition("/")[2] for node in telling[:_MOST_OPS].tolist()]
    types = dict.fromkeys(graph.ops[node] for node in telling[np.argsort(graph.rank[telling])[:200]].tolist())
    return False, [op.removeprefix("aten::") for op in types if op not in _UNTELLING][:_MOST_OPS]


def _chips(tree: Tree, nodes: Nodes) -> list[Json]:
    variables = [tree.analysis.variables[node] for node in nodes[: 8 * _MOST_CHIPS].tolist()]
    is_sample = len(variables) > _MOST_CHIPS
    if is_sample:  # kernels say more than biases
        variables.sort(key=lambda variable: sum(size != 1 for size in variable.shape or ()) < 2)
    chips: list[Json] = []
    for variable in variables[:_MOST_CHIPS]:
        path, scope = tree.path_of(variable.node), tree.places.scope[int(tree.heads[variable.node])]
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
    if is_sample or len({chip["label"] for chip in chips}) < len(chips):  # say whose `kernel` it is
        for chip in chips:
            chip["label"] = "/".join(chip["name"].split("/")[-2 - chip["label"].count("/") :])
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
    carried = [
        _tensors(graph, edges[order[at : at + min(n, _MOST_TENSORS)]]) for at, n in zip(firsts, counts, strict=True)
    ]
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
            "shape": max(shapes, key=lambda shape: -1 if shape is None else len(shape), default=None),
            "several": len(shapes) > 1,
            "minor": (a, b) in minor,
        }
        for (a, b, role), edge, count, shapes in zip(
            rows, edges[firsts].tolist(), counts.tolist(), carried, strict=True
        )
    ]


def _tensors(graph: Graph, edges: Nodes) -> list[Shape | None]:
    """The shape of each different tensor on these edges."""
    outputs = dict.fromkeys(zip(graph.src[edges].tolist(), graph.port[edges].tolist(), strict=True))
    return [graph.shape(node, port) for node, port in outputs if port != CONTROL]
