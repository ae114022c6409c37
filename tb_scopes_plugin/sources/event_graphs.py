"""The graphs inside one event: GraphDefs, MetaGraphs, TF2 traces and Keras models."""

from __future__ import annotations

from typing import Any

from tensorboard.compat.proto import config_pb2

from tb_scopes_plugin.limits import Unreadable
from tb_scopes_plugin.sources.stored import Stored, from_meta_graph

KERAS_PLUGIN = "graph_keras_model"
TRACE_PLUGINS = frozenset({"graph_run_metadata", "graph_run_metadata_graph"})
GRAPH_PLUGINS = TRACE_PLUGINS | {KERAS_PLUGIN}


def graphs_in(event: Any) -> list[Stored]:
    what = event.WhichOneof("what")
    if what == "graph_def":
        return [Stored("graph_def", event.graph_def)]
    if what == "meta_graph_def":
        return [from_meta_graph(event.meta_graph_def)]
    found = []
    for value in event.summary.value:
        plugin = value.metadata.plugin_data.plugin_name
        if plugin in GRAPH_PLUGINS and value.tensor.string_val:
            data = value.tensor.string_val[0]
            found += [_keras_model(data)] if plugin == KERAS_PLUGIN else _traced_functions(data, value.tag)
    return found


def _keras_model(data: bytes) -> Stored:
    from tb_scopes_plugin.sources import keras  # its tables take time to import, and most logs have no use for them

    try:
        model = keras.to_graph_def(data)
    except ValueError as error:
        raise Unreadable(f"holds a Keras model that cannot be read: {error}") from error
    return Stored("keras_model", model.graph_def.SerializeToString(deterministic=True), notes=model.notes)


def _traced_functions(data: bytes, tag: str) -> list[Stored]:
    return [
        Stored(
            "trace",
            function.pre_optimization_graph.SerializeToString(deterministic=True),
            optimized=function.post_optimization_graph.SerializeToString(),
            title=tag,
        )
        for function in config_pb2.RunMetadata.FromString(data).function_graphs
        if not _is_eager_op(function.pre_optimization_graph)
    ]


def _is_eager_op(graph: Any) -> bool:
    """TensorFlow runs an eager op as a function of that op alone, named after its type, and traces that too."""
    ops = [node for node in graph.node if node.op not in ("_Arg", "_Retval", "_DeviceArg", "_DeviceRetval")]
    if len(ops) != 1:
        return not ops
    named_by_caller = any("_user_specified_name" in node.attr for node in graph.node)
    return ops[0].name == ops[0].op and not named_by_caller
