"""Files dropped on the page. They are kept in memory only, and the oldest make room for new ones."""

from __future__ import annotations

import contextlib
import threading

from google.protobuf.message import DecodeError
from tensorboard.compat.proto import event_pb2

from tb_scopes_plugin import limits
from tb_scopes_plugin.limits import Unreadable
from tb_scopes_plugin.sources import model_files, records
from tb_scopes_plugin.sources.event_graphs import graphs_in
from tb_scopes_plugin.sources.runs import Entry, entries_of
from tb_scopes_plugin.sources.stored import Copy, Stored, remember

RUN = "(uploads)"
_MOST_GRAPHS = 32


class Uploads:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._lock = threading.Lock()

    def add(self, name: str, data: bytes) -> tuple[list[Entry], str | None]:
        """The file's graphs, and the damage that was read around."""
        is_events = records.length_in(data[: records.HEADER]) is not None
        graphs, damage = (_graphs_in_events(data), None) if is_events else model_files.parse(data, name)
        added = list(entries_of(RUN, [_keep(stored, name) for stored in graphs]))[-_MOST_GRAPHS:]
        if not added:
            raise Unreadable("holds no graph" if is_events else model_files.NO_GRAPH)
        with self._lock:
            ids = {entry.id for entry in added}
            kept = [entry for entry in self.entries if entry.id not in ids]
            while kept and (len(kept + added) > _MOST_GRAPHS or _size(kept + added) > 2 * limits.UPLOAD_BYTES):
                kept.pop(0)
            self.entries = kept + added
        return added, damage


def _size(entries: list[Entry]) -> int:
    return sum(copy.fingerprint[0] for entry in entries for copy in entry.copies)


def _keep(stored: Stored, name: str) -> Copy:
    try:
        return remember(stored, name, lambda: stored)
    except DecodeError as error:
        raise Unreadable("holds a graph that is damaged") from error


def _graphs_in_events(data: bytes) -> list[Stored]:
    graphs, offset = [], 0
    while (length := records.length_in(data[offset : offset + records.HEADER])) is not None:
        start = offset + records.HEADER
        offset = start + length + records.FOOTER
        with contextlib.suppress(DecodeError):
            graphs += graphs_in(event_pb2.Event.FromString(data[start : start + length])) if offset <= len(data) else []
    return graphs
