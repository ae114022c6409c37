"""A graph's summary ops, and which of them a run has written."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tb_scopes_plugin.analysis.feeds import find_feeds
from tb_scopes_plugin.graph import ops, values
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.sources.runs import Written

_TYPE_OF_PLUGIN = {"scalars": "scalar", "histograms": "histogram", "images": "image", "": "tensor"}
_SAMPLE = re.compile(r"/(image|audio)(/\d+)?$")  # v1 writes `pic` as `pic/image/0`


@dataclass(frozen=True)
class Summary:
    node: int
    type: str
    tag: str | None  # None when it is computed or fed
    collections: list[str] | None
    merged_by: list[int]
    feeds: list[int]


@dataclass(frozen=True)
class Writing:
    written: dict[int, bool | None]  # by summary op
    unmatched_tags: list[str]


def find_summaries(graph: Graph) -> list[Summary]:
    nodes = graph.of_type(ops.SUMMARIES)
    if not nodes:
        return []
    keys: dict[int | None, list[str]] = {node: [] for node in nodes}
    for key, collection in graph.collections.items():
        for member in dict.fromkeys(collection.nodes) if collection.kind == "nodes" else ():
            if member in keys:
                keys[member].append(key)
    feeds = find_feeds(graph, nodes)
    summaries = []
    for node in nodes:
        kind, tag_at = ops.SUMMARIES[graph.ops[node]]
        if kind is None:
            plugin = values.plugin_in(_string(graph, node, -1) or b"")
            kind = _TYPE_OF_PLUGIN.get(plugin, plugin)
        tag = graph.names[node].encode() if tag_at is None else _string(graph, node, tag_at)
        summaries.append(
            Summary(
                node,
                kind,
                None if tag is None else tag.decode(errors="replace"),
                keys[node] if graph.collections else None,
                [other for other in dict.fromkeys(graph.consumers[node]) if graph.ops[other] == ops.MERGE_SUMMARY],
                feeds[node],
            )
        )
    return summaries


def _string(graph: Graph, node: int, position: int) -> bytes | None:
    inputs = graph.inputs[node]
    found = graph.constant(graph.origin(inputs[position])) if len(inputs) > max(position, 0) else None
    return found[0] if found and isinstance(found[0], bytes) else None


def match_tags(summaries: list[Summary], run: Written) -> Writing:
    """Not written is only known once the run's event files are read to their end."""
    stems = {tag: _SAMPLE.sub("", tag) for tag in run.tags}
    held = {*stems, *stems.values()}
    written = {
        summary.node: True if summary.tag in held else False if run.complete and summary.tag is not None else None
        for summary in summaries
    }
    tags = {summary.tag for summary in summaries}
    return Writing(written, sorted(tag for tag, stem in stems.items() if tag not in tags and stem not in tags))
