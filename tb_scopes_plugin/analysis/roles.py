"""Tells the model's ops from bookkeeping.

Some ops are certainly bookkeeping (a gradient, a write, a summary) and some certainly the model (a convolution, and
whatever follows from the input data). The rest go by what they serve: an op that the model needs is the model, and
any other takes the role of the bookkeeping it follows from or leads to.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from tb_scopes_plugin.analysis import anchors
from tb_scopes_plugin.analysis.flows import Flows
from tb_scopes_plugin.analysis.gradients import Gradients
from tb_scopes_plugin.analysis.penalties import find_penalties
from tb_scopes_plugin.analysis.probes import find_probes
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


def assign_roles(graph: Graph, flows: Flows, gradients: Gradients, writes: Writes) -> list[str]:
    if graph.framework != "tensorflow":  # the others log the forward model alone
        return [MODEL] * len(graph)
    roles = _certain_bookkeeping(graph, flows, gradients, writes)
    anchored = anchors.follows_from_data(graph, flows, gradients, roles)
    for write in _state_writes(graph, gradients, writes, roles, anchored):
        del roles[write]
        anchored.add(write)
    following = _follows_from_bookkeeping(graph, flows, roles, anchored)
    types, inputs, controls = graph.ops, graph.inputs, graph.control_inputs
    results = [node for node in anchors.results(graph, flows) if node not in roles and node not in following]
    for node in results if gradients.derived else ():  # Slim's train op hands the loss on once the updates have run
        if types[node] == "Identity" and any(
            (roles.get(c) or following.get(c)) == OPTIMIZER for c in controls.get(node, ())
        ):
            roles[node] = OPTIMIZER
    roles.update(dict.fromkeys(anchors.idle_results(graph, results, anchored), PLUMBING))
    seeds = (anchored - anchors.displays(graph, flows, gradients, writes, anchored)).union(results) - roles.keys()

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
        (GRADIENT, gradients.nodes | gradients.keepers),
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
    roles.update(dict.fromkeys(find_probes(graph, flows, roles), PLUMBING))
    return roles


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
    free = ~graph.mask([*roles, *anchored, *flows.variable_at])
    queue = [node for node in sorted(set(graph.src[free[graph.dst]].tolist())) if roles.get(node, PLUMBING) != PLUMBING]
    is_free = free.tolist()
    # A `cond` around a resource variable's update returns a read that waits for the write.
    for node in graph.of_type({"Merge", ops.BRANCH_RESULT}):
        waited_for = [write for read in inputs[node] for write in graph.control_inputs.get(read, ())]
        if is_free[node] and any(types[write] in ops.WRITES for write in waited_for):
            is_free[node], following[node] = False, OPTIMIZER
            queue.append(node)
    for node in queue:
        groups = [other for other in waiters.get(node, ()) if not inputs[other] or types[other] == "Identity"]
        for other in consumers[node] + groups:
            if is_free[other]:
                is_free[other] = False
                following[other] = roles.get(node) or following[node]
                queue.append(other)
    return following


def _spread_backwards(graph: Graph, roles: dict[int, str]) -> None:
    """Gives each op without a role that of the bookkeeping it leads to."""
    step = upstream(graph)
    free = ~graph.mask([*roles, *graph.declared])
    frontier = sorted(set(graph.dst[free[graph.src]].tolist()))
    is_free = free.tolist()
    starts = {role: [node for node in frontier if roles.get(node) == role] for role in ROLES[1:]}
    starts[PLUMBING] = [node for node in starts[PLUMBING] if node not in graph.calls and graph.ops[node] != "_Retval"]
    for role, queue in starts.items():
        for node in queue:
            for source in step(node):
                if is_free[source]:
                    is_free[source] = False
                    roles[source] = role
                    queue.append(source)
    # What is left leads nowhere, like the pivot of an empty branch. It goes with what it comes from.
    for node in np.flatnonzero(is_free).tolist():
        before = [roles[source] for source in step(node) if source in roles and source not in graph.calls]
        if before and graph.ops[node] not in ops.ENDS:
            roles[node] = MODEL if MODEL in before else before[0]
