"""What is written on each item: its ops, its size, its variables and its links to others."""

from __future__ import annotations

from itertools import takewhile

import numpy as np

from tb_scopes_plugin.analysis.coupling import Variable
from tb_scopes_plugin.graph.declared import PARAMETER
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Nodes
from tb_scopes_plugin.graph.names import leaf_of
from tb_scopes_plugin.graph.roles import MODEL, ROLE_CODES
from tb_scopes_plugin.graph.scopes import ROOT
from tb_scopes_plugin.views import replies
from tb_scopes_plugin.views.captions import caption_of
from tb_scopes_plugin.views.document import Document
from tb_scopes_plugin.views.item import Item, holders, unboxed
from tb_scopes_plugin.views.measures import measures_json, weights_json
from tb_scopes_plugin.views.places import label_of
from tb_scopes_plugin.views.tree import Tree

_MOST_CHIPS = 4
_MOST_OPS = 4
_UNTELLING = (Kind.CONSTANT, Kind.PASS, Kind.BOUNDARY)
_SMALL = 8  # nodes; a scope this small is described by whatever ops it has


class _Lookups:
    """Arrays over the whole graph, so that a card takes a few vector operations."""

    def __init__(self, tree: Tree) -> None:
        graph, variables = tree.analysis.graph, tree.analysis.variables.values()
        uses = [(variable.node, use) for variable in variables if variable.is_the_models for use in variable.uses]
        self.used, self.users = np.array(uses, dtype=np.int64).reshape(-1, 2).T
        self.is_chip = graph.mask([variable.node for variable in variables if variable.is_the_models])
        self.is_telling = graph.kind_mask(Kind.TELLING) & (tree.roles == ROLE_CODES[MODEL]) & ~graph.mask(graph.repeats)


def card_json(document: Document, tree: Tree, item: Item) -> replies.Item:
    graph = document.graph
    return items_json(document, tree, [item], holders([item], len(graph)), graph.edges_in.at(item.nodes))[0]


def items_json(document: Document, tree: Tree, items: list[Item], which: Nodes, arriving: Nodes) -> list[replies.Item]:
    """`which` is each node's position among the items, and `arriving` the edges that end in them."""
    graph = document.graph
    lookups: _Lookups = document.loaded.derived.get(("cards", tree.view), lambda: _Lookups(tree))
    source, target = which[graph.src[arriving]], which[graph.dst[arriving]]
    inner_edges = np.bincount(source[source == target], minlength=len(items)).tolist()
    user = which[lookups.users]
    is_link = (user >= 0) & (user != which[lookups.used])
    # An edge already shows an op taking a variable that is drawn beside it.
    is_leaf_item = np.array([*(item.head >= 0 for item in items), False])  # the last stands for "not here", -1
    only_variables = np.array([*(all(one.kind == "variable" for one in unboxed(item)) for item in items), False])
    is_link &= ~(is_leaf_item[user] & only_variables[which[lookups.used]])
    link_users, linked = user[is_link], lookups.used[is_link]
    on_cards = [column for column in document.loaded.columns if column.on_cards]
    encoded: list[replies.Item] = []
    for at, item in enumerate(items):
        is_leaf = item.head >= 0
        links = np.unique(linked[link_users == at]) if len(linked) else linked
        variables = np.sort(item.nodes[lookups.is_chip[item.nodes]])
        op = graph.ops[item.head] if is_leaf else None
        telling = item.nodes[lookups.is_telling[item.nodes]]
        telling = telling[np.argsort(graph.rank[telling])]
        is_input, gist = _gist(tree, item, telling)
        encoded.append(
            {
                "path": item.path,
                "label": item.label,
                "kind": item.kind,
                "title": item.title,
                "caption": caption_of(graph, item, telling),
                "class_name": item.cls,
                "call": item.call,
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
                "weights": weights_json(document.analysis.totals.of(item.nodes)),
                "metrics": measures_json(on_cards, item.nodes),
                "variables": _chips(tree, np.array([item.head]) if item.kind == "variable" else variables),
                "links": _chips(tree, links),
                "link_count": len(links),
            }
        )
    return encoded


