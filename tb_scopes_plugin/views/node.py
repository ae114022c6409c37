"""Everything about one node or container, for the inspector."""

from __future__ import annotations

from dataclasses import asdict

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.analysis.padding import paddings
from tb_scopes_plugin.analysis.variables import Variable
from tb_scopes_plugin.graph import values
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.views.cards import items_json
from tb_scopes_plugin.views.document import Document, Json
from tb_scopes_plugin.views.findings import finding_json
from tb_scopes_plugin.views.item import Item
from tb_scopes_plugin.views.paging import Page
from tb_scopes_plugin.views.scope import find_item
from tb_scopes_plugin.views.tree import ancestors
from tb_scopes_plugin.views.variables import variable_json

_MOST_NAMES = 200


def item_json(document: Document, view: str, path: str, page: Page) -> Json:
    tree = document.loaded.tree(view)
    item = find_item(tree, path)
    if item.head >= 0:
        return node_json(document, view, item.head, page)
    return {
        "path": item.path,
        "ancestors": ancestors(item),
        "item": items_json(document, tree, [item])[0],
        "findings": _findings(document, item),
    }


def node_json(document: Document, view: str, node: int, page: Page) -> Json:
    analysis, graph = document.analysis, document.graph
    item = document.loaded.tree(view).item_of(node)
    related = {
        "inputs": list(zip(graph.inputs[node], graph.ports(node), strict=True)),
        "outputs": [(other, 0) for other in dict.fromkeys(graph.consumers[node])],
        "control_inputs": [(other, 0) for other in graph.control_inputs.get(node, ())],
        "control_outputs": [(other, 0) for other in graph.control_consumers.get(node, ())],
        "members": [(other, 0) for other in item.nodes.tolist() if other != node],
    }
    source, variable = document.source_line(node), analysis.variables.get(node)
    keys = [key for key, collection in graph.collections.items() if node in collection.nodes]
    return {
        "name": analysis.name(node),
        "op": graph.ops[node],
        "role": analysis.roles[node],
        "path": item.path,
        "ancestors": ancestors(item),
        "device": graph.device(node),
        "attrs": {key: values.to_text(value) for key, value in graph.attrs(node).items() if key != "_output_shapes"},
        "shapes": graph.shapes(node)[:_MOST_NAMES],
        "value": _value(graph, node),
        "function": graph.bodies[node].function if node in graph.bodies else None,
        **{
            key: [
                {"name": analysis.name(other), "op": graph.ops[other], "shape": graph.shape(other, port)}
                for other, port in page.cut(found)
            ]
            for key, found in related.items()
        },
        "totals": {key: len(found) for key, found in related.items()},
        "collections": keys if graph.collections else None,
        "source": asdict(source) if source else None,
        "micros": document.step_stats.micros.get(node),
        "bytes": document.step_stats.bytes.get(node),
        "padding": [asdict(padding) for padding in paddings(graph, node)],
        "variable": _variable(analysis, variable, view) if variable else None,
        "findings": _findings(document, item),
    }


def _value(graph: Graph, node: int) -> str | None:
    flat = graph.constant(node)
    if flat is None:
        return None
    shown = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in flat]
    return values.to_text(shown[0] if len(shown) == 1 and not graph.shape(node) else shown)


def _variable(analysis: Analysis, variable: Variable, view: str) -> Json:
    writes = analysis.flows.of[variable.node].writes
    return {
        **variable_json(analysis, variable, _MOST_NAMES),
        "why": _why(analysis, variable, view),
        "slots": [slot.name for slot in analysis.slots_of.get(variable.node, ())],
        "written_by": [analysis.name(write) for write in writes[:_MOST_NAMES]],
    }


def _why(analysis: Analysis, variable: Variable, view: str) -> str:
    home, declared = variable.home or "the root", variable.declared_in or "the root"
    if view == "original":
        return f"The original view goes by stored names. The coupled view draws it in {home}."
    if variable.uses:
        which = "first" if len(variable.uses) > 1 else "only"
        why = f"Drawn in {home} because its {which} use, {analysis.name(variable.uses[0])}, is there."
        return why if home == declared or variable.name_inferred else f"{why} It was declared in {declared}."
    if variable.slot_of is not None:
        return f"It is a slot of {analysis.name(variable.slot_of)}, and is drawn with it."
    if home == declared:
        return "The model does not use it, so it stays where it was declared."
    return f"The model does not use it in this graph. It is drawn in {home}, whose ops read or update it."


def _findings(document: Document, item: Item) -> list[Json]:
    holds = document.graph.mask(item.nodes)
    return [
        finding_json(document, index, _MOST_NAMES)
        for index, finding in enumerate(document.findings)
        if holds[list(finding.nodes)].any()
    ]
