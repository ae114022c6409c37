"""The weights of built-in layers, derived from their configs and input shapes. The JSON lists no weights."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tb_scopes_plugin.sources.keras import shapes
from tb_scopes_plugin.sources.keras.layer import Dims, Layer, Shape, as_shape, product


@dataclass(frozen=True)
class Weight:
    name: str
    shape: Shape  # in a rule's result, single dimensions may be unknown too
    trainable: bool = True
    dtype: str | None = None


@dataclass(frozen=True)
class _Wrapped:
    """Stands for the weights of a layer inside the one asked about."""

    prefix: str
    layer: Layer
    inputs: Sequence[Shape]


Rule = Callable[[Layer, Sequence[Shape]], Iterator[Weight | _Wrapped]]

_MAX_WRAPPED = 200


def weights_of(layer: Layer, inputs: Sequence[Shape]) -> list[Weight] | None:
    """The weights in Keras's order, or None for a layer whose weights cannot be listed."""
    weights = []
    stack = [(_Wrapped("", layer, inputs or [None]), True)]
    try:
        for _ in range(_MAX_WRAPPED):
            wrapped, trainable = stack.pop()
            layer, policy = wrapped.layer, wrapped.layer.policy
            if policy.startswith("quantized_") or "_from_" in policy:
                return None
            trainable = trainable and layer.trainable
            dtype = "float32" if policy.startswith("mixed_") else policy
            found = [] if _is_weightless(layer) else list(_RULES[shapes.family(layer)](layer, wrapped.inputs))
            for weight in _with_lora(layer, [item for item in found if isinstance(item, Weight)]):
                shape = None if weight.shape is None or None in weight.shape else as_shape(weight.shape)
                name = wrapped.prefix + weight.name
                weights.append(Weight(name, shape, trainable and weight.trainable, weight.dtype or dtype))
            for item in reversed(found):
                if isinstance(item, _Wrapped):
                    stack.append((replace(item, prefix=wrapped.prefix + item.prefix), trainable))
            if not stack:
                return weights
    except (ValueError, LookupError):
        pass
    return None


def _is_weightless(layer: Layer) -> bool:
    family = shapes.family(layer)
    return family not in _RULES and (family in shapes.RULES or family in _WEIGHTLESS or family.startswith("Random"))


def _with_lora(layer: Layer, weights: list[Weight]) -> list[Weight]:
    if not layer.config.get("lora_rank") or not weights:
        return weights
    rank, (kernel, *rest) = layer.size("lora_rank"), weights
    return [
        replace(kernel, trainable=False),
        *rest,
        Weight(f"lora_{kernel.name}_a", kernel.shape and (*kernel.shape[:-1], rank)),
        Weight(f"lora_{kernel.name}_b", kernel.shape and (rank, kernel.shape[-1])),
    ]


def _width(shape: Shape) -> int | None:
    return shape[-1] if shape else None


def _channels(layer: Layer, shape: Shape) -> int | None:
    return shape[1] if shape and layer.channels_first else _width(shape)


def _bias(layer: Layer, *shape: int | None, name: str = "bias") -> Iterator[Weight]:
    if layer.config.get("use_bias", True):
        yield Weight(name, shape)


def _window(layer: Layer) -> Dims:
    return layer.sizes("kernel_size", shapes.spatial_rank(layer))


