"""Ops that never run together: the branches of one choice, and a model's signatures. A total takes one of each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.graph.nesting import Nesting
from tb_scopes_plugin.graph.walk import reach

Weigh = Callable[[Collection[int]], tuple[int, ...]]  # what some ops cost, for comparing


def lesser_branches(nestings: Mapping[int, Nesting], weigh: Weigh) -> set[int]:
    """Among these ops, those that are not in the costliest branch of their choice."""
    branches: dict[int, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    depths: dict[int, int] = {}
    for node, nesting in nestings.items():
        for depth, (control, branch) in enumerate(nesting):
            if branch is not None:
                branches[control][branch].add(node)
                depths[control] = max(depth, depths.get(control, 0))
    lesser: set[int] = set()
    for control in sorted(depths, key=lambda control: -depths[control]):  # an inner choice decides what an outer costs
        for nodes in sorted(branches[control].values(), key=lambda nodes: weigh(nodes - lesser), reverse=True)[1:]:
            lesser |= nodes
    return lesser


def main_signature(graph: Graph) -> set[int]:
    """The nodes of the signature that takes the most variables, and of equals the first. None if it has no other."""
    cones = _cones(graph)
    return next(iter(cones.values())) if cones else set()


def lesser_signatures(graph: Graph, among: set[int], weigh: Weigh) -> tuple[str, set[int]]:
    """The costliest signature, and of equals the main one; and which of these ops only the others need."""
    cones = {name: cone & among for name, cone in _cones(graph).items()}
    if not cones:
        return "", set()
    chosen = max(cones, key=lambda name: weigh(cones[name]))
    return chosen, set[int]().union(*cones.values()) - cones[chosen]


def _cones(graph: Graph) -> dict[str, set[int]]:
    """All that each signature needs, the main one first."""
    if len(graph.signatures) < 2:
        return {}
    inside: dict[int, list[int]] = defaultdict(list)
    for node, body in graph.bodies.items():
        inside[body.call].append(node)

    def needed(names: Collection[str]) -> set[int]:
        found = (graph.index.get(name, graph.index.get(name.rpartition(":")[0])) for name in names)
        ends = [node for node in found if node is not None]
        return reach(ends, lambda node: graph.inputs[node] + inside.get(node, []))

    def precedence(cone: set[int]) -> tuple[int, int]:
        return -len(cone & graph.declared.keys()), int(graph.rank[list(cone)].max(initial=0))

    cones = {name: needed(signature.outputs.values()) for name, signature in sorted(graph.signatures.items())}
    return dict(sorted(cones.items(), key=lambda entry: precedence(entry[1])))
