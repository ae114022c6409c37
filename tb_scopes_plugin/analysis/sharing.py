"""Whether the model applies a variable more than once."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass

from tb_scopes_plugin.analysis.flows import Flow
from tb_scopes_plugin.analysis.walk import reach
from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import Graph, inside, scope_of

_CELL = re.compile(r"cell|lstm|gru|rnn", re.IGNORECASE)
_MOST_COMPARED = 24
_DEEPEST = 64
_SIGNATURE = -1  # a SavedModel's signatures are alternatives, like branches


@dataclass(frozen=True)
class Setting:
    """The control flow around one use."""

    branches: dict[int, object]  # by predicate or calling node: the branch taken
    frame: str | None  # the scope of the innermost loop


def setting_of(graph: Graph, use: int, carrier: int) -> Setting:
    """A value enters a v1 loop or branch through `Enter` or `Switch`; a functional one is a body."""
    branches: dict[int, object] = {}
    frame = None
    node = use
    for _ in range(_DEEPEST):
        op, inputs = graph.ops[carrier], graph.inputs[carrier]
        if op not in ops.PASS_THROUGH or not inputs:
            break
        if op in ops.SWITCHES and len(inputs) > 1 and carrier in graph.inputs[node]:
            branches[inputs[1]] = graph.ports(node)[graph.inputs[node].index(carrier)]
        elif op in ops.ENTERS and frame is None:
            frame = scope_of(str(graph.attr(carrier, "frame_name")))
        node, carrier = carrier, inputs[0]
    body = graph.bodies.get(use)
    while body:
        if graph.ops[body.call] in ops.BRANCHES:
            branches[body.call] = body.part
        elif graph.ops[body.call] in ops.LOOPS and frame is None:
            frame = graph.names[body.call]
        elif graph.signatures and body.call not in graph.bodies:
            branches[_SIGNATURE] = body.call
        body = graph.bodies.get(body.call)
    return Setting(branches, frame)


def is_in_a_cell(name: str) -> bool:
    """Whether a variable is an RNN cell's. Only its scope's name can tell."""
    return bool(_CELL.search(scope_of(name)))


def is_shared(graph: Graph, flow: Flow, uses: list[int], state: set[int]) -> bool:
    """`state` has the variables that are written, but not from gradients."""
    applying = [use for use in uses if graph.ops[use] not in ops.SHAPE_ONLY and graph.ops[use] != "IdentityN"]
    if len(applying) < 2:
        return False
    half = _MOST_COMPARED // 2
    sample = applying if len(applying) <= _MOST_COMPARED else applying[:half] + applying[-half:]
    if state:
        sample = [use for use in sample if not _is_upkeep(graph, use, state)]
    settings = {use: setting_of(graph, use, flow.takers[use]) for use in sample}
    return any(
        _are_two_applications(graph, a, b) and not _are_alternatives(graph, a, b, settings)
        for a, b in itertools.combinations(sample, 2)
    )


def _is_upkeep(graph: Graph, use: int, state: set[int]) -> bool:
    """Worked out from state and no data, like a metric's value or the power iteration of spectral normalization."""
    if graph.ops[use] == "Transpose" and graph.consumers[use]:
        use = graph.consumers[use][0]
    cone = reach([use], graph.inputs.__getitem__, most=_DEEPEST)
    leaves = [node for node in cone if not graph.inputs[node]]
    is_closed = len(cone) < _DEEPEST and all(node in graph.declared or graph.ops[node] == "Const" for node in leaves)
    is_whole_op = graph.ops[use] in ops.PRODUCTS or graph.shape(use) == ()
    return is_closed and is_whole_op and not state.isdisjoint(leaves)


def _are_two_applications(graph: Graph, a: int, b: int) -> bool:
    """One application may take several ops: the slices of an LSTM kernel, a weight and its norm."""
    op_a, op_b = graph.ops[a], graph.ops[b]
    if op_a == op_b and graph.framework == "pytorch" and graph.inputs[a] == graph.inputs[b]:
        return False  # PyTorch logs an op once for each of its outputs
    if op_a in ops.APPLIES_WEIGHTS and op_b in ops.APPLIES_WEIGHTS:
        return True
    if op_a == op_b and op_a not in ops.SLICES:
        return True
    scope_a, scope_b = scope_of(graph.names[a]), scope_of(graph.names[b])
    return not inside(scope_a, scope_b) and not inside(scope_b, scope_a)


def _are_alternatives(graph: Graph, a: int, b: int, settings: dict[int, Setting]) -> bool:
    for one, other in ((a, b), (b, a)):
        for choice, branch in settings[one].branches.items():
            if settings[other].branches.get(choice, branch) != branch:
                return True
            # Keras computes the training branch of a layer outside the `cond` that picks it.
            cond = graph.names[choice] if choice in graph.calls else scope_of(graph.names[choice])
            layer = scope_of(cond)
            if (
                choice != _SIGNATURE
                and layer
                and not settings[other].branches
                and scope_of(scope_of(graph.names[other])) == layer
            ):
                return graph.ops[a] not in ops.APPLIES_WEIGHTS
    return False
