"""The graph's edges, grouped by the items at their two ends and by role. A group is what one line stands for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from tb_scopes_plugin.graph.model import CONTROL, UNKNOWN_PORT, Graph, Nodes
from tb_scopes_plugin.graph.roles import MODEL, ROLE_CODES, ROLES
from tb_scopes_plugin.graph.shapes import output_at
from tb_scopes_plugin.views.replies import Carried, EdgeRole
from tb_scopes_plugin.views.tree import Tree

SHARED: Final = "shared"  # a variable, going from the container that it is drawn in to a use elsewhere
_EDGE_ROLES: tuple[EdgeRole, ...] = (*ROLES, SHARED)


@dataclass(frozen=True, slots=True)
class EdgeGroup:
    source: int
    target: int
    role: EdgeRole
    count: int  # of edges
    carriers: Nodes  # one edge for each different tensor, data before control

    def tensors(self, graph: Graph, most: int) -> list[Carried]:
        edges = self.carriers[:most]
        # An op that restores a checkpoint has thousands of outputs, too many to work out again for each.
        outputs = {node: graph.outputs(node) for node in set(graph.src[edges].tolist())}
        return [
            Carried(
                node=graph.names[node],
                port=None if port == CONTROL else "?" if port == UNKNOWN_PORT else port,
                shape=output_at(outputs[node], port).shape,
            )
            for node, port in zip(graph.src[edges].tolist(), graph.port[edges].tolist(), strict=True)
        ]


def group_edges(tree: Tree, edges: Nodes, which: Nodes, is_container: NDArray[np.bool_]) -> list[EdgeGroup]:
    """`which` is each node's item, and `is_container` says of each item whether its variables count as shared."""
    graph = tree.analysis.graph
    nodes, ports, roles = graph.src[edges], graph.port[edges], tree.edge_roles[edges]
    source, target = which[nodes], which[graph.dst[edges]]
    if tree.view == "coupled":
        from_variable = tree.is_variable[tree.heads[nodes]]
        roles[(roles == ROLE_CODES[MODEL]) & from_variable & is_container[source]] = _EDGE_ROLES.index(SHARED)
    keys = (source * len(is_container) + target) * len(_EDGE_ROLES) + roles
    order = np.lexsort((ports, (keys * 2 + (ports == CONTROL)) * len(graph) + nodes))
    starts_group = _changes(keys[order])
    starts_tensor = starts_group | _changes(nodes[order]) | _changes(ports[order])
    carriers = edges[order[starts_tensor]]
    cuts = [*np.flatnonzero(starts_group[starts_tensor]).tolist(), len(carriers)]
    counts = np.diff(np.flatnonzero(starts_group), append=len(edges)).tolist()
    firsts = order[starts_group]
    rows = zip(source[firsts].tolist(), target[firsts].tolist(), roles[firsts].tolist(), strict=True)
    return [
        EdgeGroup(a, b, _EDGE_ROLES[role], counts[at], carriers[cuts[at] : cuts[at + 1]])
        for at, (a, b, role) in enumerate(rows)
    ]


def _changes(values: Nodes) -> NDArray[np.bool_]:
    """Where a value differs from the one before it; the first always does."""
    return np.not_equal(np.diff(values, prepend=values[:1] - 1), 0)
