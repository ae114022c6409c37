"""What the ops in a record of `log_model` mean. They are PyTorch's public functions, under their Python names."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from tb_scopes_plugin.frameworks.pytorch.arguments import recurrent_words
from tb_scopes_plugin.frameworks.pytorch.remedies import remedy
from tb_scopes_plugin.frameworks.pytorch.weights import GATES
from tb_scopes_plugin.frameworks.recorded import build as records
from tb_scopes_plugin.frameworks.recorded.payload import INPUT, OUTPUT, OUTSIDE, RAISE, VARIABLE, parse
from tb_scopes_plugin.frameworks.tables import op_set
from tb_scopes_plugin.graph.dialect import Dialect, Layer, kinds_from
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.graph.shapes import Shape, shape_text

_CONVOLUTIONS = op_set(
    "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution _convolution"
)
_PRODUCTS = _CONVOLUTIONS | op_set("linear matmul mm addmm bmm baddbmm einsum bilinear")
_RECURRENT = frozenset(GATES)
_LAYERS = _RECURRENT | op_set(
    "embedding embedding_bag multi_head_attention_forward scaled_dot_product_attention lstm_cell gru_cell "
    "rnn_tanh_cell rnn_relu_cell"
)
_SLICES = op_set("getitem slice select narrow split chunk unbind")
_CASTS = op_set("to type type_as float double half bfloat16 long int bool cpu cuda _to_copy")
_CONSTANTS = op_set(
    "tensor as_tensor arange linspace eye zeros ones full empty scalar_tensor new_tensor lift_fresh"
) | {name for fill in ("zeros", "ones", "full", "empty") for name in (f"{fill}_like", f"new_{fill}")}
_REARRANGES = op_set(
    "view view_as reshape reshape_as flatten unflatten squeeze unsqueeze transpose permute movedim t T mT expand "
    "expand_as contiguous clone detach data"
)
_listed_kinds = kinds_from(
    {
        Kind.BOUNDARY: {INPUT, OUTPUT},
        Kind.CONSTANT: _CONSTANTS | {OUTSIDE},
        Kind.COMPARISON: op_set("eq ne lt le gt ge isnan isinf isfinite"),
        Kind.RANDOM: op_set("rand randn randint randperm rand_like randn_like"),
        Kind.REARRANGES: _REARRANGES | _SLICES | _CASTS,
        Kind.SLICE: _SLICES,
        Kind.CONCAT: op_set("cat concat concatenate"),
        Kind.STOPS_GRADIENT: op_set("detach detach_ data"),
        Kind.NO_GRADIENT: op_set("round floor ceil trunc sign sgn"),
        Kind.CALLBACK: op_set("numpy array tolist"),
        Kind.ASSERT: {RAISE},
        Kind.PRODUCT: _PRODUCTS,
        Kind.APPLIES_WEIGHTS: _PRODUCTS | _LAYERS | op_set("t T"),
    }
)
_QUIET = {INPUT, OUTPUT, VARIABLE, OUTSIDE} | _CONSTANTS
_RANK = re.compile(r"([123])d")


def _kinds_of(op: str) -> list[Kind]:
    return _listed_kinds(op) + [Kind.TELLING] * (op not in _QUIET)


def _shape_of(graph: Graph, node: int, argument: str) -> Shape:
    names = graph.details.input_names(node)
    return (graph.input_shape(node, names.index(argument)) or ()) if argument in names else ()


def _layer(graph: Graph, node: int) -> Layer | None:
    op, given, weight = graph.ops[node], graph.details.attrs(node), _shape_of(graph, node, "weight")
    rank = int(found[1]) if (found := _RANK.search(op)) else 1
    if op in _CONVOLUTIONS and len(weight) > 2:
        return _convolution(op, weight, given)
    if "kernel_size" in given:
        size, stride = given["kernel_size"], given.get("stride") or given["kernel_size"]
        window = size if isinstance(size, list) else [size] * rank
        return Layer(
            op, windows=[window], strides=stride, padding=given.get("padding"), dilations=given.get("dilation")
        )
    if op in ("linear", "embedding", "embedding_bag") and len(weight) == 2:
        return Layer(op, weight[1], weight[0]) if op == "linear" else Layer(op, weight[0], weight[1])
    if op == "addmm" and len(second := _shape_of(graph, node, "mat2")) == 2:
        return Layer(op, second[0], second[1])
    if op in ("layer_norm", "rms_norm") and isinstance(sizes := given.get("normalized_shape"), list):
        return Layer(op, more=[shape_text(tuple(sizes))])
    if op in ("batch_norm", "instance_norm", "group_norm") and len(shape := _shape_of(graph, node, "input")) > 1:
        return Layer(op, gives=shape[1], groups=given.get("num_groups"))
    if op in _RECURRENT and len(first := _shape_of(graph, node, "params")) == 2 and first[0]:
        return Layer(op, first[1], first[0] // GATES[op], more=recurrent_words(given))
    if op.removesuffix("_cell") in GATES and len(first := _shape_of(graph, node, "w_ih")) == 2 and first[0]:
        return Layer(op, first[1], first[0] // GATES[op.removesuffix("_cell")])
    if op == "multi_head_attention_forward":
        return Layer("attention", gives=given.get("embed_dim_to_check"), more=[f"{given.get('num_heads')} heads"])
    return Layer(op, more=[f"p {given['p']}"]) if "dropout" in op and "p" in given else None


def _convolution(op: str, weight: Shape, given: Mapping[str, Any]) -> Layer:
    groups = given["groups"] if isinstance(given.get("groups"), int) else 1
    sizes = ((weight[1] or 0) * groups, weight[0])
    takes, gives = sizes[::-1] if "transpose" in op or given.get("transposed") else sizes
    return Layer(
        op,
        takes,
        gives,
        windows=[weight[2:]],
        strides=given.get("stride"),
        padding=given.get("padding"),
        dilations=given.get("dilation"),
        groups=groups,
    )


DIALECT = Dialect(
    name="pytorch", title="PyTorch", kinds_of=_kinds_of, counts_buffers=False, layer=_layer, remedy=remedy
)


def build(data: bytes) -> Graph:
    return records.build(parse(data), DIALECT)
