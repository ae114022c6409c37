"""What the ops in a record of `log_model` mean. They are TensorFlow's op types or PyTorch's functions."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import islice

from tb_scopes_plugin.frameworks.keras import recurrent
from tb_scopes_plugin.frameworks.keras.dialect import WRAPPERS, describe, wrapping
from tb_scopes_plugin.frameworks.recorded import build as records
from tb_scopes_plugin.frameworks.recorded.payload import INPUT, OUTPUT, OUTSIDE, RAISE, VARIABLE, Module, parse
from tb_scopes_plugin.frameworks.tables import op_set
from tb_scopes_plugin.graph.dialect import Dialect, Layer, kinds_from
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Graph

_PRODUCTS = op_set(
    "MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum Conv Conv2D Conv3D DepthwiseConv2dNative "
    "Conv2DBackpropInput Conv3DBackpropInputV2 "
    "matmul linear einsum conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d"
)
_LOOKUPS = op_set("ResourceGather GatherV2 embedding")
_SLICES = op_set("StridedSlice Slice Split SplitV Unpack getitem narrow split chunk unbind")
_CASTS = op_set("Cast to type float long int bool")
_TRANSPOSES = op_set("Transpose transpose permute movedim moveaxis swapaxes t T")
_REARRANGES = op_set(
    "Reshape ExpandDims Squeeze Identity StopGradient BroadcastTo Pack "
    "view view_as reshape flatten squeeze unsqueeze expand broadcast_to contiguous clone detach"
)
_SHAPE_ONLY = op_set("Shape ShapeN Size Rank VariableShape ZerosLike OnesLike")
_LIKES = op_set("zeros_like ones_like full_like")
_CONSTANTS = op_set("Fill tensor as_tensor arange eye zeros ones full empty") | _LIKES | {OUTSIDE}
_listed_kinds = kinds_from(
    {
        Kind.BOUNDARY: {INPUT, OUTPUT},
        Kind.ASSERT: {RAISE},
        Kind.CONSTANT: _CONSTANTS,
        Kind.SHAPE_ONLY: _SHAPE_ONLY,
        Kind.COMPARISON: op_set("Equal NotEqual Less LessEqual Greater GreaterEqual eq ne not_equal lt le gt ge"),
        Kind.RANDOM: op_set("RandomUniform RandomStandardNormal StatelessRandomUniformV2 StatelessRandomNormalV2")
        | op_set("rand randn randint"),
        Kind.REARRANGES: _REARRANGES | _SLICES | _CASTS | _TRANSPOSES,
        Kind.SLICE: _SLICES,
        Kind.CONCAT: op_set("ConcatV2 cat concat concatenate"),
        Kind.PRODUCT: _PRODUCTS,
        Kind.APPLIES_WEIGHTS: _PRODUCTS | _LOOKUPS | _TRANSPOSES | op_set("lstm gru"),
    }
)
# Keras moves axes and pads around the op that a layer is there for.
_QUIET = {INPUT, OUTPUT, VARIABLE} | _CONSTANTS | _SHAPE_ONLY | _REARRANGES | _CASTS | _TRANSPOSES
_OF_SEVERAL_PRODUCTS = recurrent.LAYERS | recurrent.CELLS | op_set("SeparableConv1D SeparableConv2D")
_SIZES = frozenset({"units", "kernel_size", "pool_size", "output_dim"})
_POOLS = re.compile(r"(Max|Avg)Pool|(max|avg)_pool")


def _kinds_of(op: str) -> list[Kind]:
    return _listed_kinds(op) + [Kind.TELLING] * (op not in _QUIET)


def _is_main(op: str) -> bool:
    return op in _PRODUCTS or op in _LOOKUPS or bool(_POOLS.match(op))


def _layer(graph: Graph, node: int) -> Layer | None:
    """The op that a layer is there for has its settings, in Keras's words on either backend."""
    record = records.record_of(graph)
    call = record.nodes[node].call
    if call is None or not _is_main(graph.ops[node]):
        return None
    module = record.modules[record.calls[call].module]
    if module.cls in _OF_SEVERAL_PRODUCTS or not module.settings.keys() & _SIZES:
        return None
    return replace(_described(module), name=graph.ops[node])


def _scope_layer(graph: Graph, scope: int) -> Layer | None:
    place, modules = records.module_of(graph, scope), records.record_of(graph).modules
    if place is None:
        return None
    module = modules[place]
    if module.cls in WRAPPERS:
        inner = (one for one in islice(modules, place, None) if one.parent == place)
        return wrapping(
            module.cls, [_described(replace(one, settings={**module.settings, **one.settings})) for one in inner]
        )
    return _described(module) if module.settings.keys() - {"input_shape"} else None


def _described(module: Module) -> Layer:
    settings = {key: value for key, value in module.settings.items() if _is_setting(value)}
    if module.cls in recurrent.LAYERS | recurrent.CELLS:  # its activation is inside the cell, and does not follow it
        settings.pop("activation", None)
    before = settings.get("input_shape")
    return describe(module.cls, settings, tuple(before) if isinstance(before, list) else (), ())


def _is_setting(value: object) -> bool:
    return all(type(item) is int for item in value) if isinstance(value, list) else type(value) in (int, float, str)


DIALECT = Dialect(name="keras", title="Keras", kinds_of=_kinds_of, layer=_layer, scope_layer=_scope_layer)


def build(data: bytes) -> Graph:
    record, trials = recurrent.with_trials_apart(parse(data), _SHAPE_ONLY | _LIKES)
    return records.build(record, DIALECT, trials)
