"""Which nodes are drawn as one: a variable with all that travels with it, and an op with its constants."""

from __future__ import annotations

from collections import Counter

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.analysis.roles import INIT, MODEL, PENALTY
from tb_scopes_plugin.graph import ops
from tb_scopes_plugin.graph.model import scope_of


def find_heads(analysis: Analysis, coupled: bool) -> list[int]:
    """For each node, the node that it is drawn as part of; for most, itself.

    The original view goes by names, so there a node joins a variable only if it is named under it.
    """
    names = analysis.graph.names
    heads = list(range(len(names)))
    for node, variable in _owners(analysis).items():
        if coupled or names[node].startswith(names[variable] + "/"):
            heads[node] = variable
    _join_named_under(analysis, heads)
    merged = {
        slot.node: slot.slot_of
        for slot in analysis.variables.values()
        if slot.slot_of is not None and not slot.uses and (coupled or slot.name.startswith(names[slot.slot_of] + "/"))
    }
    if merged:
        heads = [merged.get(head, head) for head in heads]
    _join_constants(analysis, heads, coupled)
    return heads


def _owners(analysis: Analysis) -> dict[int, int]:
    """Each variable's reads, and the ops that serve only its initializer or penalize only it."""
    graph, roles = analysis.graph, analysis.roles
    inputs, consumers = graph.inputs, graph.consumers
    owners = dict(analysis.flows.variable_at)
    for variable, initializer in analysis.writes.initializers.items():
        claimed: Counter[int] = Counter()
        pending = [] if initializer in owners else [initializer]
        for node in pending:
            owners[node] = variable
            for source in inputs[node]:
                if roles[source] == INIT and source not in owners:
                    if len(consumers[source]) > 1:
                        claimed[source] += 1
                        if claimed[source] < len(consumers[source]):
                            continue
                    pending.append(source)
    for node in [node for node, role in enumerate(roles) if role == PENALTY and node not in owners]:
        found = {owners.get(source) for source in inputs[node] if graph.ops[source] not in ops.CONSTANTS}
        if len(found) == 1 and (owner := found.pop()) is not None:
            owners[node] = owner
    return owners


def _join_named_under(analysis: Analysis, heads: list[int]) -> None:
    """Bookkeeping named after a variable, such as `kernel/gradients`, would keep an empty shell of its scope alive."""
    graph, roles, variables = analysis.graph, analysis.roles, analysis.variables
    variable_above: dict[str, int | None] = {"": None}
    for node, name in enumerate(graph.names):
        if heads[node] != node or roles[node] == MODEL or node in variables:
            continue
        scope, path = name.rpartition("/")[0], []
        while scope not in variable_above:
            path.append(scope)
            if graph.index.get(scope) in variables or len(path) > 256:
                variable_above[scope] = graph.index.get(scope) if len(path) <= 256 else None
            else:
                scope = scope_of(scope)
        variable = variable_above[scope]
        for scope in path:
            variable_above[scope] = variable
        if variable is not None:
            heads[node] = variable


def _join_constants(analysis: Analysis, heads: list[int], coupled: bool) -> None:
    graph, names = analysis.graph, analysis.graph.names
    # PyTorch builds lists of constants, and shares one constant among the ops of a module.
    for node in sorted(graph.of_type(ops.TORCH_PLUMBING), key=graph.rank.__getitem__, reverse=True):
        if graph.consumers[node] and graph.rank[node] < len(graph):
            heads[node] = heads[graph.consumers[node][0]]
    for node in graph.by_op.get("Const", ()):
        consumers = graph.consumers[node]
        if len(consumers) > 1:  # a gradient reads its op's constants too
            consumers = [other for other in consumers if analysis.roles[other] == MODEL] or consumers
        if heads[node] != node or not consumers or node in analysis.variables:
            continue
        first = consumers[0]
        head = heads[first]
        if graph.ops[head] == "Const" or (len(consumers) > 1 and any(heads[other] != head for other in consumers)):
            continue
        scope = names[node].rpartition("/")[0]
        is_beside = scope == names[first] or scope == names[first].rpartition("/")[0]
        if is_beside and (coupled or head not in analysis.variables):
            heads[node] = head