def _gist(tree: Tree, item: Item, telling: Nodes) -> tuple[bool, list[str]]:
    """Whether data enters the graph here, and for a container a few words on what it holds."""
    graph = tree.analysis.graph

    def is_input(node: int) -> bool:
        is_boundary = graph.is_a(node, Kind.BOUNDARY) and not graph.inputs[node]
        return is_boundary or graph.is_a(node, Kind.ARGUMENT) or graph.is_a(node, Kind.SOURCE)

    if item.head >= 0:
        return item.kind == "op" and is_input(item.head), []
    if not len(telling) and len(item.nodes) <= _SMALL:
        own = item.nodes[(tree.heads[item.nodes] == item.nodes) & ~tree.is_variable[item.nodes]]
        telling = own[tree.roles[own] == ROLE_CODES[MODEL]]
        if len(telling) and all(map(is_input, telling.tolist())):
            return True, [leaf_of(graph.names[node]) for node in telling[:_MOST_OPS].tolist()]
    types = dict.fromkeys(graph.ops[node] for node in telling[:200].tolist())
    named = [op for op in types if not any(op in graph.types[kind] for kind in _UNTELLING)]
    return False, [graph.dialect.label_of(op) for op in named[:_MOST_OPS]]


def _chips(tree: Tree, nodes: Nodes) -> list[replies.Chip]:
    variables = [tree.analysis.variables[node] for node in nodes[: 8 * _MOST_CHIPS].tolist()]
    variables.sort(key=lambda variable: _as_used(tree, variable))
    is_sample = len(variables) > _MOST_CHIPS
    if is_sample:  # kernels say more than biases, and parameters more than statistics
        variables.sort(key=lambda v: (v.kind != PARAMETER, sum(size != 1 for size in v.shape or ()) < 2))
    chips: list[replies.Chip] = []
    for variable in variables[:_MOST_CHIPS]:
        path, scope = tree.path_of(variable.node), tree.analysis.path(tree.places.scope[tree.heads[variable.node]])
        chips.append(
            {
                "path": path,
                "name": variable.name,
                "label": label_of(path, scope),
                "shape": variable.shape,
                "trainable": variable.trainable,
                "moved": tree.view == "coupled" and _is_moved(tree, variable),
                "shared": variable.shared,
            }
        )
    is_of_several = is_sample and len({variable.home for variable in variables}) > 1
    if is_of_several or _repeats_a_label(chips):
        _label_with_layers(tree, chips, variables)
    if _repeats_a_label(chips):
        _label_by_first_difference(chips)
    return chips


def _label_with_layers(tree: Tree, chips: list[replies.Chip], variables: list[Variable]) -> None:
    """Says whose `kernel` it is: `dense/kernel`."""
    rows = tree.analysis.graph.scopes
    for chip, variable in zip(chips, variables, strict=False):
        words = variable.path.split("/")[-2 - chip["label"].count("/") :]
        if rows.cls[variable.home] and rows.path[variable.home].endswith(words[0]):
            words[0] = rows.label[variable.home]
        chip["label"] = "/".join(words)


def _label_by_first_difference(chips: list[replies.Chip]) -> None:
    """For layers of one name that lie further apart: `fw/…/kernel` and `bw/…/kernel`."""
    paths = [chip["path"].split("/") for chip in chips]
    common = sum(1 for _ in takewhile(lambda words: len(set(words)) == 1, zip(*paths, strict=False)))
    for chip, words in zip(chips, paths, strict=True):
        chip["label"] = "/".join(words[common:] if len(words) - common < 3 else [words[common], "…", words[-1]])


def _repeats_a_label(chips: list[replies.Chip]) -> bool:
    return len({chip["label"] for chip in chips}) < len(chips)


def _is_moved(tree: Tree, variable: Variable) -> bool:
    """The module `0` in the list `blocks` is the card `blocks.0`, so its weights are where they were declared."""
    graph = tree.analysis.graph
    if variable.declared_in is None or variable.declared_in == variable.home:
        return False

    def dotted(scope: int) -> str:
        return "" if scope == ROOT else f"{dotted(graph.scopes.parent[scope])}.{graph.scopes.label[scope]}"

    return not graph.scopes.cls[variable.home] or dotted(variable.home) != dotted(variable.declared_in)


def _as_used(tree: Tree, variable: Variable) -> tuple[int, int]:
    """By first use, then by place among that op's inputs: a weight comes before its bias, whatever the log's order."""
    graph, variable_at = tree.analysis.graph, tree.analysis.flows.variable_at
    if not variable.uses:
        return len(graph), 0
    sources = [variable_at.get(source) for source in graph.inputs[variable.uses[0]]]
    return int(graph.rank[variable.uses[0]]), sources.index(variable.node) if variable.node in sources else 0
