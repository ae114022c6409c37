"""Everything about a log directory or file at once: what `tb-scopes report` prints and `load` returns."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from tb_scopes_plugin.limits import Unreadable
from tb_scopes_plugin.sources.logdir import LogDirectory
from tb_scopes_plugin.sources.runs import Entry, Problem
from tb_scopes_plugin.views.document import Document, Json, Loaded
from tb_scopes_plugin.views.findings import finding_json
from tb_scopes_plugin.views.overview import entry_json, notes
from tb_scopes_plugin.views.summaries import summary_json
from tb_scopes_plugin.views.variables import variable_json


def read_all(path: str) -> LogDirectory:
    directory = LogDirectory({path: ""})
    for _ in directory.scan():
        pass
    return directory


def documents(entries: Iterable[Entry], problems: list[Problem]) -> Iterator[Document]:
    """One at a time, so that only one is in memory. Adds what goes wrong to `problems`."""
    for number, entry in enumerate(entries):
        if number:
            gc.collect(0)  # the command runs with the collector paused
        try:
            document = Document(entry, Loaded(entry))
        except Unreadable as error:
            problems.append(Problem(entry.main.file, str(error)))
        else:
            problems += document.problems
            yield document


def graph_json(document: Document) -> Json:
    analysis, graph, error = document.analysis, document.graph, document.captured.error
    return {
        **entry_json(document.entry),
        "framework": graph.framework,
        "notes": notes(document),
        "variables": [variable_json(analysis, variable) for variable in analysis.variables.values()],
        "summaries": [summary_json(document, summary) for summary in analysis.summaries],
        "unmatched_tags": document.writing.unmatched_tags,
        "collections": {key: list(collection.names) for key, collection in graph.collections.items()},
        "signatures": graph.signatures,
        "findings": [finding_json(document, index) for index in range(len(document.findings))],
        "error": asdict(error) if error else None,
    }


def report_json(path: str) -> Json:
    directory = read_all(path)
    problems = directory.problems
    graphs = [graph_json(document) for document in documents(directory.entries, problems)]
    return {"graphs": graphs, "problems": [asdict(problem) for problem in problems]}