def _dense(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    yield Weight("kernel", (_width(inputs[0]), layer.size("units")))
    yield from _bias(layer, layer.size("units"))


def _einsum_dense(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    kernel, result, sizes = shapes.einsum_sizes(layer, inputs[0])
    yield Weight("kernel", tuple(sizes.get(letter) for letter in kernel))
    if axes := str(layer.config.get("bias_axes") or ""):
        # The bias spans the output from its first own axis on, with size 1 on the others.
        letters = result.strip(".")
        dims = [sizes.get(letter) if letter in axes else 1 for letter in letters[min(map(letters.index, axes)) :]]
        if result.endswith("."):
            rank = len(shapes.output_shapes(layer, inputs)[0] or ())
            dims += [1] * (rank - len(letters))
        yield Weight("bias", tuple(dims))


def _embedding(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    yield Weight("embeddings", (layer.size("input_dim"), layer.size("output_dim")))


def _conv(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    channels, filters = _channels(layer, inputs[0]), layer.size("filters")
    yield Weight("kernel", (*_window(layer), channels and channels // layer.size("groups", 1), filters))
    yield from _bias(layer, filters)


def _conv_transpose(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    yield Weight("kernel", (*_window(layer), layer.size("filters"), _channels(layer, inputs[0])))
    yield from _bias(layer, layer.size("filters"))


def _depthwise(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    channels, multiplier = _channels(layer, inputs[0]), layer.size("depth_multiplier", 1)
    outputs = product([channels, multiplier])
    yield Weight("depthwise_kernel", (*_window(layer), channels, multiplier))
    if layer.class_name.startswith("Separable"):
        yield Weight("pointwise_kernel", (*[1] * shapes.spatial_rank(layer), outputs, layer.size("filters")))
        outputs = layer.size("filters")
    yield from _bias(layer, outputs)


def _along_axes(layer: Layer, shape: Shape) -> Shape:
    return shape and tuple(shape[axis] for axis in layer.axes("axis", len(shape)))


def _scale_and_center(layer: Layer, shape: Shape) -> Iterator[Weight]:
    rms = layer.config.get("rms_scaling")
    if layer.config.get("scale", True) or rms:
        yield Weight("gamma", shape)
    if layer.config.get("center", True) and not rms:
        yield Weight("beta", shape)


def _batch_norm(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    shape = _along_axes(layer, inputs[0])
    if inputs[0] and shape and len(shape) > 1:  # over several axes, the weights keep the input's rank
        axes = layer.axes("axis", len(inputs[0]))
        shape = tuple(dim if axis in axes else 1 for axis, dim in enumerate(inputs[0]))
    yield from _scale_and_center(layer, shape)
    renorm = ("moving_stddev", "renorm_mean", "renorm_stddev") if layer.config.get("renorm") else ()
    for name in ("moving_mean", "moving_variance", *renorm):
        yield Weight(name, shape, trainable=False)


def _normalization(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    if layer.config.get("mean") is None:  # statistics given to the constructor are constants
        for name in ("mean", "variance"):
            yield Weight(name, _along_axes(layer, inputs[0]), trainable=False)
        yield Weight("count", (), trainable=False, dtype="int64")


def _prelu(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    shape = inputs[0] or (None, None)
    shared = layer.axes("shared_axes", len(shape)) if inputs[0] and "shared_axes" in layer.config else []
    yield Weight("alpha", tuple(1 if axis in shared else dim for axis, dim in enumerate(shape))[1:])


def _cell(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    units = layer.size("units")
    gates = units * {"SimpleRNN": 1, "GRU": 3, "LSTM": 4}[layer.class_name.removesuffix("Cell")]
    yield Weight("kernel", (_width(inputs[0]), gates))
    yield Weight("recurrent_kernel", (units, gates))
    yield from _bias(layer, 2, gates) if layer.config.get("reset_after") else _bias(layer, gates)


def _conv_lstm(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    filters = layer.size("filters")
    yield Weight("kernel", (*_window(layer), _channels(layer, shapes.one_step(inputs[0])), 4 * filters))
    yield Weight("recurrent_kernel", (*_window(layer), filters, 4 * filters))
    yield from _bias(layer, 4 * filters)


def _rnn(layer: Layer, inputs: Sequence[Shape]) -> Iterator[_Wrapped]:
    cells, width = shapes.cells(layer), _width(inputs[0])
    for index, cell in enumerate(cells):
        yield _Wrapped(f"cell_{index}_" if len(cells) > 1 else "", cell, [(None, width)])
        width = cell.size("units")


def _bidirectional(layer: Layer, inputs: Sequence[Shape]) -> Iterator[_Wrapped]:
    backward = "backward_layer" if layer.config.get("backward_layer") else "layer"
    yield _Wrapped("forward_", layer.inner("layer"), inputs)
    yield _Wrapped("backward_", layer.inner(backward), inputs)


def _time_distributed(layer: Layer, inputs: Sequence[Shape]) -> Iterator[_Wrapped]:
    yield _Wrapped("", layer.inner("layer"), [shapes.one_step(inputs[0])])


def _multi_head(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    """`inputs` are query, value and key."""
    query = inputs[0] or as_shape(layer.config.get("query_shape"))
    value = (inputs[1] if len(inputs) > 1 else None) or as_shape(layer.config.get("value_shape"))
    key = (inputs[2] if len(inputs) > 2 else value) or as_shape(layer.config.get("key_shape"))
    if "head_dim" in layer.config:
        heads, shared_heads = layer.size("num_query_heads"), layer.size("num_key_value_heads")
        key_dim = value_dim = layer.size("head_dim")
    else:
        heads = shared_heads = layer.size("num_heads")
        key_dim = layer.size("key_dim")
        value_dim = layer.size("value_dim", key_dim)
    for name, source, projection in [
        ("query", query, (heads, key_dim)),
        ("key", key, (shared_heads, key_dim)),
        *([("gate", query, (heads, value_dim))] if layer.config.get("use_gate") else []),
        ("value", value, (shared_heads, value_dim)),
    ]:
        yield Weight(f"{name}_kernel", (_width(source), *projection))
        yield from _bias(layer, *projection, name=f"{name}_bias")
    output = shapes.attention_width(layer, query)
    yield Weight("output_kernel", (heads, value_dim, *output))
    yield from _bias(layer, *output, name="output_bias")


def _attention(layer: Layer, inputs: Sequence[Shape]) -> Iterator[Weight]:
    if layer.config.get("use_scale"):
        yield Weight("scale", (_width(inputs[0]),) if layer.class_name == "AdditiveAttention" else ())
    if layer.config.get("score_mode") == "concat":
        yield Weight("concat_score_weight", ())


_RULES: dict[str, Rule] = {
    **dict.fromkeys(("DepthwiseConvND", "SeparableConvND"), _depthwise),
    **dict.fromkeys(("SimpleRNN", "GRU", "LSTM", "SimpleRNNCell", "GRUCell", "LSTMCell"), _cell),
    **dict.fromkeys(("MultiHeadAttention", "GroupedQueryAttention", "GroupQueryAttention"), _multi_head),
    **dict.fromkeys(("Attention", "AdditiveAttention"), _attention),
    **dict.fromkeys(
        ("LayerNormalization", "GroupNormalization"),
        lambda layer, inputs: _scale_and_center(layer, _along_axes(layer, inputs[0])),
    ),
    "BatchNormalization": _batch_norm,
    "Bidirectional": _bidirectional,
    "ConvLSTMND": _conv_lstm,
    "ConvND": _conv,
    "ConvNDTranspose": _conv_transpose,
    "Dense": _dense,
    "EinsumDense": _einsum_dense,
    "Embedding": _embedding,
    "Normalization": _normalization,
    "PReLU": _prelu,
    "RMSNormalization": lambda layer, inputs: iter([Weight("scale", _along_axes(layer, inputs[0]))]),
    "RNN": _rnn,
    "TimeDistributed": _time_distributed,
}

# Besides the layers that have a shape rule and no weight rule, and the `Random…` augmentations.
_WEIGHTLESS = frozenset(
    {"Op", "Lambda", "SlicingOpLambda", "TensorFlowOpLayer", "InstanceMethod", "InstanceProperty", "ClassMethod"}
    | {"AdaptiveAveragePoolingND", "AdaptiveMaxPoolingND", "CategoryEncoding", "Hashing", "HashedCrossing"}
)
