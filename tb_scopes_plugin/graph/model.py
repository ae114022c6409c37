"""The graph model: nodes are numbers, in graph order, and their properties are parallel lists."""

from __future__ import annotations

import contextlib
import heapq
import re
import zlib
from collections.abc import Collection as Among
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from tensorboard.compat.proto import node_def_pb2

from tb_scopes_plugin.cache import once
from tb_scopes_plugin.graph import ops, values
from tb_scopes_plugin.graph.values import Shape
from tb_scopes_plugin.sources import wire

Nodes = NDArray[np.int64]
CONTROL = -1  # the port of a control edge
_SUFFIX = re.compile(r"_\d+(?=/|$)")


def scope_of(name: str) -> str:
    return name.rpartition("/")[0]


def without_suffixes(name: str) -> str:
    """The name as it was asked for, before TensorFlow numbered its parts to keep them unique."""
    return _SUFFIX.sub("", name)


def inside(name: str, scope: str) -> bool:
    return not scope or name == scope or name.startswith(scope + "/")


@dataclass(frozen=True)
class Body:
    """One inlined function."""

    call: int
    function: str
    part: str  # "f", "body", "cond", "then_branch", "else_branch" or "branches:N"


@dataclass(frozen=True)
class Declared:
    """A variable as its framework states it."""

    name: str | None  # None where the log holds no usable name
    dtype: str | None
    shape: Shape | None
    trainable: bool | None = None
    slot_of: int | None = None
    aliases: tuple[int, ...] = ()  # other nodes that stand for the same variable


@dataclass(frozen=True)
class Collection:
    kind: str  # "nodes", "variables" or "other"
    names: tuple[str, ...]  # of nodes, without the output number; for "other", a description of each item
    nodes: tuple[int | None, ...]  # None where the name is not in this graph
    item_names: tuple[str, ...] = ()  # each item's `.name` in Python, such as `kernel:0`


