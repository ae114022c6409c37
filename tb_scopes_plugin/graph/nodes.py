"""A GraphDef's top-level nodes, and the graph they make when there is no function to inline."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import CONTROL, Graph
from tb_scopes_plugin.sources import wire

_END = ""  # follows each node's inputs in `Listing.inputs`
_ENCODED_END = b"\x1a\x00"


@dataclass(frozen=True)
class Listing:
    names: list[str]
    ops: list[str]
    inputs: list[str]
    stored: list[Any]
    damaged: int = 0

    def inputs_by_node(self) -> list[list[str]]:
        grouped: list[list[str]] = [[]]
        for name in self.inputs:
            if name == _END:
                grouped.append([])
            else:
                grouped[-1].append(name)
        return grouped[:-1]


def list_nodes(stored: list[bytes]) -> Listing:
    """Parses all nodes as one message, which makes no Python object per node and leaves attributes alone."""
    try:
        flat = wire.Nodes.FromString(_ENCODED_END.join([*stored, b""]))
        listing = Listing(flat.name[:], flat.op[:], flat.input[:], stored)
        if len(listing.names) == len(listing.ops) == listing.inputs.count(_END) == len(stored):
            return listing
    except DecodeError:
        pass
    return _list_one_by_one(stored)


def _list_one_by_one(stored: list[bytes]) -> Listing:
    names, types, inputs, damaged = [], [], [], 0
    for data in stored:
        try:
            node = wire.Nodes.FromString(data)
        except DecodeError:
            node = wire.Nodes()
        damaged += not (node.name and node.op)
        names.append(node.name[-1] if node.name else "(unnamed)")
        types.append(node.op[-1] if node.op else "(unknown)")
        inputs += [*filter(None, node.input), _END]
    return Listing(names, types, inputs, stored, damaged)


def split_input(text: str) -> tuple[str, int]:
    """`^name`, `name:2` or `name`, as the name and the port."""
    if text.startswith("^"):
        return text[1:], CONTROL
    name, colon, port = text.rpartition(":")
    return (name, int(port)) if colon and port.isascii() and port.isdigit() and len(port) < 10 else (text, 0)


def unique(name: str, taken: dict[str, int], counts: dict[str, int]) -> str:
    """`name`, or else the next free `name@N`."""
    free = name
    while free in taken:
        counts[name] = counts.get(name, 1) + 1
        free = f"{name}@{counts[name]}"
    return free


def some(names: list[str], most: int = 3) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def describe_duplicates(names: list[str]) -> str:
    return f"several nodes have the same name ({some(names)}); later ones are shown with @2, @3 and so on"


def connect(listing: Listing) -> Graph:
    names, types, stored = list(listing.names), list(listing.ops), list(listing.stored)
    index = dict(zip(names, range(len(names)), strict=True))
    problems = [] if len(index) == len(names) else [describe_duplicates(_rename_duplicates(names, index))]

    src = list(map({**index, _END: -1}.get, listing.inputs))
    port = np.zeros(len(src), dtype=np.int64)
    for at in [at for at, found in enumerate(src) if found is None]:
        name, port[at] = split_input(listing.inputs[at])
        if name not in index:
            index[name] = len(names)
            names.append(name)
            types.append(ops.MISSING)
            stored.append(None)
        src[at] = index[name]
    sources = np.array(src, dtype=np.int64)
    is_edge = sources >= 0
    dst = (~is_edge).astype(np.int64).cumsum()[is_edge]
    return Graph(names, types, stored, sources[is_edge], dst, port[is_edge], index, problems=problems)


def _rename_duplicates(names: list[str], index: dict[str, int]) -> list[str]:
    seen: set[str] = set()
    counts: dict[str, int] = {}
    for node, name in enumerate(names):
        if name in seen:
            names[node] = unique(name, index, counts)
        seen.add(name)
        index[names[node]] = node
    return list(counts)
