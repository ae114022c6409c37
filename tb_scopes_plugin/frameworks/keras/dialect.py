"""What the nodes of a Keras graph mean. An op type is a layer's class, so none is taken for a TensorFlow op."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tb_scopes_plugin.frameworks.keras.details import KerasDetails
from tb_scopes_plugin.frameworks.keras.flops import example_of, flops_of
from tb_scopes_plugin.frameworks.keras.layer import as_dict, read_layer, settings_of
from tb_scopes_plugin.graph.dialect import Bookkeeping, Dialect, Layer, Window, spatial, window_over
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.graph.shapes import Shape, to_text

INPUT = "Placeholder"
WEIGHT = "KerasWeight"
UNKNOWN_LAYER = "Layer"  # only its weights are in the file

# A weight is not of the kind VARIABLE: its name comes from its layer, so checks of where it was made do not apply.
_KINDS = {INPUT: (Kind.ARGUMENT,), WEIGHT: ()}
WRAPPERS = ("Bidirectional", "TimeDistributed")
_SHOWN = {"num_heads": "heads", "key_dim": "key size", "rate": "rate"}
_RANK = re.compile(r"([123])D$")
_LORA = re.compile(r"lora_(kernel|embeddings)_[ab]$")


def _window(graph: Graph, node: int) -> Window | None:
    op, attrs, shape = graph.ops[node], graph.details.attrs(node), graph.input_shape(node, 0)
    mode, windows = str(attrs.get("padding")), attrs.get("kernel_size") or attrs.get("pool_size")
    if mode.lower() not in ("same", "valid") or "Transpose" in op or not windows or shape is None:
        return None
    if rank := _RANK.search(op):
        # A ConvLSTM's time axis, like a convolution's extra batch axes, comes before channels and space.
        shape = shape[-int(rank[1]) - 2 :]
    channels_first = attrs.get("data_format") == "channels_first"
    strides, dilations = attrs.get("strides") or windows, attrs.get("dilation_rate") or 1
    return window_over(shape, mode, channels_first, windows, strides, dilations)


def _layer(graph: Graph, node: int) -> Layer | None:
    if graph.ops[node] in (INPUT, WEIGHT):
        return None
    before, after = graph.input_shape(node, 0) or (), graph.shape(node) or ()
    op, attrs = graph.ops[node], graph.details.attrs(node)
    if op in WRAPPERS and "layer" in attrs and isinstance(graph.details, KerasDetails):
        config = graph.details.layers[node].config
        held = [as_dict(config.get(key)) for key in ("layer", "backward_layer")]
        inner = [read_layer(entry) for entry in held if isinstance(entry.get("class_name"), str)]
        return wrapping(op, [describe(one.class_name, settings_of(one), before, after) for one in inner])
    return describe(op, attrs, before, after)


def wrapping(name: str, inner: Sequence[Layer]) -> Layer:
    """The two directions of an RNN may be unlike, and then only their classes are named."""
    if inner and all(one == inner[0] for one in inner):
        return replace(inner[0], name=name, wraps=inner[0].name)
    return Layer(name, more=list(dict.fromkeys(one.name for one in inner)))


def describe(op: str, attrs: Mapping[str, Any], before: Shape, after: Shape) -> Layer:
    """From a layer's class and settings, and the shapes of its input and output."""
    rank = int(found[1]) if (found := re.search(r"([123])D", op)) else 1
    channels = -rank - 1 if attrs.get("data_format") == "channels_first" else -1
    gives = attrs.get("units") or attrs.get("filters") or attrs.get("output_dim")
    if "depth_multiplier" in attrs and not gives and len(after) >= -channels:
        gives = after[channels]
    takes = attrs.get("input_dim") or (before[channels] if gives and len(before) >= -channels else None)
    size = attrs.get("kernel_size") or attrs.get("pool_size")
    return Layer(
        op,
        takes,
        gives,
        windows=[spatial(size, rank, channels_first=False)] if size else [],
        strides=attrs.get("strides"),
        padding=attrs.get("padding") if size else None,
        dilations=attrs.get("dilation_rate"),
        groups=attrs.get("groups"),
        more=_further_words(attrs),
    )


def _further_words(attrs: Mapping[str, Any]) -> list[str]:
    words = [attrs.get("layer") or attrs.get("cell")]
    is_recurrent = "recurrent_dropout" in attrs  # its activation is inside its cell, and does not follow the layer
    if attrs.get("activation") != "linear" and not is_recurrent:
        words.append(attrs.get("activation"))
    words += [f"{word} {to_text(attrs[key])}" for key, word in _SHOWN.items() if attrs.get(key)]
    return [str(word) for word in words if word]


def _unseen(graph: Graph, bookkeeping: Bookkeeping) -> list[str]:
    unseen = ["The code of custom layers, activations and losses, and the values of weights."]
    if "Lambda" in graph.op_types:
        unseen.append("What a Lambda computes. Its stored code also changes when it moves to another file or line.")
    if not any(graph.inputs):
        unseen.append("The layers of a subclassed model, which Keras does not log.")
    if UNKNOWN_LAYER in graph.op_types:
        unseen.append("The classes, settings and connections of layers of which the file holds only the weights.")
    return unseen


DIALECT = Dialect(
    name="keras",
    title="Keras",
    kinds_of=lambda op: _KINDS.get(op, (Kind.TELLING,)),
    unseen=_unseen,
    weight_op=WEIGHT,
    flops=flops_of,
    example=example_of,
    window=_window,
    layer=_layer,
)
# For a file of weights, and for a subclassed model. Keras adds LoRA's factors into the kernel that it saves.
UNCONNECTED = replace(DIALECT, is_connected=False, omits=lambda cls, name: bool(_LORA.search(name)))
