"""What a MetaGraph adds to its graph: collections, signatures and the TF2 object graph."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto import variable_pb2

from tb_scopes_plugin.graph.model import Collection, Graph
from tb_scopes_plugin.graph.nodes import split_input


def add_collections(graph: Graph, meta: Any) -> None:
    # A collection names a node inside a function without its calling node.
    inner = {graph.stored_name(node): node for node in reversed(graph.bodies)} if meta.collection_def else {}
    # A node whose name a function's output took is stored with `_0` added.
    inner = {name.removesuffix("_0"): node for name, node in inner.items()} | inner
    parsed: dict[bytes, str | None] = {}  # most variables are in several collections
    for key in sorted(meta.collection_def):
        definition = meta.collection_def[key]
        field = definition.WhichOneof("kind")
        items = getattr(definition, field).value[:] if field else []
        kind, names = "other", []
        if field == "node_list":
            kind, names = "nodes", [item if item in graph.index else split_input(item)[0] for item in items]
        elif field == "bytes_list" and key not in ("while_context", "cond_context", "queue_runners", "savers"):
            for item in items:
                if item not in parsed:
                    parsed[item] = _variable_in(item, graph)
            names = [name for item in items if (name := parsed[item])]
            kind = "variables" if items and len(names) == len(items) else "other"
        if kind == "other":
            graph.collections[key] = Collection(kind, tuple(map(_describe, items)), (None,) * len(items))
        else:
            nodes = tuple([graph.index[name] if name in graph.index else inner.get(name) for name in names])
            item_names = items if kind == "nodes" else [name + ":0" for name in names]
            graph.collections[key] = Collection(kind, tuple(names), nodes, tuple(item_names))


def _variable_in(data: bytes, graph: Graph) -> str | None:
    """The variable's node name, if these bytes are a VariableDef. Records its initializer on the way."""
    try:
        variable = variable_pb2.VariableDef.FromString(data)
    except DecodeError:
        return None
    name, initializer = variable.variable_name, variable.initializer_name
    if not name.endswith(":0") or not (variable.snapshot_name or initializer):
        return None
    name, initializer = name[:-2], initializer.removesuffix(":0")
    if name in graph.index and initializer in graph.index:
        graph.initializers[graph.index[name]] = graph.index[initializer]
    return str(name)


def _describe(item: Any) -> str:
    if isinstance(item, bytes):
        text = item.decode(errors="replace")
        return text if len(text) <= 200 and text.isprintable() and "\ufffd" not in text else f"({len(item):,} bytes)"
    return f"({item.type_url})" if hasattr(item, "type_url") else str(item)


def add_signatures(graph: Graph, meta: Any) -> None:
    for name, signature in sorted(meta.signature_def.items()):
        graph.signatures[name] = {
            side: {key: split_input(tensor.name)[0] for key, tensor in sorted(getattr(signature, side).items())}
            for side in ("inputs", "outputs")
        }


def add_object_graph(graph: Graph, meta: Any) -> None:
    """A TF2 SavedModel has no variable collections, but says here what is trainable and what is a slot."""
    objects = meta.object_graph_def.nodes
    named = {at: item.variable.name for at, item in enumerate(objects) if item.WhichOneof("kind") == "variable"}
    counts = Counter(named.values())
    nodes = {at: graph.index[n] for at, n in named.items() if counts[n] == 1 and graph.index.get(n) in graph.declared}
    # Names need not be unique, but a signature's call takes its function's variables last, in a known order.
    for call, function in {body.call: body.function for body in graph.bodies.values()}.items():
        functions = meta.object_graph_def.concrete_functions
        bound = functions[function].bound_inputs if function in functions else []
        for at, node in zip(reversed(bound), reversed(graph.inputs[call]), strict=False):
            if at in named and node in graph.declared:
                nodes[at] = node
    if objects and not any(not name.startswith("__") for name in graph.signatures):
        graph.notes.append(
            "This SavedModel has no signature, so its graph does not call the model. Save it with `signatures=`."
        )
    for at, node in nodes.items():
        graph.declared[node] = replace(graph.declared[node], trainable=objects[at].variable.trainable)
    for item in objects:
        for link in item.slot_variables:
            slot, variable = nodes.get(link.slot_variable_node_id), nodes.get(link.original_variable_node_id)
            if slot is not None and variable is not None:
                graph.declared[slot] = replace(graph.declared[slot], slot_of=variable)
