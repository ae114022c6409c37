"""Findings and explained errors as JSON."""

from __future__ import annotations

from tb_scopes_plugin.explain import explain
from tb_scopes_plugin.rules.base import SEVERITIES
from tb_scopes_plugin.views.document import BadRequest, Document, Json
from tb_scopes_plugin.views.paging import Page

_MOST_NODES = 200


def finding_json(document: Document, index: int, most_nodes: int | None = None) -> Json:
    finding = document.findings[index]
    return {
        "index": index,
        "rule": finding.rule,
        "severity": finding.severity,
        "nodes": [document.analysis.name(node) for node in finding.nodes[:most_nodes]],
        "node_count": len(finding.nodes),
        "message": finding.message,
        "fix": finding.fix,
    }


def findings_json(document: Document, page: Page) -> Json:
    findings = document.findings
    return {
        **page.of("findings", range(len(findings)), lambda index: finding_json(document, index, _MOST_NODES)),
        "counts": {severity: sum(finding.severity == severity for finding in findings) for severity in SEVERITIES},
    }


def explanation_json(document: Document, error: str) -> Json:
    """With no text, explains the error that `capture` recorded."""
    if not error.strip():
        if document.captured.error is None:
            raise BadRequest("No error was given, and none was captured with this graph.")
        error = document.captured.error.message
    explanation = explain(document.analysis, error)
    return {
        "recognised": explanation.kind is not None,
        "kind": explanation.kind,
        "title": explanation.title,
        "explanation": explanation.paragraphs,
        "nodes": [document.analysis.name(node) for node in explanation.nodes[:_MOST_NODES]],
        "fix": explanation.fix,
    }
