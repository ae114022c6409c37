"""Where each variable's value goes, through reads and other pass-throughs."""

from __future__ import annotations

from dataclasses import dataclass

from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import Graph


@dataclass(slots=True)
class Flow:
    carriers: list[int]  # the variable, and the nodes that only hand its value on
    takers: dict[int, int]  # each op that takes the value, and the carrier it takes it from
    writes: list[int]


@dataclass(frozen=True)
class Flows:
    of: dict[int, Flow]  # by variable
    variable_at: dict[int, int]  # by carrier


def follow_variables(graph: Graph) -> Flows:
    types, inputs, consumers, calls = graph.ops, graph.inputs, graph.consumers, graph.calls
    flows: dict[int, Flow] = {}
    variable_at: dict[int, int] = {}
    for variable in sorted(graph.declared):
        flow = flows[variable] = Flow([variable, *graph.declared[variable].aliases], {}, [])
        variable_at.update(dict.fromkeys(flow.carriers, variable))
        for carrier in flow.carriers:
            for node in consumers[carrier]:
                op = types[node]
                if op in ops.PASS_THROUGH and inputs[node][0] == carrier:
                    if node not in variable_at:
                        variable_at[node] = variable
                        flow.carriers.append(node)
                elif op in ops.WRITES and inputs[node][0] == carrier:
                    flow.writes.append(node)
                elif op in ops.PASS_ALL:
                    flow.takers.update(dict.fromkeys(consumers[node], node))
                elif node not in calls:
                    flow.takers[node] = carrier
    return Flows(flows, variable_at)
