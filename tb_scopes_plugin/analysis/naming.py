"""Readable names for variables that the log only numbers, such as `8370` or `unknown_0`."""

from __future__ import annotations

import re

from tb_scopes_plugin.analysis.flows import Flows
from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import Graph, scope_of

_CONTROL_FLOW = re.compile(r"(^|/)(while|cond|(Stateful)?PartitionedCall)(_\d+)?(?=/|$)")
_IN_BATCH_NORM = {"mul": "gamma", "sub": "beta", "add": "moving_variance", "mul_2": "moving_mean"}


def name_variables(
    graph: Graph, flows: Flows, uses: dict[int, list[int]], slots: dict[int, int], averaged: set[int]
) -> dict[int, str]:
    """An invented name is the scope that takes the variable, and the usual word for what it is taken as."""
    names: dict[int, str] = {}
    taken: set[str] = set()
    counts: dict[str, int] = {}
    for variable in sorted(flows.of, key=lambda v: (graph.declared[v].name is None, v in slots)):
        stem = graph.declared[variable].name
        if stem is None and variable in slots:
            stem = names[slots[variable]] + "/slot"
        elif stem is None:
            scope = _CONTROL_FLOW.sub("", _layer(graph, flows, variable, uses[variable])).lstrip("/")
            word = _word(graph, flows, variable, uses[variable])
            if scope.endswith("/batchnorm") and uses[variable]:  # the unfused form, spelled out in ops
                scope, word = (
                    scope_of(scope),
                    _IN_BATCH_NORM.get(graph.names[uses[variable][0]].rpartition("/")[2], "variable"),
                )
            if variable in averaged and word == "variable" and scope:
                word = "moving_average"
            stem = f"{scope}/{word}" if scope else word
        name = stem
        while name in taken or (graph.declared[variable].name is None and name in graph.index):
            counts[stem] = counts.get(stem, 0) + 1
            name = f"{stem}_{counts[stem]}"
        names[variable] = name
        taken.add(name)
    return names


def first_taker(flows: Flows, variable: int, uses: list[int]) -> int:
    flow = flows.of[variable]
    return uses[0] if uses else min([*flow.takers, *flow.writes], default=variable)


def _layer(graph: Graph, flows: Flows, variable: int, uses: list[int]) -> str:
    """Names inside a loop repeat the scopes around it; those inside a called function start afresh."""
    node = first_taker(flows, variable, uses)
    scope, body = scope_of(graph.stored_name(node)), graph.bodies.get(node)
    while body:
        if body.part == "f":
            scope = f"{scope_of(graph.stored_name(body.call))}/{scope}".strip("/")
        body = graph.bodies.get(body.call)
    return scope.removesuffix("/Cast").removesuffix("/BiasAdd").removesuffix("/MatMul")


def _word(graph: Graph, flows: Flows, variable: int, uses: list[int]) -> str:
    for use in uses[:4]:
        carrier = flows.of[variable].takers[use]
        if graph.ops[use] in ("Cast", "Reshape") and graph.consumers[use]:
            carrier, use = use, graph.consumers[use][0]
        word = ops.WEIGHT_NAMES.get((graph.ops[use], graph.inputs[use].index(carrier)))
        if word:
            return word
    return "variable"
