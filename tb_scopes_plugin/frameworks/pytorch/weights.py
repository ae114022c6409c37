"""The shapes of weights, which `add_graph` does not log, as far as the tensors around their ops determine them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tb_scopes_plugin.frameworks.pytorch import arguments
from tb_scopes_plugin.graph.declared import BUFFER
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.graph.names import leaf_of
from tb_scopes_plugin.graph.shapes import Shape

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}
MAY_BE_BUFFER = "The log does not tell parameters from buffers, and a tensor not named weight or bias may be either."

_NAMED_AS_PARAMETER = re.compile(r"(^|_)(weight|bias)(_|$)|^original\d*$")
_PER_CHANNEL = {"batch_norm": (1, 2, 3, 4), "instance_norm": (1, 2, 3, 4), "group_norm": (2, 3)}
_OVER_LAST_AXES = {"layer_norm": (2, 3), "rms_norm": (2,)}
_KEEPS_SHAPE = {"to", "type_as", "clone", "detach", "contiguous", "exp", "sigmoid", "tanh", "softplus", "_weight_norm"}

Found = Iterator[tuple[int, Shape]]  # an input's node, and its shape


def variables_by_fetch(graph: Graph) -> dict[int, int]:
    """The variable behind each node that fetches one."""
    return {node: first for first, declared in graph.declared.items() for node in (first, *declared.handles)}


def infer_shapes(graph: Graph) -> None:
    """A weight that several ops take has what any of them shows, so a tied embedding gets its size from the head."""
    variable_at = variables_by_fetch(graph)
    takers = {taker for node in variable_at for taker in graph.consumers[node]}
    takers |= {
        outer for taker in takers if graph.ops[taker] == "prim::ListConstruct" for outer in graph.consumers[taker]
    }
    shapes: dict[int, list[Shape]] = {}
    for node in takers - graph.repeats.keys():
        for source, shape in weight_shapes(graph, node):
            if source in variable_at:
                shapes.setdefault(variable_at[source], []).append(shape)
    for variable, found in shapes.items():
        declared = graph.declared[variable]
        sizes = [set(axis) - {None} for axis in zip(*found, strict=False)]
        agrees = len(set(map(len, found))) == 1 and all(len(axis) <= 1 for axis in sizes)
        if declared.shape is None and agrees and any(sizes):
            declared.shape, declared.shape_inferred = tuple(next(iter(axis), None) for axis in sizes), True
            if declared.kind != BUFFER and not _NAMED_AS_PARAMETER.search(leaf_of(declared.name or "")):
                declared.doubt = MAY_BE_BUFFER


def weight_shapes(graph: Graph, node: int) -> Found:
    """What the op's own input and output show of its other inputs."""
    op, inputs = graph.ops[node].removeprefix("aten::"), graph.inputs[node]
    before, after = graph.input_shape(node, 0), graph.shape(node)
    if after is None or not inputs:
        return
    if op in GATES:
        yield from _recurrent(graph, node, GATES[op])
    else:
        found = _by_position(graph, node, op, before, after)
        yield from ((inputs[at], shape) for at, shape in found.items() if at < len(inputs))


def _by_position(graph: Graph, node: int, op: str, before: Shape | None, after: Shape) -> dict[int, Shape]:
    inputs = graph.inputs[node]
    if op in _KEEPS_SHAPE or op == "t":
        return {0: after[::-1] if op == "t" else after}
    if not after:
        return {}
    if op == "linear" and (before is None or len(before) == len(after)):
        return {1: (after[-1], before[-1] if before else None), 2: after[-1:]}
    if op == "bilinear" and before and (second := graph.input_shape(node, 1)):
        return {2: (after[-1], before[-1], second[-1]), 3: after[-1:]}
    if op in ("embedding", "embedding_bag"):
        return {0: (None, after[-1])}
    if op in _PER_CHANNEL and len(after) > 1:
        return dict.fromkeys(_PER_CHANNEL[op], after[1:2])
    if op in _OVER_LAST_AXES and len(inputs) > 1 and (rank := len(graph.inputs[inputs[1]])):
        return (
            dict.fromkeys(_OVER_LAST_AXES[op], after[-rank:]) if graph.ops[inputs[1]] == "prim::ListConstruct" else {}
        )
    # A factor of more axes may be broadcast, which leaves its rank open.
    if op in ("mm", "matmul", "addmm") and len(after) == 2:
        at = int(op == "addmm")
        left = graph.input_shape(node, at)
        return {at + 1: (left[1], after[1])} if left and len(left) == 2 else {}
    return _convolution(graph, node)


def _convolution(graph: Graph, node: int) -> dict[int, Shape]:
    layer = arguments.layer_of(graph, node) if "conv" in graph.ops[node] else None
    if layer is None or not isinstance(layer.strides, list) or type(layer.groups) is not int or layer.groups < 1:
        return {}
    axes = layer.windows[0] if layer.windows else [range(0)] * len(layer.strides)
    whole, split = (layer.takes, layer.gives) if "transpose" in layer.name else (layer.gives, layer.takes)
    kernel = [axis[0] if len(axis) == 1 else None for axis in axes]
    return {1: (whole, split and split // layer.groups, *kernel), 2: (layer.gives,)}


def _recurrent(graph: Graph, node: int, gates: int) -> Found:
    """Its weights are one list: for each layer and direction two matrices, their biases, and an LSTM's projection."""
    given, inputs, before = arguments.given(graph, node), graph.inputs[node], graph.input_shape(node, 0)
    layers = given.get("num_layers")
    if type(layers) is not int or not before or not {"has_biases", "bidirectional"} <= given.keys():
        return
    is_lstm = gates == GATES["lstm"]  # its state is a list of the output and the cell, whose widths may differ
    hx = arguments.argument_names(graph, node).index("hx")
    states = [graph.input_shape(inputs[hx], at) for at in (0, 1)] if is_lstm else [graph.input_shape(node, hx)] * 2
    width, hidden = (state[-1] if state else None for state in states)
    weights, directions = graph.inputs[inputs[hx + 1]], 1 + bool(given["bidirectional"])
    if not width or not hidden or layers > len(weights):
        return
    shapes: list[Shape] = []
    for at in range(layers * directions):
        shapes += [(gates * hidden, before[-1] if at < directions else width * directions), (gates * hidden, width)]
        if given["has_biases"]:
            shapes += [(gates * hidden,)] * 2
        if width != hidden:
            shapes.append((width, hidden))
    if len(shapes) == len(weights):
        yield from zip(weights, shapes, strict=True)
