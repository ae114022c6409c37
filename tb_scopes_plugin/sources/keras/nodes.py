"""Writes inputs, weights and layer calls into a GraphDef, within a budget."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from tensorboard.compat.proto import graph_pb2, types_pb2

from tb_scopes_plugin.sources.keras.layer import MAX_RANK, Layer, Shape, as_dict, clean_name
from tb_scopes_plugin.sources.keras.weights import Weight

# Nested models that each call the next twice expand exponentially, so a few kilobytes can ask for any amount of work.
MAX_STEPS = 200_000
MAX_BYTES = 64 << 20
_MAX_OUTPUTS = 4096
_MAX_ATTRS = 64

_DTYPES = {
    **{name[3:].lower(): number for name, number in types_pb2.DataType.items()},
    "float16": types_pb2.DT_HALF,
    "float32": types_pb2.DT_FLOAT,
    "float64": types_pb2.DT_DOUBLE,
}


@dataclass
class Tensor:
    """One output of a node. Its shape may be learnt later, from a layer that reads it."""

    name: str
    shape: Shape


class Nodes:
    def __init__(self) -> None:
        self._graph_def = graph_pb2.GraphDef()
        self._outputs: dict[str, list[Tensor]] = {}
        self._suffixes: Counter[str] = Counter()
        self._steps = self._bytes = 0

    def spend(self, steps: int, size: int = 0) -> None:
        self._steps += steps
        self._bytes += size
        if self._steps > MAX_STEPS or self._bytes > MAX_BYTES:
            raise ValueError(
                f"it expands to more than {MAX_STEPS:,} calls, weights and connections, or {MAX_BYTES >> 20} MB"
            )

    def add_input(self, name: str, dtype: str, shape: Shape) -> str:
        node = self._add(name, "Placeholder", [], [shape])
        node.attr["dtype"].type = _DTYPES.get(dtype, types_pb2.DT_FLOAT)
        return str(node.name)

    def add_weight(self, scope: str, weight: Weight, trainable: bool) -> str:
        node = self._add(f"{scope}/{weight.name}", "KerasWeight", [], [weight.shape])
        node.attr["dtype"].type = _DTYPES.get(weight.dtype or "", types_pb2.DT_FLOAT)
        node.attr["trainable"].b = trainable and weight.trainable
        if weight.shape is not None:
            _set_shape(node.attr["shape"].shape, weight.shape)
        return str(node.name)

    def add_call(
        self, scope: str, layer: Layer, inputs: Sequence[str], shapes: Sequence[Shape], *, weights_known: bool
    ) -> str:
        node = self._add(f"{scope}/{layer.class_name}", layer.class_name, inputs, shapes)
        for key, value in islice(layer.config.items(), _MAX_ATTRS):
            if key.isidentifier() and len(key) < 64 and not key.startswith("_") and key not in ("name", "dtype"):
                _set_attr(node, key, value)
        if not weights_known:
            node.attr["_weights_unknown"].b = True
        self.spend(0, node.ByteSize())
        return str(node.name)

    def output(self, node: str, index: int) -> Tensor:
        if index >= _MAX_OUTPUTS:
            raise ValueError(f"{node} is asked for output {index}; the limit is {_MAX_OUTPUTS}")
        outputs = self._outputs[node]
        while len(outputs) <= index:
            self.spend(1, len(node))
            outputs.append(Tensor(f"{node}:{len(outputs)}" if outputs else node, None))
        return outputs[index]

    def finish(self) -> Any:
        for node in self._graph_def.node:
            shapes = [tensor.shape for tensor in self._outputs[node.name]]
            if node.op == "Placeholder" and shapes:
                _set_shape(node.attr["shape"].shape, shapes[0])
            if any(shape is not None for shape in shapes):
                for shape in shapes:
                    _set_shape(node.attr["_output_shapes"].list.shape.add(), shape)
        return self._graph_def

    def _add(self, wanted: str, op: str, inputs: Sequence[str], shapes: Sequence[Shape]) -> Any:
        self.spend(len(inputs), len(wanted) + sum(map(len, inputs)))
        name = wanted
        while name in self._outputs:
            self._suffixes[wanted] += 1
            name = f"{wanted}_{self._suffixes[wanted]}"
        self._outputs[name] = []
        for index, shape in enumerate(shapes or [None]):
            self.output(name, index).shape = shape
        return self._graph_def.node.add(name=name, op=op, input=inputs)


def _set_shape(proto: Any, shape: Shape) -> None:
    proto.unknown_rank = shape is None  # assigning also marks a scalar's empty shape as present
    for dim in shape or ():
        proto.dim.add(size=-1 if dim is None else dim)


def _set_attr(node: Any, key: str, value: object) -> None:
    """Sets plain values only: initializers, regularizers and the like would bury them."""
    if key in ("layer", "cell") and isinstance(name := as_dict(value).get("class_name"), str):
        value = clean_name(name)
    if isinstance(value, bool):
        node.attr[key].b = value
    elif isinstance(value, int) and abs(value) < 2**63:
        node.attr[key].i = value
    elif isinstance(value, float):
        node.attr[key].f = value
    elif isinstance(value, str) and len(value) <= 256:
        node.attr[key].s = value.encode(errors="replace")
    elif isinstance(value, list) and 0 < len(value) <= MAX_RANK:
        # Padding and cropping are a pair for each axis.
        flat = [item for part in value for item in (part if isinstance(part, list) and len(part) == 2 else [part])]
        if all(type(item) is int and abs(item) < 2**63 for item in flat):
            node.attr[key].list.i.extend(flat)
