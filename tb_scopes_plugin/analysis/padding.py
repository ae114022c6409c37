"""The padding of a convolution or pool, in numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import Graph

_AXES = {1: ("length",), 2: ("height", "width"), 3: ("depth", "height", "width")}
_WORDS = {
    "length": ("step", "before", "after"),
    "depth": ("plane", "in front", "behind"),
    "height": ("row", "above", "below"),
    "width": ("column", "left", "right"),
}


@dataclass(frozen=True)
class Padding:
    axis: str
    size: int
    window: int  # with dilation
    stride: int
    output: int
    before: int
    after: int
    dropped: int
    text: str
    other: str  # what the other mode would do


def paddings(graph: Graph, node: int) -> list[Padding]:
    """One for each spatial axis whose size the log holds."""
    attrs, inputs = graph.attrs(node), graph.inputs[node]
    mode = str(attrs.get("padding")).upper()
    shape = graph.shape(inputs[0], graph.ports(node)[0]) if inputs else None
    if mode not in ("SAME", "VALID", "EXPLICIT") or shape is None or len(shape) - 2 not in _AXES:
        return []
    rank = len(shape) - 2
    first = 2 if str(attrs.get("data_format")).startswith(("NC", "channels_first")) else 1
    op = graph.ops[node]
    windows: Any
    if op in ops.CONVOLUTIONS and len(inputs) > 1:
        windows = (graph.shape(inputs[1], graph.ports(node)[1]) or ())[:rank]
    elif op in ops.POOLS or (graph.framework == "keras" and "Transpose" not in op):
        windows = attrs.get("ksize") or attrs.get("kernel_size") or attrs.get("pool_size")
    else:
        return []

    def spatial(given: Any) -> list[Any]:
        listed = list(given) if isinstance(given, list | tuple) else [given] * rank
        return listed[first : first + rank] if len(listed) == rank + 2 else listed

    strides = spatial(attrs.get("strides") or windows)
    dilations = spatial(attrs.get("dilations") or attrs.get("dilation_rate") or 1)
    explicit = attrs.get("explicit_paddings")
    found = []
    for at, numbers in enumerate(zip(spatial(shape), spatial(windows), strides, dilations, strict=False)):
        if at < rank and all(isinstance(number, int) and number > 0 for number in numbers):
            size, window, stride, dilation = numbers
            given = explicit[2 * (first + at) :][:2] if isinstance(explicit, list) else []
            if mode != "EXPLICIT" or (len(given) == 2 and all(isinstance(number, int) for number in given)):
                found.append(_padding(_AXES[rank][at], size, (window - 1) * dilation + 1, stride, mode, given))
    return found


def _padding(axis: str, size: int, window: int, stride: int, mode: str, explicit: list[int]) -> Padding:
    unit, start, end = _WORDS[axis]

    def under(mode: str) -> tuple[int, int, int, int, str]:
        total = max((-(-size // stride) - 1) * stride + window - size, 0)
        before, after = {"SAME": (total // 2, total - total // 2), "VALID": (0, 0)}.get(mode) or explicit
        output = max((size + before + after - window) // stride + 1, 0)
        dropped = max(size + before - ((output - 1) * stride + window), 0) if output else size
        effects = [f"pads {before} {start} and {after} {end}"] if before or after else []
        effects += [f"drops {dropped} {unit}{'s' * (dropped > 1)}"] if dropped else []
        return (
            output,
            before,
            after,
            dropped,
            f"{' and '.join(effects) or 'fits exactly'} under {mode}, giving {output}",
        )

    *numbers, text = under(mode)
    output, before, after, dropped = numbers
    other = under("VALID" if mode == "SAME" else "SAME")[-1]
    text = f"{axis.capitalize()} {size}, window {window}, stride {stride} {text}."
    return Padding(axis, size, window, stride, output, before, after, dropped, text, f"It {other}.")
