"""Which nodes are variables, in each form that TensorFlow and Keras give them."""

from __future__ import annotations

import re
from typing import Any

from tensorboard.compat.proto import graph_pb2

from tb_scopes_plugin.graph import ops, values
from tb_scopes_plugin.graph.model import Declared, Graph

_NO_NAME = re.compile(r"\d*|.*resource|(unknown|inputs?|args)(_\d+)?")
_FROZEN_READ = re.compile(r"ReadVariableOp(_\d+)?$")


def declare_variables(graph: Graph, optimized: bytes) -> None:
    for node in graph.of_type(ops.VARIABLES):
        attrs = graph.definition(node).attr
        graph.declared[node] = Declared(
            graph.names[node],
            values.dtype_name(attrs["dtype"].type) if "dtype" in attrs else None,
            values.shape_of(attrs["shape"].shape) if "shape" in attrs else None,
            attrs["trainable"].b if "trainable" in attrs else None,
        )
    _declare_frozen(graph)
    _declare_captured(graph, optimized)


def _declare_frozen(graph: Graph) -> None:
    """Freezing turns a variable into a Const and leaves its read behind as an Identity."""
    names, types, inputs = graph.names, graph.ops, graph.inputs
    for read in graph.by_op.get("Identity", ()):
        node = inputs[read][0] if inputs[read] else read
        if types[node] == "Const" and (names[read] == names[node] + "/read" or _FROZEN_READ.search(names[read])):
            name = None if names[node].endswith("/resource") else names[node]
            graph.declared[node] = Declared(name, graph.attr(node, "dtype"), graph.shape(node))


def _declare_captured(graph: Graph, optimized: bytes) -> None:
    """A tf.function takes each variable as a resource argument."""
    takers: dict[int, list[int]] = {}
    if not graph.of_type(ops.ARGUMENTS):
        return
    for taker in graph.of_type(ops.TAKES_VARIABLE):
        if graph.inputs[taker] and graph.ops[source := graph.origin(graph.inputs[taker][0])] in ops.ARGUMENTS:
            takers.setdefault(source, []).append(taker)
    later = {node.name: node for node in graph_pb2.GraphDef.FromString(optimized).node if node.op == "_Arg"}
    for node, found in takers.items():
        if not graph.is_resource(node):
            continue
        reads = [taker for taker in found if graph.ops[taker] == "ReadVariableOp"]
        clues = [
            graph.handles.get(node, (None, None)),
            _handle_attrs(graph.definition(node)),
            _handle_attrs(later.get(graph.names[node])),
            *((graph.attr(read, "dtype"), graph.shape(read)) for read in reads[:4]),
            (graph.attr(found[0], "dtype"), None),
        ]
        name = str(graph.attr(node, "_user_specified_name") or "")
        graph.declared[node] = Declared(
            None if _NO_NAME.fullmatch(name) else name,
            next((dtype for dtype, _ in clues if isinstance(dtype, str)), None),
            next((shape for _, shape in clues if shape is not None), None),
        )


def _handle_attrs(node: Any) -> tuple[str | None, values.Shape | None]:
    if node is None or "_handle_shapes" not in node.attr or "_handle_dtypes" not in node.attr:
        return None, None
    dtypes, shapes = node.attr["_handle_dtypes"].list.type, node.attr["_handle_shapes"].list.shape
    return (values.dtype_name(dtypes[0]), values.shape_of(shapes[0])) if dtypes and shapes else (None, None)
