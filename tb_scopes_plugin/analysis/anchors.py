"""The ops from which the model is traced: those that follow from its data, and the results that somebody fetches."""

from __future__ import annotations

from collections.abc import Container

import numpy as np

from tb_scopes_plugin.analysis.flows import Flows
from tb_scopes_plugin.analysis.gradients import Gradients
from tb_scopes_plugin.analysis.walk import reach
from tb_scopes_plugin.analysis.writes import Writes
from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import Graph

_NEVER_A_DISPLAY = ops.TELLING | ops.LAYERS | ops.DATA_SOURCES


def follows_from_data(graph: Graph, flows: Flows, gradients: Gradients, bookkeeping: Container[int]) -> set[int]:
    """From an input, a layer or anything differentiated, up to the bookkeeping."""
    types, consumers = graph.ops, graph.consumers
    starts = graph.of_type(ops.LAYERS | ops.DATA_SOURCES)
    for node in graph.of_type(ops.ARGUMENTS):
        # A fed scalar is a learning rate or a file name; a function's scalar argument is data.
        if node not in graph.declared and (
            graph.attr(node, "shape") != () or graph.attr(node, "_user_specified_name") is not None
        ):
            starts += consumers[node]
    if gradients.nodes:
        is_gradient = graph.mask(gradients.nodes)
        differentiated = graph.src[is_gradient[graph.dst] & ~is_gradient[graph.src] & (graph.port >= 0)].tolist()
        starts += [node for node in differentiated if types[node] not in ops.CONSTANTS]

    def enter(node: int) -> bool:
        return node not in bookkeeping and node not in flows.variable_at

    return reach(filter(enter, starts), consumers.__getitem__, enter)


def displays(graph: Graph, flows: Flows, gradients: Gradients, writes: Writes, anchored: set[int]) -> set[int]:
    """Ops that prepare data for a summary, a metric or a check. They are the model only if it needs them too."""

    def is_plain(node: int) -> bool:
        return (
            node in anchored
            and graph.ops[node] not in _NEVER_A_DISPLAY
            and gradients.nodes.isdisjoint(graph.consumers[node])
            and not any(source in flows.variable_at for source in graph.inputs[node])
        )

    def is_unscoped(node: int) -> bool:  # as Keras leaves its metrics
        return "/" not in graph.stored_name(node)

    media = graph.of_type({op for op, (kind, _) in ops.V1_SUMMARIES.items() if kind in ("image", "audio")})
    totals = [update.write for update in writes.running if not update.is_average and is_unscoped(update.write)]
    own = {node for update in writes.running for node in update.own_arithmetic}
    names, step = graph.names, graph.inputs.__getitem__
    # Statistics of activations follow from the data like the model does; only their names set them apart.
    named = [node for node in anchored if "summar" in names[node] or "zero_fraction" in names[node]]
    return {
        *reach(media, step, is_plain),
        *reach(totals, step, lambda node: node in own or (is_plain(node) and is_unscoped(node))),
        *(node for node in named if graph.ops[node] not in ops.LAYERS),
        *graph.of_type({"CheckNumerics"}),
    }


def results(graph: Graph, flows: Flows) -> list[int]:
    """Ops that nothing consumes, so somebody fetches them; but not those that TensorFlow leaves lying around."""
    types = graph.ops
    is_end = graph.mask([*graph.calls, *graph.of_type({"NoOp", "_Retval"})])
    unconsumed = np.bincount(graph.src[~is_end[graph.dst]], minlength=len(graph)) == 0

    def is_leftover(node: int) -> bool:
        if node in graph.bodies and graph.bodies[node].part != "f":  # nobody can fetch from a loop or branch
            return True
        if not graph.calls.isdisjoint(graph.control_consumers.get(node, ())):  # a guard, such as an assertion
            return node not in graph.bodies
        if types[node] == "Identity" and graph.inputs[node]:
            return types[graph.inputs[node][0]] in ops.SWITCHES
        return types[node] in ops.CONSTANTS or types[node] in ("Exit", "RefExit")

    candidates = (unconsumed & ~is_end).nonzero()[0].tolist()
    return [node for node in candidates if node not in flows.variable_at and not is_leftover(node)]


def idle_results(graph: Graph, found: list[int], anchored: set[int]) -> set[int]:
    """Beside a real model: unused handles, and results of constants alone, such as a count of parameters."""
    if not graph.of_type(ops.LAYERS):
        return set()

    def is_source(node: int) -> bool:
        is_input = not graph.inputs[node] and graph.ops[node] != "Const" and graph.attr(node, "dtype") != "resource"
        return node in anchored or node in graph.declared or is_input

    cone = reach(set(found) - anchored, lambda node: () if node in anchored else graph.inputs[node])
    live = reach(filter(is_source, cone), graph.consumers.__getitem__, cone.__contains__)
    return (cone - live).intersection(found)
