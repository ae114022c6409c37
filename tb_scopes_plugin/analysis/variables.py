"""The coupling rule: each variable's uses, home, slots and whether it is shared."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tb_scopes_plugin.analysis.flows import Flows
from tb_scopes_plugin.analysis.gradients import Gradients
from tb_scopes_plugin.analysis.naming import first_taker, name_variables
from tb_scopes_plugin.analysis.roles import MODEL, OPTIMIZER, SAVE
from tb_scopes_plugin.analysis.sharing import is_shared
from tb_scopes_plugin.analysis.slots import find_slots
from tb_scopes_plugin.analysis.writes import Writes
from tb_scopes_plugin.graph import ops, values
from tb_scopes_plugin.graph.model import Graph, scope_of

_REPLICA = re.compile(r"(^|/)replica_[1-9]\d*(/|$)")
_UPDATE_SCOPES = re.compile(r"(/(cond(_\d+)?|AssignMovingAvg(_\d+)?)(/.*)?)$")


@dataclass(slots=True)
class Variable:
    node: int
    name: str
    name_inferred: bool
    dtype: str | None
    shape: values.Shape | None
    parameters: int | None
    trainable: bool | None
    trainable_inferred: bool
    optimized: bool  # some write is computed from gradients
    slot_of: int | None
    uses: list[int]  # in graph order
    updates: list[int]  # writes other than its initializer and restores
    shared: bool
    declared_in: str
    home: str
    role: str
    is_weight: bool  # counts among the model's parameters, unlike slots, counters and the copies on further devices

    @property
    def bytes(self) -> int | None:
        width = values.dtype_bytes(self.dtype)
        return None if width is None or self.parameters is None else width * self.parameters


def couple(graph: Graph, flows: Flows, gradients: Gradients, writes: Writes, roles: list[str]) -> dict[int, Variable]:
    """By node, in graph order."""
    types, names = graph.ops, graph.names
    uses = {
        variable: sorted([node for node in flow.takers if roles[node] == MODEL and types[node] not in ops.WRITES])
        for variable, flow in flows.of.items()
    }
    for found in uses.values():
        if len(found) > 1:
            found.sort(key=graph.rank.__getitem__)
    optimized = {
        variable
        for variable, flow in flows.of.items()
        for write in flow.writes
        if types[write] in ops.APPLIES or write in gradients.derived or write in gradients.nodes
    }
    slots = find_slots(graph, flows, writes, roles, uses, optimized)
    statistics = _statistics(graph, flows, writes, roles)
    state = {variable for variable, updates in writes.updates.items() if updates and variable not in optimized}
    called = name_variables(graph, flows, uses, slots, set(statistics))
    listed = _listed_as_trainable(graph)

    variables = {}
    for node, flow in flows.of.items():
        declared, used = graph.declared[node], uses[node]
        trainable = listed.get(node, declared.trainable)
        updates = writes.updates[node]
        is_trained = (
            node in optimized and node not in slots and (bool(used) or any(types[w] in ops.APPLIES for w in updates))
        )
        inferred = trainable is None and is_trained
        declared_in = scope_of(declared.name or names[node])
        if used:
            home = _scope_of_use(graph, used[0])
        elif node in statistics:
            home = statistics[node]
        else:
            home = declared_in if declared.name else scope_of(names[first_taker(flows, node, used)])
        role = MODEL
        if not (used or is_trained or node in statistics):
            role = _unused_role({roles[other] for other in [*flow.takers, *updates]}, trainable)
        # A counter, a random seed or a loss scale. Training moves a scalar weight by an increment, or has its name.
        is_tiny = declared.shape == () or "int" in (declared.dtype or "")
        is_assigned = declared.name is None and all(types[write] in ops.ASSIGNS for write in updates)
        is_state = is_tiny and bool(updates) and (not is_trained or is_assigned)
        variables[node] = Variable(
            node,
            called[node],
            declared.name is None,
            declared.dtype,
            declared.shape,
            values.size_of(declared.shape),
            True if inferred else trainable,
            inferred,
            node in optimized,
            slots.get(node),
            used,
            updates,
            len(used) > 1 and is_shared(graph, flow, used, state),
            declared_in,
            home,
            role,
            role == MODEL and node not in slots and not is_state and not _REPLICA.search(declared.name or home),
        )
    # An optimizer may make variables that it never touches, such as Keras's `decay`.
    of_optimizers = {v.declared_in for v in variables.values() if v.role == OPTIMIZER and v.declared_in}
    of_optimizers -= {v.declared_in for v in variables.values() if v.uses or (v.optimized and v.is_weight)}
    for variable in variables.values():
        if variable.slot_of is not None and not variable.uses:
            variable.home = variables[variable.slot_of].home
        elif variable.declared_in in of_optimizers and variable.node not in statistics:
            variable.role, variable.is_weight = OPTIMIZER, False
    return variables


def _scope_of_use(graph: Graph, use: int) -> str:
    """Mixed precision casts a weight in a scope named after the op that takes it, inside the layer."""
    scope = scope_of(graph.names[use])
    if graph.ops[use] == "Cast" and graph.consumers[use]:
        layer = scope_of(graph.names[graph.consumers[use][0]])
        return layer if layer and scope_of(scope) == layer else scope
    return scope


def _unused_role(neighbours: set[str], trainable: bool | None) -> str:
    if OPTIMIZER in neighbours:
        return OPTIMIZER
    return SAVE if SAVE in neighbours and not trainable else MODEL


def _statistics(graph: Graph, flows: Flows, writes: Writes, roles: list[str]) -> dict[int, str]:
    """Moving averages of a layer's activations, with that layer. A training graph writes them and never uses them."""
    names = graph.names
    layers: dict[int, str] = {}
    averaging: set[str] = set()
    vectors = [update for update in writes.running if graph.declared[update.variable].shape != ()]
    scopes = {update.write: _UPDATE_SCOPES.sub("", scope_of(names[update.write])) for update in vectors}
    for update in vectors:
        activations = [node for node in update.operands if node not in flows.variable_at and graph.inputs[node]]
        layer = scopes[update.write]
        if update.is_average and any(roles[n] == MODEL and names[n].startswith(layer + "/") for n in activations):
            averaging.add(layer)
    for update in vectors:  # a debiased average is written from a second variable, in the same layer
        if scopes[update.write] in averaging:
            layers.setdefault(update.variable, scopes[update.write])
    return layers


def _listed_as_trainable(graph: Graph) -> dict[int | None, bool]:
    """Says nothing of any variable when the collections hold none of this graph's."""
    listed: dict[int | None, bool] = {}
    kinds = [graph.collections.get(key) for key in ("variables", "local_variables", "trainable_variables")]
    if any(node is not None for collection in kinds if collection for node in collection.nodes):
        listed = dict.fromkeys(graph.declared, False)
    if kinds[2]:
        listed.update(dict.fromkeys(kinds[2].nodes, True))
    return listed
