"""A run's files, and its distinct graphs."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from tb_scopes_plugin.cache import once
from tb_scopes_plugin.sources.events import EventFile, Series
from tb_scopes_plugin.sources.model_files import ModelFile
from tb_scopes_plugin.sources.stored import Copy, Stored


@dataclass(frozen=True)
class Problem:
    file: str
    message: str


@dataclass(frozen=True)
class Written:
    """The summary tags that a run's event files hold, with a sample of each scalar."""

    parts: tuple[Mapping[str, Series | None], ...] = ()
    complete: bool = False  # there are event files, and all are read to their end

    @once
    def tags(self) -> frozenset[str]:
        return frozenset().union(*self.parts)

    def points(self, tag: str) -> list[tuple[int, float]]:
        sampled = [series for part in self.parts if (series := part.get(tag)) and series.seen]
        return sorted({step: value for series in sampled for step, value in [*series.points, series.last]}.items())


@dataclass(frozen=True)
class Entry:
    """One distinct graph of a run, as it stood at the last scan."""

    id: str
    run: str
    copies: tuple[Copy, ...]  # oldest first
    main: Copy  # the one that is loaded: the newest that has the most to tell
    capture: Callable[[], bytes] | None
    written: Written
    step_stats: Callable[[], bytes] | None
    earlier: str | None  # describes the last graph with nodes before this one
    version: str

    @property
    def first(self) -> Copy:
        return self.copies[0]

    def read(self) -> Stored:
        return self.main.read()


@dataclass(eq=False)
class Run:
    name: str
    event_files: dict[str, EventFile] = field(default_factory=dict)
    model_files: dict[str, ModelFile] = field(default_factory=dict)
    entries: tuple[Entry, ...] = ()
    problems: tuple[Problem, ...] = ()
    visited: bool = False

    def read(self, head_only: bool) -> Iterator[None]:
        """With `head_only`, just enough to list the run's graphs in the usual case."""
        for event_file in self.event_files.values():
            known = len(event_file.copies)
            for _ in event_file.read(head_only):
                if not head_only and len(event_file.copies) != known:
                    known = len(event_file.copies)
                    self._publish()
                yield
        if not head_only or not any(file.copies for file in self.event_files.values()):
            for model_file in self.model_files.values():
                model_file.read()
                yield
        self._publish()
        self.visited = True

    def _publish(self) -> None:
        """Request threads read only these snapshots, never the files' changing state."""
        events = list(self.event_files.values())
        all_files: list[EventFile | ModelFile] = [*events, *self.model_files.values()]
        self.problems = tuple(
            Problem(file.name, message) for file in all_files for message in [*file.problems, file.failure] if message
        )
        written = Written(
            tuple(dict(file.tags) for file in events),
            complete=bool(events) and all(file.finished and not file.failure for file in events),
        )
        step_stats = next((file.step_stats for file in reversed(events) if file.step_stats), None)
        progress = [(file.name, file.offset, file.stamp.modified) for file in events], written.complete
        self.entries = tuple(
            replace(entry, written=written, step_stats=step_stats, version=_short_hash(entry.version, progress))
            for entry in entries_of(self.name, [copy for file in all_files for copy in file.copies])
        )


def entries_of(run: str, copies: Iterable[Copy]) -> Iterator[Entry]:
    """Identical graphs become one entry."""
    groups: list[tuple[str, list[Copy]]] = []
    alike: dict[object, list[list[Copy]]] = {}
    for copy in sorted(copies, key=lambda copy: copy.order):
        # MetaGraphs of one SavedModel may share a graph and differ in their signatures.
        key = copy.fingerprint, copy.title if copy.kind == "saved_model" else ""
        candidates = alike.setdefault(key, [])
        group = next((group for group in candidates if group[0].same_graph(copy)), None)
        if group is None:
            # The id comes from the content, so it outlives the deletion of old checkpoints.
            groups.append((_short_hash(run, key, len(candidates)), group := []))
            candidates.append(group)
        group.append(copy)
    earlier = None
    for graph_id, group in groups:
        parts = [part for copy in reversed(group) for part in (copy.companion, copy) if part]
        main = max(parts, key=lambda part: (part.has_collections, part.kind != "graph_def"))
        capture = next((copy.capture for copy in reversed(group) if copy.capture), None)
        version = _short_hash(main.crc, main.file, main.kind, len(group), capture is None, earlier)
        yield Entry(graph_id, run, tuple(group), main, capture, Written(), None, earlier, version)
        if main.node_count:
            earlier = f"{main.node_count:,} nodes, in {group[0].file}"


def _short_hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