@dataclass(eq=False)
class Graph:
    names: list[str]
    ops: list[str]
    stored: list[Any]  # each node's NodeDef, or its bytes until someone asks; None for an added node
    # One entry per edge, sorted by destination; a node's data inputs are in their order.
    src: Nodes
    dst: Nodes
    port: Nodes
    index: dict[str, int]
    bodies: dict[int, Body] = field(default_factory=dict)  # by node, for those inside a function
    handles: dict[int, tuple[str | None, Shape | None]] = field(default_factory=dict)  # what a resource points to
    framework: str = "tensorflow"
    declared: dict[int, Declared] = field(default_factory=dict)
    collections: dict[str, Collection] = field(default_factory=dict)
    initializers: dict[int, int] = field(default_factory=dict)  # by variable, where a collection names it
    signatures: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    function_nodes: frozenset[str] = frozenset()  # names in the library, inlined or not
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.names)

    @once
    def inputs(self) -> list[list[int]]:
        data = self.port != CONTROL
        return _adjacency(self.dst[data], self.src[data], len(self))

    @once
    def consumers(self) -> list[list[int]]:
        data = self.port != CONTROL
        order = np.argsort(self.src[data], kind="stable")
        return _adjacency(self.src[data][order], self.dst[data][order], len(self))

    @once
    def control_inputs(self) -> dict[int, list[int]]:
        return _sparse_adjacency(self.dst[self.port == CONTROL], self.src[self.port == CONTROL])

    @once
    def control_consumers(self) -> dict[int, list[int]]:
        return _sparse_adjacency(self.src[self.port == CONTROL], self.dst[self.port == CONTROL])

    @once
    def calls(self) -> frozenset[int]:
        """The nodes whose functions were inlined. They keep their inputs; their results come from the bodies."""
        return frozenset(body.call for body in self.bodies.values())

    @once
    def by_op(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {op: [] for op in set(self.ops)}
        for node, op in enumerate(self.ops):
            found[op].append(node)
        return found

    @once
    def rank(self) -> Nodes:
        """Each node's place in a topological order that keeps the stored order where it can."""
        forward = ~self.mask(self.of_type(ops.NEXT_ITERATIONS))[self.src]
        forward &= ~(self.mask(self.of_type({ops.LOOP_VARIABLE}))[self.dst] & (self.src >= self.dst))
        src, dst = self.src[forward], self.dst[forward]
        return np.arange(len(self)) if (src < dst).all() else _topological_rank(src, dst, len(self))

    def of_type(self, types: Among[str]) -> list[int]:
        return sorted([node for op, nodes in self.by_op.items() if op in types for node in nodes])

    def mask(self, nodes: Among[int] | Nodes) -> NDArray[np.bool_]:
        """For each node, whether it is one of these."""
        found = np.zeros(len(self), dtype=bool)
        found[nodes if isinstance(nodes, np.ndarray) else list(nodes)] = True
        return found

    def ports(self, node: int) -> list[int]:
        """Which output of each data input the node takes."""
        start, end = self.dst.searchsorted((node, node + 1))
        return [port for port in self.port[start:end].tolist() if port != CONTROL]

    def origin(self, node: int) -> int:
        """The node whose value reaches this one through pass-throughs."""
        for _ in range(64):
            if self.ops[node] not in ops.PASS_THROUGH or not self.inputs[node]:
                break
            node = self.inputs[node][0]
        return node

    def definition(self, node: int) -> Any:
        """The NodeDef. For use inside `graph/` only."""
        stored = self.stored[node]
        if not isinstance(stored, bytes):
            return node_def_pb2.NodeDef() if stored is None else stored
        try:
            return node_def_pb2.NodeDef.FromString(stored)
        except DecodeError:
            return node_def_pb2.NodeDef()

    def stored_name(self, node: int) -> str:
        """The name without the calling node's."""
        return str(self.definition(node).name) if node in self.bodies else self.names[node]

    def device(self, node: int) -> str:
        return str(self.definition(node).device)

    def devices(self) -> dict[int, str]:
        """Of the nodes that have one."""
        with contextlib.suppress(DecodeError):
            if not any(wire.Devices.FromString(b"".join(s for s in self.stored if isinstance(s, bytes))).device):
                return {node: device for node in self.bodies if (device := self.device(node))}
        return {node: device for node in range(len(self)) if (device := self.device(node))}

    def attr(self, node: int, key: str) -> Any:
        attrs = self.definition(node).attr
        return values.to_python(attrs[key]) if key in attrs else None

    def is_resource(self, argument: int) -> bool:
        return "resource" in (self.attr(argument, "dtype"), self.attr(argument, "T"))

    def attrs(self, node: int) -> dict[str, Any]:
        attrs = self.definition(node).attr
        return {key: values.to_python(attrs[key]) for key in sorted(attrs)}

    def with_attr(self, key: str) -> list[int]:
        encoded = key.encode()
        likely = [
            node
            for node, stored in enumerate(self.stored)
            if stored is not None and (encoded in stored if isinstance(stored, bytes) else key in stored.attr)
        ]
        return [node for node in likely if key in self.definition(node).attr]

    def constant(self, node: int, most: int = 64) -> list[Any] | None:
        attrs = self.definition(node).attr
        if self.ops[node] != "Const" or "value" not in attrs:
            return None
        return values.tensor_values(attrs["value"].tensor, most)

    def constant_digest(self, node: int) -> int:
        attrs = self.definition(node).attr
        return zlib.crc32(attrs["value"].SerializeToString(deterministic=True)) if "value" in attrs else 0

    def shapes(self, node: int) -> list[Shape | None]:
        """Of each output, as far as the log holds them."""
        if node in self.declared:
            return [self.declared[node].shape]
        if self.ops[node] in (ops.LOOP_VARIABLE, ops.BRANCH_RESULT) and self.inputs[node]:
            node = self.inputs[node][-1]
        attrs = self.definition(node).attr
        if "_output_shapes" in attrs:
            return [values.shape_of(shape) for shape in attrs["_output_shapes"].list.shape]
        if self.ops[node] == "Const" and "value" in attrs:
            return [values.shape_of(attrs["value"].tensor.tensor_shape)]
        if self.ops[node] in ops.ARGUMENTS and "shape" in attrs:
            # Before TensorFlow 1.2 an empty shape also stood for an unknown one.
            return [values.shape_of(attrs["shape"].shape) or None]
        return []

    def shape(self, node: int, port: int = 0) -> Shape | None:
        shapes = self.shapes(node)
        if not shapes and self.origin(node) in self.declared:
            return self.declared[self.origin(node)].shape
        return shapes[port] if 0 <= port < len(shapes) else None


def _adjacency(keys: Nodes, targets: Nodes, count: int) -> list[list[int]]:
    """`keys` is sorted."""
    starts, flat = keys.searchsorted(np.arange(count + 1)).tolist(), targets.tolist()
    return [flat[start:end] for start, end in zip(starts, starts[1:], strict=False)]  # noqa: RUF007


def _sparse_adjacency(keys: Nodes, targets: Nodes) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for key, target in zip(keys.tolist(), targets.tolist(), strict=True):
        found.setdefault(key, []).append(target)
    return found


def _topological_rank(src: Nodes, dst: Nodes, count: int) -> Nodes:
    """Nodes on or after a cycle get ranks of `count` and more."""
    order = np.argsort(src, kind="stable")
    after = _adjacency(src[order], dst[order], count)
    waiting = np.bincount(dst, minlength=count).tolist()
    rank = list(range(count, 2 * count))
    ready = [node for node in range(count) if not waiting[node]]
    placed = 0
    while ready:
        node = heapq.heappop(ready)
        rank[node], placed = placed, placed + 1
        for later in after[node]:
            waiting[later] -= 1
            if not waiting[later]:
                heapq.heappush(ready, later)
    return np.array(rank, dtype=np.int64)
