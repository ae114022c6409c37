"""A graph as a file holds it, and the small record that remembers where."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto import graph_pb2, meta_graph_pb2

from tb_scopes_plugin.cache import Cache, once
from tb_scopes_plugin.limits import Unreadable
from tb_scopes_plugin.sources import records, wire

CHANGED = "changed while it was being read; reload"


@dataclass(frozen=True)
class Stored:
    """Every source is brought to this form."""

    kind: str
    graph_def: bytes
    meta: Any = None  # a MetaGraphDef without its graph
    optimized: bytes = b""  # a trace's later GraphDef, which may hold shapes that the first lacks
    title: str = ""
    notes: tuple[str, ...] = ()


def from_meta_graph(data: bytes, kind: str = "meta_graph_def") -> Stored:
    shallow = wire.MetaGraph.FromString(data)
    graph_def = shallow.graph_def
    shallow.ClearField("graph_def")
    meta = meta_graph_pb2.MetaGraphDef.FromString(shallow.SerializeToString())
    return Stored(kind, graph_def, meta, title=", ".join(meta.meta_info_def.tags))


# Scanning has just parsed what is usually asked for next, and text formats are slow to parse again.
_recent: Cache[Stored] = Cache(128 * 2**20, lambda stored: len(stored.graph_def) + len(stored.optimized) + 2**16)


@dataclass(eq=False)
class Copy:
    """One place where a graph is stored. It holds no graph data, so a directory may have any number."""

    file: str
    kind: str
    title: str
    step: int | None
    wall_time: float | None
    order: float  # the wall time, or else the file's modification time
    node_count: int
    has_collections: bool
    fingerprint: tuple[int, int, int]  # equal for equal graphs, whatever order their attributes were written in
    crc: int
    reread: Callable[[], Stored] = field(repr=False)
    companion: Copy | None = None  # the MetaGraph that FileWriter wrote right after this GraphDef
    capture: Callable[[], bytes] | None = None
    key: object = field(default_factory=object)

    def read(self) -> Stored:
        try:
            stored = _recent.get(self.key, self.reread)
        except (DecodeError, IndexError) as error:
            raise Unreadable(CHANGED) from error
        if records.checksum(stored.graph_def) != self.crc:
            raise Unreadable(CHANGED)
        return stored

    @once
    def digest(self) -> bytes:
        """Exact identity. It takes a full parse, so it is only asked for when fingerprints match."""
        try:
            graph = graph_pb2.GraphDef.FromString(self.read().graph_def)
        except (Unreadable, DecodeError):
            return self.crc.to_bytes(4, "little")
        return hashlib.sha256(graph.SerializeToString(deterministic=True)).digest()

    def same_graph(self, other: Copy) -> bool:
        return self.fingerprint == other.fingerprint and (self.crc == other.crc or self.digest == other.digest)


def remember(
    stored: Stored,
    file: str,
    reread: Callable[[], Stored],
    *,
    step: int | None = None,
    wall_time: float | None = None,
    modified: float = 0.0,
) -> Copy:
    """Raises DecodeError when the bytes are no GraphDef."""
    data = stored.graph_def
    node_count = len(wire.Graph.FromString(data).node)
    copy = Copy(
        file=file,
        kind=stored.kind,
        title=stored.title,
        step=step,
        wall_time=wall_time,
        order=modified if wall_time is None else wall_time,
        node_count=node_count,
        has_collections=stored.meta is not None and bool(stored.meta.collection_def),
        # The low half of Adler-32 is the sum of the bytes.
        fingerprint=(len(data), node_count, zlib.adler32(data) & 0xFFFF),
        crc=records.checksum(data),
        reread=reread,
    )
    _recent.put(copy.key, stored)
    return copy
