"""Writes scopes, inputs, weights and layer calls into a graph, within a budget."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tb_scopes_plugin import limits
from tb_scopes_plugin.frameworks.keras.dialect import DIALECT, INPUT, WEIGHT
from tb_scopes_plugin.frameworks.keras.inference import Value
from tb_scopes_plugin.frameworks.keras.layer import Dims, Layer, Shape, settings_of
from tb_scopes_plugin.frameworks.sizes import merged
from tb_scopes_plugin.graph.builder import Builder
from tb_scopes_plugin.graph.declared import Declared
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.graph.names import join
from tb_scopes_plugin.graph.shapes import Output

# Nested models that each call the next twice expand exponentially, so a few kilobytes can ask for any amount of work.
MAX_STEPS = 200_000
MAX_BYTES = 64 << 20
_MAX_OUTPUTS = 4096
_DTYPE = re.compile(r"[a-z0-9_]{1,32}")


@dataclass
class Tensor:
    """One output of a node. Its shape may be learnt later, from a layer that reads it."""

    node: int
    port: int
    shape: Shape = None
    logged: Shape = None  # as much of the shape as the JSON states
    width: int | None = None  # of the last axis, where the rank is unknown
    dtype: str | None = None

    def log(self, shape: Shape, dtype: str | None = None) -> None:
        """Takes what the JSON states of this very tensor."""
        self.shape, self.logged = merged(shape, self.shape), merged(shape, self.logged)
        self.dtype = _as_dtype(dtype) or self.dtype

    def complete(self, built_for: Dims) -> None:
        """Fills gaps from the shape that a reader was built for, which may have been that of another call."""
        if self.shape and self.shape[1:] == built_for[1:]:
            self.logged = self.shape
        self.shape = merged(self.shape, built_for)


class Nodes:
    def __init__(self) -> None:
        self.builder = Builder(DIALECT)
        self.unlisted: set[int] = set()
        self._outputs: dict[int, list[Tensor]] = {}
        self._late_attrs: dict[int, dict[str, Any]] = {}  # of inputs and weights, which later layers tell more of
        self._steps = self._bytes = 0

    def spend(self, steps: int, size: int = 0) -> None:
        self._steps += steps
        self._bytes += size
        if self._steps > MAX_STEPS or self._bytes > MAX_BYTES:
            raise ValueError(
                f"it expands to more than {MAX_STEPS:,} calls, weights and connections, or {MAX_BYTES >> 20} MB"
            )

    def add_scope(self, parent: int, name: str, cls: str, call: int = 1) -> int:
        return self._scope(*self._place(parent, name), cls, call)

    def add_input(self, scope: int, name: str, dtype: str | None, shape: Shape) -> Tensor:
        tensor = self._add_source(*self._place(scope, name), INPUT)
        tensor.log(shape, dtype)
        return tensor

    def add_weight(self, scope: int, name: str, declared: Declared) -> Tensor:
        tensor = self._add_source(scope, name, WEIGHT)
        declared.name, declared.dtype = self.builder.names[tensor.node], _as_dtype(declared.dtype)
        self.builder.declared[tensor.node] = declared
        return tensor

    def add_call(self, scope: int, layer: Layer, inputs: Sequence[Tensor], outputs: Sequence[Value]) -> int:
        attrs = settings_of(layer)
        self.spend(0, sum(len(key) + (len(item) if isinstance(item, str | list) else 1) for key, item in attrs.items()))
        node = self._add(scope, layer.class_name, layer.class_name, inputs, attrs)
        for index, value in enumerate(outputs):
            tensor = self.output(node, index)
            tensor.shape, tensor.width = value.shape, value.width
        return node

    def output(self, node: int, index: int) -> Tensor:
        if index >= _MAX_OUTPUTS:
            raise ValueError(f"{self.builder.names[node]} is asked for output {index}; the limit is {_MAX_OUTPUTS}")
        outputs = self._outputs[node]
        while len(outputs) <= index:
            self.spend(1)
            outputs.append(Tensor(node, len(outputs)))
        return outputs[index]

    def finish(self) -> Graph:
        for node, attrs in self._late_attrs.items():
            tensor, declared = self._outputs[node][0], self.builder.declared.get(node)
            if declared:
                tensor.shape, tensor.dtype = declared.shape, declared.dtype
            known = {"dtype": tensor.dtype, "shape": tensor.shape, "trainable": declared and declared.trainable}
            attrs.update((key, value) for key, value in known.items() if value is not None)
        for outputs in self._outputs.values():
            for tensor in outputs:
                output = Output(tensor.shape, tensor.dtype, inferred=tensor.shape != tensor.logged)
                self.builder.set_output((tensor.node, tensor.port), output)
        graph = self.builder.finish()
        graph.unlisted = self.unlisted
        return graph

    def _scope(self, parent: int, label: str, cls: str | None = None, call: int = 1) -> int:
        scope = self.builder.scopes.add(parent, label, cls, call)
        self.spend(0, len(self.builder.scopes.path[scope]))
        return scope

    def _place(self, scope: int, name: str) -> tuple[int, str]:
        """The scope and the label for a name whose slashes make scopes, as older models' do (`conv1/bn`)."""
        scopes = self.builder.scopes
        room = limits.SCOPE_DEPTH - scopes.path[scope].count("/") - 2
        *groups, label = name.split("/", max(room, 0))
        for group in groups:
            known = scopes.by_path.get(join(scopes.path[scope], group))
            scope = self._scope(scope, group) if known is None else known
        return scope, label

    def _add_source(self, scope: int, label: str, op: str) -> Tensor:
        attrs: dict[str, Any] = {"shape": None}
        node = self._add(scope, label, op, [], attrs)
        self._late_attrs[node] = attrs
        return self.output(node, 0)

    def _add(self, scope: int, label: str, op: str, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> int:
        self.spend(len(inputs), len(self.builder.scopes.path[scope]) + len(label))
        node = self.builder.add_op(scope, label, op, [(tensor.node, tensor.port) for tensor in inputs], attrs=attrs)
        self._outputs[node] = []
        self.output(node, 0)
        return node


def _as_dtype(name: str | None) -> str | None:
    return name if name and _DTYPE.fullmatch(name) else None
