"""Tells the model's ops from bookkeeping.

Some ops are certainly bookkeeping (a gradient, a write, a summary) and some certainly the model (a convolution, and
whatever follows from the input data). The rest go by what they serve: an op that the model needs is the model, and
any other takes the role of the bookkeeping it follows from or leads to.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np

from tb_scopes_plugin.analysis.flows import Flows
from tb_scopes_plugin.analysis.gradients import Gradients
from tb_scopes_plugin.analysis.penalties import find_penalties
from tb_scopes_plugin.analysis.walk import reach, upstream
from tb_scopes_plugin.analysis.writes import Writes
from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import Graph

MODEL, GRADIENT, OPTIMIZER, PENALTY, SUMMARY, SAVE, INIT, PLUMBING = ROLES = (
    "model",
    "gradient",
    "optimizer",
    "penalty",
    "summary",
    "save",
    "init",
    "plumbing",
)
# Statistics of activations follow from the data like the model does; only their names and consumers set them apart.
_FOR_A_SUMMARY = re.compile(r"zero_fraction|summar(y|ies)")


def assign_roles(graph: Graph, flows: Flows, gradients: Gradients, writes: Writes) -> list[str]:
    if graph.framework != "tensorflow":  # the others log the forward model alone
        return [MODEL] * len(graph)
    roles = _certain_bookkeeping(graph, flows, gradients, writes)
    anchored = _follows_from_data(graph, flows, gradients, roles)
    for write in _state_writes(graph, gradients, writes, roles, anchored):
        del roles[write]
        anchored.add(write)
    following = _follows_from_bookkeeping(graph, flows, roles, anchored)

    names, types, inputs, controls = graph.names, graph.ops, graph.inputs, graph.control_inputs
    seeds = [node for node in anchored if types[node] in ops.LAYERS or not _FOR_A_SUMMARY.search(names[node])]
    seeds += [node for node in _results(graph, flows) if node not in roles and node not in following]

    def needed(node: int) -> list[int]:
        if node not in controls:
            return inputs[node]
        return inputs[node] + [source for source in controls[node] if source not in following]

    model = reach(seeds, needed, lambda node: node not in roles and types[node] != "NoOp")
    roles = {**following, **roles, **dict.fromkeys(model, MODEL)}
    _spread_backwards(graph, roles)
    for node in graph.of_type(ops.ENDS | ops.CONSTANTS):
        if node not in roles and (types[node] in ops.ENDS or not graph.consumers[node]) and node not in graph.declared:
            roles[node] = PLUMBING
    result = [MODEL] * len(graph)
    for node, role in roles.items():
        result[node] = role
    return result


def _certain_bookkeeping(graph: Graph, flows: Flows, gradients: Gradients, writes: Writes) -> dict[int, str]:
    is_trained = any(graph.ops[node] in ops.WRITES for node in gradients.derived)
    in_between = (node for node in gradients.derived if not gradients.nodes.isdisjoint(graph.consumers[node]))
    claims: list[tuple[str, Iterable[int]]] = [  # later ones win
        (OPTIMIZER if is_trained else GRADIENT, gradients.derived),
        (GRADIENT, in_between),
        (GRADIENT, gradients.nodes),
        (OPTIMIZER, graph.of_type(ops.WRITES)),
        (OPTIMIZER, (node for update in writes.running for node in update.own_arithmetic)),
        (SAVE, [*graph.of_type(ops.SAVE_PLUMBING), *writes.restoring]),
        (INIT, [*graph.of_type(ops.INIT_PLUMBING), *writes.initializers.values()]),
        (SUMMARY, graph.of_type(ops.SUMMARY_PLUMBING)),
        (PLUMBING, [*graph.calls, *graph.of_type({"Assert", "_Retval"})]),
    ]
    roles: dict[int, str] = {}
    for role, nodes in claims:
        roles.update(dict.fromkeys(nodes, role))
    roles.update(dict.fromkeys(find_penalties(graph, flows, roles), PENALTY))
    return roles


def _follows_from_data(graph: Graph, flows: Flows, gradients: Gradients, roles: dict[int, str]) -> set[int]:
    types, consumers = graph.ops, graph.consumers
    starts = graph.of_type(ops.LAYERS | ops.DATA_SOURCES)
    for node in graph.of_type(ops.ARGUMENTS):
        # A fed scalar is a learning rate or a file name; a function's scalar argument is data.
        if node not in graph.declared and (
            graph.attr(node, "shape") != () or graph.attr(node, "_user_specified_name") is not None
        ):
            starts += consumers[node]
    if gradients.nodes:
        is_gradient = np.zeros(len(graph), dtype=bool)
        is_gradient[list(gradients.nodes)] = True
        differentiated = graph.src[is_gradient[graph.dst] & ~is_gradient[graph.src] & (graph.port >= 0)].tolist()
        starts += [node for node in differentiated if types[node] not in ops.CONSTANTS]

    def enter(node: int) -> bool:
        return node not in roles and node not in flows.variable_at

    return reach(filter(enter, starts), consumers.__getitem__, enter)


def _state_writes(
    graph: Graph, gradients: Gradients, writes: Writes, roles: dict[int, str], anchored: set[int]
) -> list[int]:
    """Assignments of the model's own results, as in a stateful RNN."""
    running = {update.write for update in writes.running}
    return [
        write
        for write in graph.of_type(ops.ASSIGNS)
        if roles[write] == OPTIMIZER
        and write not in running
        and write not in gradients.derived
        and not anchored.isdisjoint(graph.inputs[write][1:])
    ]


