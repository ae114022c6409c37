"""Facts about training that several rules need."""

from __future__ import annotations

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.analysis.walk import reach
from tb_scopes_plugin.graph import ops


def copied_from(analysis: Analysis) -> dict[int, set[int]]:
    """For each variable that is assigned from others, as a target network or a worker's copy is, those others."""
    graph, variable_at = analysis.graph, analysis.flows.variable_at

    def operands(node: int) -> list[int]:
        is_arithmetic = graph.ops[node] in ops.ARITHMETIC and node not in variable_at
        return graph.inputs[node] if is_arithmetic else []

    copies = {}
    for variable in analysis.variables.values():
        if variable.uses and not variable.optimized:
            writes = [*variable.updates, analysis.writes.initializers.get(variable.node)]
            starts = [source for write in writes if write is not None for source in graph.inputs[write][1:]]
            sources = {variable_at[node] for node in reach(starts, operands, most=32) if node in variable_at}
            if sources - {variable.node}:
                copies[variable.node] = sources - {variable.node}
    return copies


def twins_of_trained(analysis: Analysis) -> set[int]:
    """The variables of an untrained scope that mirrors a trained one, whole.

    That is a target network, whose copy ops are often made after the graph is logged.
    """
    scopes: dict[str, dict[tuple[str, object], int]] = {}
    for variable in analysis.variables.values():
        if variable.uses and variable.trainable:
            parts = variable.name.split("/")
            for depth in range(1, min(len(parts) - 1, 4)):
                key = "/".join(parts[depth:]), variable.shape
                scopes.setdefault("/".join(parts[:depth]), {})[key] = variable.node
    trained, untrained = set(), {}
    for scope, members in scopes.items():
        if any(analysis.variables[node].optimized for node in members.values()):
            trained.add((scope.rstrip("0123456789"), frozenset(members)))
        else:
            untrained[scope] = members
    stems_of: dict[object, set[str]] = {}
    for stem, contents in trained:
        stems_of.setdefault(contents, set()).add(stem)
    # `block_1` beside `block_2` is a repeated layer, not a mirror.
    return {
        node
        for scope, members in untrained.items()
        if {stem.rstrip("_") for stem in stems_of.get(frozenset(members), ())} - {scope.rstrip("0123456789_")}
        for node in members.values()
    }


def saved_variables(analysis: Analysis) -> set[int]:
    graph, variable_at = analysis.graph, analysis.flows.variable_at

    def handed_on(node: int) -> list[int]:
        return [] if node in variable_at else graph.inputs[node]

    return {variable_at[node] for node in reach(graph.of_type(ops.SAVES), handed_on) if node in variable_at}
