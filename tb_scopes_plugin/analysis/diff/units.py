"""A graph's model as a tree of scopes, ops and variables, each with a hash that ignores numbered suffixes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.analysis.roles import MODEL
from tb_scopes_plugin.graph import ops, values
from tb_scopes_plugin.graph.model import Graph, scope_of

_SUFFIX = re.compile(r"_?\d+$")
_REPEATS_A_NAME = frozenset({"frame_name", "shared_name", "container", "name", "token"})
_FOLDED = ops.CONSTANTS | ops.TORCH_PLUMBING


@dataclass(eq=False)
class Unit:
    kind: str  # "scope", "op" or "variable"
    name: str
    label: str
    stem: str  # what stays the same when TensorFlow renumbers it
    node: int  # for a scope, its first
    parent: Unit | None = None
    settings: dict[str, str] = field(default_factory=dict)
    children: list[Unit] = field(default_factory=list)
    parameters: int = 0
    content: int = 0

    def walk(self) -> Iterator[Unit]:
        """Itself and all below, parents first."""
        pending = [self]
        for unit in pending:
            yield unit
            pending += unit.children

    def leaves(self) -> Counter[object]:
        """What it is made of: each op or variable counts once by type, and once more with its settings."""
        found = [unit for unit in self.walk() if unit.kind != "scope"]
        return Counter([*(unit.stem for unit in found), *(unit.content for unit in found)])


def outline(analysis: Analysis) -> Unit:
    graph = analysis.graph
    scopes = {"": Unit("scope", "", "", "", 0)}

    def add(scope: str, unit: Unit) -> None:
        while True:
            is_new = scope not in scopes
            if is_new:
                label = scope.rpartition("/")[2]
                scopes[scope] = Unit("scope", scope, label, _SUFFIX.sub("", label), unit.node)
            unit.parent = scopes[scope]
            unit.parent.children.append(unit)
            if not is_new:
                return
            scope, unit = scope_of(scope), unit.parent

    for node in graph.rank.argsort().tolist():
        name, op = analysis.name(node), graph.ops[node]
        label = name.rpartition("/")[2]
        variable = analysis.variables.get(node)
        if variable and variable.slot_of is None and variable.role == MODEL:
            settings = {"shape": values.shape_text(variable.shape), "dtype": str(variable.dtype)}
            unit = Unit("variable", name, label, _SUFFIX.sub("", label), node, settings=settings)
            unit.parameters = (variable.parameters or 0) * variable.is_weight
            add(variable.home, unit)
        elif analysis.roles[node] == MODEL and op not in _FOLDED and node not in analysis.flows.variable_at:
            add(scope_of(name), Unit("op", name, label, op, node, settings=_settings(graph, node)))
    for unit in reversed(list(scopes[""].walk())):
        if unit.kind == "scope":
            unit.parameters = sum(child.parameters for child in unit.children)
            unit.content = hash(tuple(sorted(child.content for child in unit.children)))
        else:
            unit.content = hash((unit.stem, *unit.settings.items()))
    return scopes[""]


def _settings(graph: Graph, node: int) -> dict[str, str]:
    """Attributes, and the constants it takes."""
    attrs = graph.attrs(node)
    settings = {k: values.to_text(v) for k, v in attrs.items() if not k.startswith("_") and k not in _REPEATS_A_NAME}
    if graph.framework == "pytorch" and (shape := graph.shape(node)):  # all that shows of a layer's width
        settings["shape"] = values.shape_text((None, *shape[1:]))
    for position, source in enumerate(graph.inputs[node]):
        if graph.ops[source] in _FOLDED and source not in graph.declared:
            settings[f"input {position}"] = ", ".join(
                _constant(graph, part) for part in graph.inputs[source] or [source]
            )
    return settings


def _constant(graph: Graph, node: int) -> str:
    small = graph.constant(node, 8)
    if small is not None:
        return values.to_text(small[0] if len(small) == 1 else small)
    if graph.ops[node] == "Const":
        return f"{graph.attr(node, 'value')} (checksum {graph.constant_digest(node):08x})"
    return str(graph.attr(node, "attr"))
