"""From a stored graph to the model."""

from __future__ import annotations

from google.protobuf.message import DecodeError
from tensorboard.compat.proto import function_pb2

from tb_scopes_plugin import limits
from tb_scopes_plugin.graph import declarations, functions, inlining, metagraph, nodes, ops, pytorch
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.limits import Unreadable
from tb_scopes_plugin.sources import wire
from tb_scopes_plugin.sources.stored import Stored


def build(stored: Stored) -> Graph:
    try:
        return _build(stored)
    except DecodeError as error:
        raise Unreadable("holds a graph that is damaged") from error


def _build(stored: Stored) -> Graph:
    shallow = wire.Graph.FromString(stored.graph_def)
    if len(shallow.node) > limits.NODES:
        raise Unreadable(f"the graph has {len(shallow.node):,} nodes, over the limit of {limits.NODES:,}")
    listing = nodes.list_nodes(shallow.node[:])
    if pytorch.is_pytorch(listing):
        graph = nodes.connect(pytorch.without_dangling_inputs(listing))
        graph.framework = "pytorch"
        graph.notes.append(pytorch.NOTE)
        pytorch.declare_parameters(graph)
    else:
        graph = _connect(listing, shallow.library)
        graph.framework = "keras" if stored.kind == "keras_model" else "tensorflow"
        declarations.declare_variables(graph, stored.optimized)
    if stored.meta is not None:
        metagraph.add_collections(graph, stored.meta)
        metagraph.add_signatures(graph, stored.meta)
        metagraph.add_object_graph(graph, stored.meta)
    graph.notes += stored.notes
    if listing.damaged:
        graph.problems.append(f"{listing.damaged:,} nodes are damaged, or lack a name or an op type")
    graph.problems += _structural_problems(graph)
    return graph


def _connect(listing: nodes.Listing, library_data: bytes) -> Graph:
    problems = []
    try:
        library = function_pb2.FunctionDefLibrary.FromString(library_data)
    except DecodeError:
        library = function_pb2.FunctionDefLibrary()
        problems.append("the graph's function library is damaged")
    callable_ops = {*ops.FUNCTION_ATTRS, *(function.signature.name for function in library.function)}
    if callable_ops.isdisjoint(listing.ops):
        graph = nodes.connect(listing)
    else:
        graph = inlining.inline(functions.plan(listing, library, problems))
    graph.function_nodes = frozenset(
        item.name
        for function in library.function
        for item in [*function.node_def, *function.signature.input_arg, *function.signature.output_arg]
    )
    graph.problems += problems
    return graph


def _structural_problems(graph: Graph) -> list[str]:
    problems = []
    missing = [graph.names[node] for node in graph.by_op.get(ops.MISSING, ())]
    if missing:
        problems.append(f"inputs name nodes that are not in the graph: {nodes.some(missing)}")
    stuck = (graph.rank >= len(graph)).nonzero()[0]
    if len(stuck):
        problems.append(f"the graph has a cycle that is not a while loop, at or before {graph.names[stuck[0]]}")
    return problems
