"""One event file, read a piece at a time while it grows."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto import event_pb2, types_pb2

from tb_scopes_plugin.limits import Unreadable
from tb_scopes_plugin.sources import files, records
from tb_scopes_plugin.sources.event_graphs import GRAPH_PLUGINS, graphs_in
from tb_scopes_plugin.sources.stored import CHANGED, Copy, Stored, remember

CAPTURE_PLUGIN = "scopes_capture"
_HEAD_BYTES = 2**18  # graphs come first in a file, so this much of anything else ends its head
_BREATH = 2**18
_MOST_PROBLEMS = 5
_MOST_SERIES = 10_000
_MOST_POINTS = 64
_ANCHOR = 32


def is_event_file(name: str) -> bool:
    return "tfevents" in name and not name.endswith(".profile-empty")


@dataclass
class Series:
    """An even sample of a scalar's values, however many there are."""

    points: list[tuple[int, float]] = field(default_factory=list)
    last: tuple[int, float] = (0, 0.0)
    seen: int = 0
    stride: int = 1

    def add(self, step: int, value: float) -> None:
        self.last = step, value
        if self.seen % self.stride == 0:
            self.points.append(self.last)
            if len(self.points) > _MOST_POINTS:
                self.points, self.stride = self.points[::2], self.stride * 2
        self.seen += 1


class EventFile:
    """What has been read of the file so far. `path` opens it; `name` is what people are shown."""

    def __init__(self, path: files.Source, name: str) -> None:
        self.path, self.name = path, name
        self.stamp = files.Stamp(0)
        self._forget()

    def _forget(self) -> None:
        self.offset = 0
        self.finished = False
        self.copies: list[Copy] = []
        self.tags: dict[str, Series | None] = {}
        self.step_stats: Callable[[], bytes] | None = None
        self.problems: list[str] = []
        self.failure: str | None = None
        self._anchors = b""
        self._just_written: Copy | None = None

    def read(self, head_only: bool) -> Iterator[None]:
        """Takes in the new records, yielding now and then so that the caller can pause."""
        try:
            self._notice_changes()
            if not self.finished:
                try:
                    yield from self._read_on(head_only)
                finally:
                    self._anchors = self._read_anchors()
            self.failure = None
        except Unreadable as error:
            self.failure = str(error)

    def _notice_changes(self) -> None:
        old, new = self.stamp, files.stamp(self.path)
        if new != old:
            grew = new.size > old.size
            if self.offset and not (grew and self._read_anchors() == self._anchors):
                self._forget()
            self.stamp, self.finished = new, False

    def _read_anchors(self) -> bytes:
        """The first and last bytes already read. While they stay the same, the file has only been appended to."""
        count = min(_ANCHOR, self.offset)
        return files.read(self.path, 0, count) + files.read(self.path, self.offset - count, count)

    def _read_on(self, head_only: bool) -> Iterator[None]:
        since_graph = since_breath = 0
        for record in records.read_records(self.path, self.offset, self.stamp.size):
            held_graph = self._take(record)
            self.offset = record.end
            size = record.end - record.offset
            since_graph, since_breath = 0 if held_graph else since_graph + size, since_breath + size
            if head_only and since_graph > _HEAD_BYTES:
                return
            if since_breath > _BREATH:
                since_breath = 0
                yield
        self.finished = True

    def _take(self, record: records.Record) -> bool:
        try:
            if record.damage:
                raise Unreadable(record.damage)
            event = event_pb2.Event.FromString(record.data)
            what = event.WhichOneof("what")
            if what == "tagged_run_metadata":
                again = self._rereader(record)
                self.step_stats = lambda: again().tagged_run_metadata.run_metadata
            if what in ("graph_def", "meta_graph_def") or (what == "summary" and self._take_summary(event, record)):
                self._take_graphs(event, record)
                return True
        except DecodeError:
            self._complain(f"the record at byte {record.offset:,} is not a valid event or graph")
        except Unreadable as error:
            self._complain(str(error))
        return False

    def _complain(self, message: str) -> None:
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(message)
        elif len(self.problems) == _MOST_PROBLEMS:
            self.problems.append("has more damaged records than are listed")

    def _take_summary(self, event: Any, record: records.Record) -> bool:
        holds_graph = False
        for position, value in enumerate(event.summary.value):
            what = value.WhichOneof("value")
            plugin = value.metadata.plugin_data.plugin_name if what == "tensor" else ""
            if plugin in GRAPH_PLUGINS:
                holds_graph = True
            elif plugin == CAPTURE_PLUGIN:
                if self.copies and value.tensor.string_val:
                    self.copies[-1].capture = functools.partial(_string_in, self._rereader(record), position)
            else:
                tag = value.tag or value.node_name
                series = self.tags.setdefault(tag, None)
                # Only a tag's first value is sure to name its plugin.
                if what == "simple_value" or plugin == "scalars" or series is not None:
                    if series is None and len(self.tags) <= _MOST_SERIES:
                        series = self.tags[tag] = Series()
                    if series is not None:
                        series.add(event.step, value.simple_value if what == "simple_value" else _scalar(value.tensor))
        return holds_graph

    def _take_graphs(self, event: Any, record: records.Record) -> None:
        wall_time = event.wall_time if math.isfinite(event.wall_time) else None
        for position, stored in enumerate(graphs_in(event)):
            reread = functools.partial(_graph_in, self._rereader(record), position)
            copy = remember(stored, self.name, reread, step=event.step, wall_time=wall_time)
            before, self._just_written = self._just_written, copy if copy.kind == "graph_def" else None
            if before and copy.kind == "meta_graph_def" and before.fingerprint == copy.fingerprint:
                before.companion = copy
            else:
                self.copies.append(copy)

    def _rereader(self, record: records.Record) -> Callable[[], Any]:
        path, start, end = self.path, record.offset, record.end

        def reread() -> Any:
            again = next(records.read_records(path, start, min(end, files.stamp(path).size)), None)
            if again is None or again.damage or records.checksum(again.data) != checksum:
                raise Unreadable(CHANGED)
            return event_pb2.Event.FromString(again.data)

        checksum = records.checksum(record.data)
        return reread


def _graph_in(event: Callable[[], Any], position: int) -> Stored:
    return graphs_in(event())[position]


def _string_in(event: Callable[[], Any], position: int) -> bytes:
    return bytes(event().summary.value[position].tensor.string_val[0])


def _scalar(tensor: Any) -> float:
    for values in (tensor.float_val, tensor.double_val, tensor.int_val, tensor.int64_val):
        if values:
            return float(values[0])
    code = {types_pb2.DT_FLOAT: "<f", types_pb2.DT_DOUBLE: "<d"}.get(tensor.dtype)
    if code and len(tensor.tensor_content) == struct.calcsize(code):
        return float(struct.unpack(code, tensor.tensor_content)[0])
    return math.nan
