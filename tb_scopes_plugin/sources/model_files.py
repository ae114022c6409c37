"""GraphDef, MetaGraph and SavedModel files, binary or text. The content decides which, never the name."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator

from google.protobuf.message import DecodeError
from tensorboard.compat.proto import graph_pb2

from tb_scopes_plugin import limits
from tb_scopes_plugin.limits import Unreadable
from tb_scopes_plugin.sources import files, text, wire
from tb_scopes_plugin.sources.stored import Copy, Stored, from_meta_graph, remember

_SUFFIXES = (".meta", ".pb", ".pbtxt", ".meta.txt", ".metatxt", ".pb.txt")
_PROFILES = (".xplane.pb", ".memory_profile.pb", ".hlo_proto.pb", ".op_stats.pb")
_PROMISES_A_GRAPH = re.compile(r"^saved_model\.pb(txt)?$|^graph\.pb(txt)?$|ckpt.*\.meta$|-\d+\.meta$")
_MAY_PROMISE_A_GRAPH = re.compile(r"graph|model|frozen|\.meta$")
_COMMON_OP = re.compile(rb"\x0bPlaceholder|\x05Const|\x0aVariableV2|\x0bVarHandleOp|\x08Identity")
_TEXT_OP = re.compile(r"\bop\s*:\s*[\"']")
_OP_TYPE = re.compile(r"[A-Za-z_][\w:<>.\- ]*\Z")
_HEAD = 2**16
NO_GRAPH = "is not an event file, GraphDef, MetaGraph or SavedModel"


def is_model_file(name: str) -> bool:
    return name.endswith(_SUFFIXES) and not name.endswith(_PROFILES)


class ModelFile:
    """A file that is read whole, and again whenever it changes."""

    def __init__(self, path: files.Source, name: str, asked_for: bool = False) -> None:
        self.path, self.name = path, name
        self._asked_for = asked_for
        self.stamp = files.Stamp(-1)
        self.copies: list[Copy] = []
        self.problems: list[str] = []
        self.failure: str | None = None

    def read(self) -> None:
        try:
            stamp = files.stamp(self.path)
            if stamp != self.stamp:
                data = _read_whole(self.path, stamp.size)
                self.stamp, self.failure = stamp, None
                self._take(data)
        except Unreadable as error:
            self.copies, self.stamp, self.failure = [], files.Stamp(-1), str(error)

    def _take(self, data: bytes) -> None:
        try:
            graphs, damage = parse(data, self.name)
        except Unreadable as error:
            graphs, damage = [], str(error)
        if not graphs and not damage and self._asked_for:
            damage = NO_GRAPH
        self.problems = [damage] if damage else []
        self.copies = [
            remember(stored, self.name, functools.partial(self._reread, position), modified=self.stamp.modified)
            for position, stored in enumerate(graphs)
        ]

    def _reread(self, position: int) -> Stored:
        return parse(_read_whole(self.path, files.stamp(self.path).size), self.name)[0][position]


def _read_whole(path: files.Source, size: int) -> bytes:
    """Of a large file that is plainly no graph, only the head."""
    if size > limits.TEXT_BYTES:
        head = files.read(path, 0, _HEAD)
        if text.is_text(head):
            if text.message_type(text.decode(head)) is None:
                return head
            raise limits.too_large("the text file", size, limits.TEXT_BYTES)
        if size > limits.GRAPH_BYTES:
            raise limits.too_large("the file", size, limits.GRAPH_BYTES)
    return files.read(path, 0, size)


def parse(data: bytes, name: str) -> tuple[list[Stored], str | None]:
    """The graphs in a file, and the damage that was read around. An unrelated file gives neither."""
    name = name.rpartition("/")[2]
    if text.is_text(data):
        graphs, damage = _parse_text(text.decode(data))
    else:
        graphs, damage = _parse_binary(data, name)
    if not graphs and _PROMISES_A_GRAPH.search(name):
        raise Unreadable(NO_GRAPH if data else "is empty")
    return graphs, damage


def _parse_text(content: str) -> tuple[list[Stored], str | None]:
    kind = text.message_type(content)
    if kind is None or (kind is graph_pb2.GraphDef and not _TEXT_OP.search(content)):
        return [], None
    message, damage = text.parse(content, kind)
    return _graphs(message.SerializeToString(deterministic=True)), damage


def _parse_binary(data: bytes, name: str) -> tuple[list[Stored], str | None]:
    graphs = _graphs(data)
    if graphs:
        return graphs, None
    graphs = _graphs(wire.whole_fields(data))
    if graphs:
        return graphs, "is cut off or damaged; the part before that is shown"
    is_pickle = data.startswith(b"\x80")  # CIFAR's batches.meta, for one
    if _COMMON_OP.search(data) or (_MAY_PROMISE_A_GRAPH.search(name) and not is_pickle):
        try:
            wire.MetaGraphs.FromString(data)
        except DecodeError as error:
            raise Unreadable("is cut off or damaged: it does not parse as a protocol buffer") from error
    return [], None


def _graphs(data: bytes) -> list[Stored]:
    """Each of the three messages can parse as another, so take the first reading whose nodes make sense."""
    readings: list[Callable[[], Iterator[Stored]]] = [
        lambda: iter([Stored("graph_def", data)]),
        lambda: iter([from_meta_graph(data)]),
        lambda: (from_meta_graph(part, "saved_model") for part in wire.MetaGraphs.FromString(data).meta_graphs),
    ]
    for reading in readings:
        try:
            graphs = [stored for stored in reading() if _makes_sense(stored.graph_def)]
        except DecodeError:
            continue
        if graphs:
            return graphs
    return []


def _makes_sense(graph_def: bytes) -> bool:
    sample = wire.Graph.FromString(graph_def).node[:50]
    sensible = 0
    for raw in sample:
        try:
            node = wire.Nodes.FromString(raw)
        except DecodeError:
            continue
        sensible += (
            len(node.name) == len(node.op) == 1 and node.name[0].isprintable() and bool(_OP_TYPE.match(node.op[0]))
        )
    return sensible * 2 > len(sample)
