"""Finds the ops that compute gradients, whatever their scope is called, and the ops that depend on them."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from tb_scopes_plugin.analysis.flows import Flows
from tb_scopes_plugin.analysis.walk import reach
from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import Graph, scope_of

_USUAL_ROOT = re.compile(r"(?:^|/)(?:gradients|gradient_tape)(?:_\d+)?/")
_GRADIENT_OF = re.compile(r"(.*?)_grad(?:_\d+)?/")
_MOST_ROOTS = 64


@dataclass(frozen=True)
class Gradients:
    nodes: set[int]
    derived: set[int]  # computed from gradients: clipping, optimizer arithmetic, the updates themselves
    keepers: set[int]  # added to a functional loop or branch to keep its intermediate values, in case of a gradient


def find_gradients(graph: Graph, flows: Flows) -> Gradients:
    names = graph.names
    nodes = {node for node, name in enumerate(names) if "gradient" in name and _USUAL_ROOT.search(name)}
    roots = _renamed_roots(graph, nodes)
    if roots:
        nodes.update(node for node, name in enumerate(names) if name.startswith(roots))
    nodes.difference_update(graph.declared, graph.calls)
    return Gradients(nodes, _derived(graph, flows, nodes), _keepers(graph))


def _keepers(graph: Graph) -> set[int]:
    starts = [node for node in graph.of_type(ops.KEEPS_FOR_GRADIENT) if node in graph.bodies]
    hands_on = ops.KEEPS_FOR_GRADIENT | {ops.LOOP_VARIABLE, ops.BRANCH_RESULT, "Identity"}
    return reach(starts, graph.consumers.__getitem__, lambda node: graph.ops[node] in hands_on)


def _renamed_roots(graph: Graph, known: set[int]) -> tuple[str, ...]:
    """`tf.gradients` names its ops `<root>/<forward op>_grad/…`, and starts from `<root>/grad_ys_0`."""
    names = [name for node, name in enumerate(graph.names) if "grad" in name and node not in known]
    votes = Counter({scope_of(name) + "/": 2 for name in names if name.endswith("/grad_ys_0")})
    for path in {match[1] for name in names if (match := _GRADIENT_OF.match(name))}:
        cut = path.find("/") + 1
        while cut and path[cut:] not in graph.index:
            cut = path.find("/", cut) + 1
        if cut:
            votes[path[:cut]] += 1
    return tuple(root for root, count in votes.items() if count + (root + "Fill" in graph.index) >= 2)


def _derived(graph: Graph, flows: Flows, gradients: set[int]) -> set[int]:
    """Stops where gradients flow back into the model, as in a gradient penalty or an adversarial example."""
    types, inputs, consumers, names = graph.ops, graph.inputs, graph.consumers, graph.names
    scopes: set[str] = set()
    roots: list[str] = []

    def is_differentiated(node: int) -> bool:
        if not scopes:
            scopes.update(names[gradient].rpartition("/")[0] for gradient in gradients)
            roots.extend(sorted(s for s in scopes if s + "/Fill" in graph.index and "_grad" not in s)[:_MOST_ROOTS])
        return any(f"{root}/{names[node]}_grad" in scopes for root in roots)

    def enter(node: int) -> bool:
        op = types[node]
        if op in ops.WRITES:
            return True
        if node in gradients or node in graph.calls or node in flows.variable_at:
            return False
        if op in ops.LAYERS and any(source in flows.variable_at for source in inputs[node]):
            return False
        return not is_differentiated(node)

    def onward(node: int) -> list[int]:
        if types[node] not in ops.WRITES:
            return consumers[node]
        # An optimizer that is spelled out in ops writes a slot, then reads it back.
        reads = [read for read in graph.control_consumers.get(node, ()) if types[read] == "ReadVariableOp"]
        takers = [taker for read in reads for taker in consumers[read]]
        return consumers[node] + [taker for taker in takers if scope_of(names[taker]) == scope_of(names[node])]

    first = {node for gradient in gradients for node in consumers[gradient]} - gradients
    return reach(sorted(filter(enter, first)), onward, enter)
