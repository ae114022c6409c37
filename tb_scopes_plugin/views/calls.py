"""Finds the scopes that were entered more than once, in a log that gives all their ops one name.

Drawn as one card, such a scope would seem to feed itself, or to make parallel what runs in a row.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import reduce

import numpy as np

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.graph.control import setting_of
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Graph, Mask, Nodes
from tb_scopes_plugin.graph.walk import connected, reach
from tb_scopes_plugin.views.item import Item
from tb_scopes_plugin.views.links import Links, on_cycles

_MOST_RECENT = 3  # of an item's calls, which an op may join before it starts a new one

Calls = dict[int, int]  # by head: which call of its scope it belongs to, from 0. Those of the first may be left out.


class SharedUses:
    """The ops that take a shared variable."""

    def __init__(self, analysis: Analysis) -> None:
        self.variables: dict[int, list[int]] = {}
        for variable in analysis.variables.values():
            for use in variable.uses if variable.shared else ():
                self.variables.setdefault(use, []).append(variable.node)
        self.mask = analysis.graph.mask(self.variables)


def repeated_applications(
    analysis: Analysis, items: Sequence[Item], is_op: Mask, heads: Nodes, shared: SharedUses
) -> dict[int, Calls]:
    """By item: a scope that is nothing but the same ops on the same variables, again and again."""
    graph = analysis.graph
    if graph.dialect.marks_calls:
        return {}
    found = {}
    for at, item in enumerate(items):
        uses = item.nodes[shared.mask[item.nodes]].tolist() if item.kind == "scope" and shared.variables else []
        counts = Counter(variable for use in uses for variable in shared.variables[use])
        rounds = min(counts.values(), default=0)
        if rounds < 2 or len({_frame(analysis, use, shared) for use in uses}) > 1:
            continue
        ops = item.nodes[is_op[item.nodes]]
        ops = ops[np.argsort(graph.rank[ops])]
        if not len(ops) or len(ops) % rounds:
            continue
        calls = _side_by_side(graph, ops.tolist(), heads, rounds) or _in_a_row(graph, ops, rounds)
        # Where all of them are in one scope inside, that is the one that was called.
        if calls and reduce(graph.scopes.common, set(graph.scope[ops].tolist())) == item.scope:
            found[at] = calls
    return found


def _in_a_row(graph: Graph, ops: Nodes, rounds: int) -> Calls:
    steps, period = np.stack([graph.op_code[ops], graph.scope[ops]], axis=1), len(ops) // rounds
    is_repeat = (steps[period:] == steps[:-period]).all()
    return dict(zip(ops.tolist(), (np.arange(len(ops)) // period).tolist(), strict=True)) if is_repeat else {}


def _side_by_side(graph: Graph, ops: list[int], heads: Nodes, rounds: int) -> Calls:
    """The towers of a siamese net, whose ops a SavedModel lists in turns."""
    neighbours: dict[int, list[int]] = {op: [] for op in ops}
    for op in ops:
        for source in heads[graph.inputs[op]].tolist():
            if source in neighbours:
                neighbours[op].append(source)
                neighbours[source].append(op)
    towers = connected(set(ops), neighbours.__getitem__)
    contents = {tuple(sorted(graph.ops[op] for op in tower)) for tower in towers}
    # Towers in scopes of their own, such as `left` and `right`, are no calls of the scope around them.
    places = [set(graph.scope[list(tower)].tolist()) for tower in towers]
    if len(towers) != rounds or len(contents) > 1 or not set.intersection(*places):
        return {}
    towers.sort(key=lambda tower: graph.rank[list(tower)].min())
    return {op: call for call, tower in enumerate(towers) for op in tower}


def _frame(analysis: Analysis, use: int, shared: SharedUses) -> object:
    setting = setting_of(analysis.graph, use, analysis.flows.of[shared.variables[use][0]].takers[use])
    return setting.frame, tuple(setting.branches.items())


def returns(rank: Nodes, links: Links, items: Sequence[Item]) -> dict[int, Calls]:
    """By item: a scope that the data leaves and comes back to. A new call starts where it comes back."""
    tangled = on_cycles(len(items), links.between(items))
    if not tangled:
        return {}
    sources: dict[int, list[int]] = {}
    item_of: dict[int, int] = {}
    for src, dst, source, target in zip(*(column.tolist() for column in links.edges(items)), strict=True):
        if source in tangled and target in tangled:
            sources.setdefault(dst, []).append(src)
            item_of[src], item_of[dst] = source, target

    calls: dict[int, Calls] = {at: {} for at in tangled}
    piece_of: dict[int, int] = {}  # a piece is one call of one item, numbered as it starts
    pieces: dict[int, list[int]] = {at: [] for at in tangled}  # by item, in the order of its calls
    later: list[set[int]] = []

    def would_loop(piece: int, feeding: set[int]) -> bool:
        new = {other for other in feeding if other != piece and piece not in later[other]}
        return bool(new) and not new.isdisjoint(reach([piece], later.__getitem__))

    for head in sorted(item_of, key=lambda head: (head in sources, rank[head])):
        at, feeding = item_of[head], {piece_of[source] for source in sources.get(head, ()) if source in piece_of}
        own = pieces[at]
        # Branches that run side by side, like the directions of an RNN, go through the same calls.
        recent = range(max(len(own) - _MOST_RECENT, 0), len(own))
        call = next((call for call in recent if not would_loop(own[call], feeding)), len(own))
        if call == len(own):
            own.append(len(later))
            later.append(set())
        piece_of[head], calls[at][head] = own[call], call
        for other in feeding - {own[call]}:
            later[other].add(own[call])
    return {at: found for at, found in calls.items() if any(found.values())}


def pieces_of(analysis: Analysis, item: Item, calls: Calls, heads: Nodes) -> list[Nodes]:
    """The nodes of each call. What no edge has placed, such as a variable or a summary, goes with its neighbours."""
    graph, own = analysis.graph, heads[item.nodes]
    call_of = dict(calls)
    for head in np.unique(own).tolist():
        if head in analysis.variables:
            call_of[head] = min((calls[use] for use in analysis.variables[head].uses if use in calls), default=0)
        elif head not in calls or (not graph.inputs[head] and not graph.is_a(head, Kind.ARGUMENT)):
            takers = [calls[other] for other in graph.consumers[head] if other in calls]
            call_of[head] = (
                min(takers) if takers else max((calls.get(other, 0) for other in graph.inputs[head]), default=0)
            )
    numbers = np.array([call_of[head] for head in own.tolist()])
    order = np.argsort(numbers, kind="stable")
    return np.split(item.nodes[order], np.flatnonzero(np.diff(numbers[order])) + 1)
