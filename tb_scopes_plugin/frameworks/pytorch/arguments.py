"""An op's settings, which TorchScript passes as constants, under the names that PyTorch gives them."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tb_scopes_plugin.graph.dialect import Layer
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.graph.shapes import Shape

_VALUE = re.compile(r"\{ value : +(.{0,200}?) ?\}")
_LONGEST_STRIDE = 64  # each step of a stride is one more size to try
_CONVOLUTION = "input weight bias stride padding dilation"
_RECURRENT = "input hx params has_biases num_layers dropout train bidirectional batch_first"
_PACKED = "data batch_sizes hx params has_biases num_layers dropout train bidirectional"
_SIGNATURES = {
    "_convolution": f"{_CONVOLUTION} transposed output_padding groups benchmark deterministic cudnn_enabled allow_tf32",
    **dict.fromkeys(("_convolution_mode", "conv1d", "conv2d", "conv3d"), f"{_CONVOLUTION} groups"),
    **{f"max_pool{n}d": "input kernel_size stride padding dilation ceil_mode" for n in (1, 2, 3)},
    **{f"avg_pool{n}d": "input kernel_size stride padding ceil_mode count_include_pad divisor" for n in (1, 2, 3)},
    **{f"adaptive_{kind}_pool{n}d": "input output_size" for kind in ("avg", "max") for n in (1, 2, 3)},
    **dict.fromkeys(("lstm", "gru", "rnn_tanh", "rnn_relu"), _RECURRENT),
    **dict.fromkeys(("dropout", "dropout_", "feature_dropout", "alpha_dropout"), "input p train"),
    **dict.fromkeys(("add", "add_", "sub", "sub_"), "input other alpha"),
    **dict.fromkeys(("softmax", "log_softmax"), "input dim dtype"),
    **dict.fromkeys(("view", "reshape"), "input shape"),
    **dict.fromkeys(("cat", "stack"), "tensors dim"),
    "batch_norm": "input weight bias running_mean running_var training momentum eps cudnn_enabled",
    "instance_norm": "input weight bias running_mean running_var use_input_stats momentum eps cudnn_enabled",
    "layer_norm": "input normalized_shape weight bias eps cudnn_enabled",
    "rms_norm": "input normalized_shape weight eps",
    "group_norm": "input num_groups weight bias eps cudnn_enabled",
    "embedding": "weight indices padding_idx scale_grad_by_freq sparse",
    "pad": "input pad mode value",
    "linear": "input weight bias",
    "flatten": "input start_dim end_dim",
    "transpose": "input dim0 dim1",
    "permute": "input dims",
    "scaled_dot_product_attention": "query key value attn_mask dropout_p is_causal scale enable_gqa",
}


def argument_names(graph: Graph, node: int) -> list[str]:
    """Empty where the log holds a form of the op that is not known."""
    signature, inputs = _SIGNATURES.get(graph.ops[node].removeprefix("aten::"), ""), graph.inputs[node]
    is_packed = signature == _RECURRENT and len(inputs) > 3 and not graph.is_a(inputs[3], Kind.CONSTANT)
    names = (_PACKED if is_packed else signature).split()
    return names if all(is_in_place(graph.ops[write]) for write in graph.inputs[node][len(names) :]) else []


def is_in_place(op: str) -> bool:
    """Such an op changes its first argument. It may follow another op's arguments among that op's inputs."""
    return op.startswith("aten::") and op.endswith("_") and not op.endswith("__")


def literal(graph: Graph, node: int) -> tuple[Any] | None:
    """The value of a constant or of a list of them, in a tuple, because the value may itself be None."""
    if graph.is_a(node, Kind.CONSTANT):
        logged = str(graph.details.attr(node, "attr"))
        if logged == "{}":
            return (None,)
        if not (match := _VALUE.fullmatch(logged)):
            return None
        try:
            return (ast.literal_eval(match[1]),)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):  # a string is logged without quotes
            return (match[1],)
    parts = graph.inputs[node]
    if graph.is_a(node, Kind.PACKING) and all(graph.is_a(part, Kind.CONSTANT) for part in parts):
        return ([(literal(graph, part) or (None,))[0] for part in parts],)
    return None


def layer_of(graph: Graph, node: int) -> Layer | None:
    """The log holds no weights' shapes, so sizes come from the tensors on both sides."""
    op, names = graph.ops[node].removeprefix("aten::"), argument_names(graph, node)
    settings = given(graph, node)
    before, after = graph.input_shape(node, 0) or (), graph.shape(node) or ()
    if "groups" in settings:
        return replace(_convolution(settings, before, after), more=_padded_first(graph, node))
    if "kernel_size" in settings:
        return Layer(
            op,
            windows=[settings["kernel_size"]],
            strides=settings.get("stride") or settings["kernel_size"],
            padding=settings.get("padding"),
            dilations=settings.get("dilation"),
            more=_padded_first(graph, node),
        )
    if op == "linear":
        return Layer(op, _last(before), _last(after))
    if op == "embedding":
        return Layer(op, gives=_last(after))
    if op in ("layer_norm", "rms_norm"):
        rank = len(graph.inputs[graph.inputs[node][1]]) if len(graph.inputs[node]) > 1 else 0
        return Layer(op, more=["×".join(map(str, after[-rank:]))] if rank else [])
    if op.endswith("_norm") and names and len(after) > 1:
        return Layer(op, gives=after[1], groups=settings.get("num_groups"))
    if "num_layers" in settings:
        directions, width = 1 + bool(settings.get("bidirectional")), _last(after)
        return Layer(op, _last(before), width and width // directions, more=recurrent_words(settings))
    return Layer(op, more=[f"p {settings['p']}"]) if "p" in settings else None


def recurrent_words(settings: Mapping[str, Any]) -> list[str]:
    """What a recurrent layer's card says besides its sizes."""
    layers = settings.get("num_layers")
    words = [] if layers == 1 else [f"{layers} layers"]
    return [*words, "bidirectional"] if settings.get("bidirectional") else words


def given(graph: Graph, node: int) -> dict[str, Any]:
    """The arguments that are constants, by name."""
    named = zip(argument_names(graph, node), graph.inputs[node], strict=False)
    return {name: found[0] for name, at in named if (found := literal(graph, at))}


def _padded_first(graph: Graph, node: int) -> list[str]:
    """A module with a `padding_mode` pads in an op of its own, and then convolves without padding."""
    pad = graph.inputs[node][0]
    if graph.ops[pad] != "aten::pad" or graph.scope[pad] != graph.scope[node]:
        return []
    settings = given(graph, pad)
    sides, amount = settings.get("pad"), ""
    if isinstance(sides, list) and sides:
        is_even = len(sides) == 2 * len((graph.shape(pad) or ())[2:]) and sides == sides[:1] * len(sides)
        amount = str(sides[0] if is_even else tuple(sides))
    return [" ".join(filter(None, ["after", str(settings.get("mode", "")), "padding", amount]))]


def _last(shape: Shape) -> int | None:
    return shape[-1] if shape else None


def _convolution(settings: dict[str, Any], before: Shape, after: Shape) -> Layer:
    strides, is_transposed = settings.get("stride"), bool(settings.get("transposed"))
    rank = len(strides) if isinstance(strides, list) else max(len(after) - 2, 1)
    name = f"conv{'_transpose' * is_transposed}{rank}d"
    takes, gives = (shape[-rank - 1] if len(shape) > rank else None for shape in (before, after))
    small, large = (before, after) if is_transposed else (after, before)
    padding = [0] * rank if settings.get("padding") == "valid" else settings.get("padding")
    axes = [large[-rank:], small[-rank:], strides, padding, settings.get("dilation")]
    axes.append(settings.get("output_padding") if is_transposed else [None] * rank)
    is_whole = all(isinstance(axis, list | tuple) and len(axis) == rank for axis in axes)
    # A stride hides the last steps of the window, so more than one size may fit on each axis.
    windows = [[_window_sizes(*numbers) for numbers in zip(*axes, strict=True)]] if is_whole else []
    return Layer(
        name,
        takes,
        gives,
        windows=windows,
        strides=strides,
        padding=settings.get("padding"),
        dilations=settings.get("dilation"),
        groups=settings["groups"],
    )


def _window_sizes(large: Any, small: Any, stride: Any, padding: Any, dilation: Any, extra: Any) -> range:
    """Those that take `large` to `small`. `extra` is what a transposed convolution adds; None for any other."""
    is_known = all(type(number) is int for number in (large, small, stride, padding, dilation))
    if not is_known or dilation < 1 or stride > _LONGEST_STRIDE:
        return range(0)
    widest = large + 2 * padding - (small - 1) * stride
    spans = [widest - extra] if type(extra) is int else range(widest - stride + 1, widest + 1)
    sizes = [(span - 1) // dilation + 1 for span in spans if span > 0 and (span - 1) % dilation == 0]
    return range(sizes[0], sizes[-1] + 1) if sizes else range(0)
