"""Finds the trial step that a Keras RNN takes before its loop, only to learn the shape of its output."""

from __future__ import annotations

from collections.abc import Container

from tb_scopes_plugin.frameworks.tensorflow import ops
from tb_scopes_plugin.graph.control import setting_of
from tb_scopes_plugin.graph.flows import Flows
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.graph.names import prefix_of
from tb_scopes_plugin.graph.walk import reach

_LARGEST_STEP = 300
_MOST_TAKERS = 24


def find_probes(graph: Graph, flows: Flows, bookkeeping: Container[int]) -> set[int]:
    """Uses of a loop's weights outside the loop that lead nowhere, not even out of the loop's layer."""
    found: set[int] = set()
    if not graph.of_type(ops.LOOPS | ops.ENTERS):
        return found

    def takes_values(node: int) -> bool:
        """With a mask, the loop starts from zeros in the shape of the trial's output."""
        return not graph.is_a(node, Kind.SHAPE_ONLY)

    for flow in flows.of.values():
        takers = [taker for taker in flow.takers if taker not in bookkeeping]
        if not 1 < len(takers) <= _MOST_TAKERS:
            continue
        frames = {taker: setting_of(graph, taker, flow.takers[taker]).frame for taker in takers}
        layers = tuple({prefix_of(frame) + "/" for frame in frames.values() if frame and "/" in frame})
        for taker in takers:
            if frames[taker] is None and taker not in found and graph.names[taker].startswith(layers):
                cone = reach([taker], graph.consumers.__getitem__, takes_values, _LARGEST_STEP)
                if len(cone) < _LARGEST_STEP and all(_is_idle(graph, node, layers, bookkeeping) for node in cone):
                    found |= cone
    return found


def _is_idle(graph: Graph, node: int, layers: tuple[str, ...], bookkeeping: Container[int]) -> bool:
    enters_a_loop = graph.ops[node] in ops.ENTERS or node in graph.calls
    return graph.names[node].startswith(layers) and not enters_a_loop and node not in bookkeeping
