"""A graph's entry in the list, and the facts about it as a whole."""

from __future__ import annotations

from dataclasses import asdict

from tb_scopes_plugin.sources.runs import Entry
from tb_scopes_plugin.views.document import Document, Json
from tb_scopes_plugin.views.marks import placements

_KINDS = {
    "graph_def": "Graph",
    "meta_graph_def": "MetaGraph",
    "saved_model": "SavedModel",
    "trace": "Trace",
    "keras_model": "Keras model",
}
NO_COLLECTIONS = (
    "This file holds no collections, so which collection a summary is in is unknown, and a variable counts as "
    "trainable only where an optimizer updates it. FileWriter(logdir, graph) logs them; add_graph() does not."
)


def entry_json(entry: Entry) -> Json:
    first = entry.first
    where = first.file.rpartition("/")[2] if first.step is None else f"step {first.step}" if first.step else ""
    return {
        "id": entry.id,
        "run": entry.run,
        "file": first.file,
        "kind": first.kind,
        "label": ", ".join(filter(None, [f"{_KINDS[first.kind]} {first.title}".strip(), where])),
        "step": first.step,
        "wall_time": first.wall_time,
        "node_count": first.node_count,
        "has_collections": entry.main.has_collections,
        "count": len(entry.copies),
        "version": entry.version,
    }


def notes(document: Document) -> list[str]:
    graph = document.graph
    is_tf1 = graph.framework == "tensorflow" and not any(v.name_inferred for v in document.analysis.variables.values())
    found = [NO_COLLECTIONS] if len(graph) and is_tf1 and not graph.collections else []
    if graph.framework == "tensorflow" and not is_tf1:
        found.append("The log holds no variable names, so they are inferred from the ops that take them.")
    return graph.notes + found


def overview_json(document: Document) -> Json:
    graph, error, stats = document.graph, document.captured.error, document.step_stats
    available = {kind: placements(document, kind)[0] for kind in ("device", "cluster")}
    return {
        **entry_json(document.entry),
        "framework": graph.framework,
        "nodes": len(graph),
        "weights": document.loaded.weights.total,
        "summaries": len(document.analysis.summaries),
        "notes": notes(document),
        "problems": [asdict(problem) for problem in document.problems],
        "signatures": graph.signatures,
        "colors": [kind for kind, found in {**available, "time": stats.micros, "memory": stats.bytes}.items() if found],
        "error": asdict(error) if error else None,
    }