def _follows_from_bookkeeping(graph: Graph, flows: Flows, roles: dict[int, str], anchored: set[int]) -> dict[int, str]:
    types, inputs, consumers, waiters = graph.ops, graph.inputs, graph.consumers, graph.control_consumers
    following: dict[int, str] = {}
    free = np.ones(len(graph), dtype=bool)
    free[[*roles, *anchored, *flows.variable_at]] = False
    queue = [node for node in np.unique(graph.src[free[graph.dst]]).tolist() if roles.get(node, PLUMBING) != PLUMBING]
    is_free = free.tolist()
    for node in queue:
        groups = [other for other in waiters.get(node, ()) if not inputs[other] or types[other] == "Identity"]
        for other in consumers[node] + groups:
            if is_free[other]:
                is_free[other] = False
                following[other] = roles.get(node) or following[node]
                queue.append(other)
    return following


def _results(graph: Graph, flows: Flows) -> list[int]:
    """Ops that nothing consumes, so somebody fetches them; but not those that TensorFlow leaves lying around."""
    types = graph.ops
    is_end = np.zeros(len(graph), dtype=bool)
    is_end[[*graph.calls, *graph.of_type({"NoOp", "_Retval"})]] = True
    unconsumed = np.bincount(graph.src[~is_end[graph.dst]], minlength=len(graph)) == 0

    def is_leftover(node: int) -> bool:
        if types[node] == "Identity" and graph.inputs[node]:
            return types[graph.inputs[node][0]] in ops.SWITCHES
        return types[node] in ops.CONSTANTS or types[node] in ("Exit", "RefExit")

    candidates = (unconsumed & ~is_end).nonzero()[0].tolist()
    return [node for node in candidates if node not in flows.variable_at and not is_leftover(node)]


def _spread_backwards(graph: Graph, roles: dict[int, str]) -> None:
    """Gives each op without a role that of the bookkeeping it leads to."""
    step = upstream(graph)
    free = np.ones(len(graph), dtype=bool)
    free[[*roles, *graph.declared]] = False
    frontier = np.unique(graph.dst[free[graph.src]]).tolist()
    is_free = free.tolist()
    starts = {role: [node for node in frontier if roles.get(node) == role] for role in ROLES[1:]}
    starts[PLUMBING] = [node for node in starts[PLUMBING] if graph.ops[node] == "Assert"]
    for role, queue in starts.items():
        for node in queue:
            for source in step(node):
                if is_free[source]:
                    is_free[source] = False
                    roles[source] = role
                    queue.append(source)
    # What is left of a `cond` in bookkeeping is the pivot of an empty branch.
    for node in graph.of_type(ops.SWITCHES) + graph.by_op.get("Identity", []):
        if is_free[node] and graph.inputs[node] and graph.inputs[node][0] in roles:
            roles[node] = roles[graph.inputs[node][0]]
