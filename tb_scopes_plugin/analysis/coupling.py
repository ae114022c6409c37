"""The coupling rule: each variable's uses, its home, and whether it is shared."""

from __future__ import annotations

from dataclasses import dataclass

from tb_scopes_plugin.analysis.alternatives import main_signature
from tb_scopes_plugin.analysis.sharing import is_shared
from tb_scopes_plugin.graph.declared import BUFFER, PARAMETER, VariableKind
from tb_scopes_plugin.graph.dialect import Bookkeeping
from tb_scopes_plugin.graph.flows import Flows
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.graph.names import prefix_of
from tb_scopes_plugin.graph.scopes import ROOT
from tb_scopes_plugin.graph.shapes import Shape, dtype_bytes, size_of


@dataclass(slots=True, kw_only=True)
class Variable:
    node: int
    name: str
    path: str  # its name, with slashes between its parts
    name_inferred: bool
    aliases: tuple[str, ...]
    kind: VariableKind
    counts: bool  # among the model's parameters, as its framework counts them
    doubt: str | None  # why a total that counts it may be wrong
    trainable_doubt: str | None  # why `trainable` may be
    dtype: str | None
    shape: Shape | None
    parameters: int | None
    trainable: bool | None
    trainable_inferred: bool
    optimized: bool  # some write is computed from gradients
    slot_of: int | None
    uses: list[int]  # in the order of the data, with those of the main signature first
    updates: list[int]  # writes other than its initializer and restores
    shared: bool
    declared_in: int | None  # a scope; None where the log does not tell
    home: int  # a scope

    @property
    def is_the_models(self) -> bool:
        return self.kind in (PARAMETER, BUFFER)

    @property
    def counted_parameters(self) -> int:
        """What it adds to the model's total."""
        return (self.parameters or 0) * self.counts

    @property
    def bytes(self) -> int | None:
        width = dtype_bytes(self.dtype)
        return None if width is None or self.parameters is None else width * self.parameters


def couple(graph: Graph, flows: Flows, bookkeeping: Bookkeeping) -> dict[int, Variable]:
    """By node, in graph order."""
    state = {node for node, updates in bookkeeping.updates.items() if updates and node not in bookkeeping.optimized}
    variables, main = {}, main_signature(graph)
    for node, flow in flows.of.items():
        declared, uses = graph.declared[node], bookkeeping.uses[node]
        uses = sorted(uses, key=lambda use: use not in main) if main else uses
        kind = bookkeeping.kinds.get(node) or declared.kind or PARAMETER
        is_seen_trained = declared.trainable is None and node in bookkeeping.trained
        declared_in = _declared_in(graph, node)
        name = declared.name or bookkeeping.names.get(node) or graph.names[node]
        variables[node] = Variable(
            node=node,
            name=name,
            path=declared.path or name,
            name_inferred=declared.name is None,
            aliases=declared.aliases,
            kind=kind,
            counts=_counts(graph, kind) and declared.is_listed is not False,
            doubt=declared.doubt or bookkeeping.doubts.get(node),
            trainable_doubt=declared.trainable_doubt,
            dtype=declared.dtype,
            shape=declared.shape,
            parameters=declared.counted or size_of(declared.shape),
            trainable=is_seen_trained or declared.trainable,
            trainable_inferred=is_seen_trained or declared.trainable_doubt is not None,
            optimized=node in bookkeeping.optimized,
            slot_of=bookkeeping.slots.get(node),
            uses=uses,
            updates=bookkeeping.updates.get(node, []),
            shared=len(uses) > 1 and is_shared(graph, flow, uses, state),
            declared_in=declared_in,
            home=_home_of(graph, flows, bookkeeping, node, uses, declared_in),
        )
    for slot in variables.values():
        if slot.slot_of is not None and not slot.uses:
            slot.home = variables[slot.slot_of].home
    return variables


def _counts(graph: Graph, kind: VariableKind) -> bool:
    return kind == PARAMETER or (kind == BUFFER and graph.dialect.counts_buffers)


def _declared_in(graph: Graph, node: int) -> int | None:
    name = graph.declared[node].path or graph.declared[node].name
    if name == graph.names[node]:
        return int(graph.scope[node])
    return None if name is None else graph.scopes.at(prefix_of(name))


def _home_of(
    graph: Graph, flows: Flows, bookkeeping: Bookkeeping, node: int, uses: list[int], declared_in: int | None
) -> int:
    """The scope of its first use. Failing that: the layer that updates it, where it was declared, or what takes it."""
    if uses:
        return _scope_of_use(graph, uses[0])
    if node in bookkeeping.keepers:
        return bookkeeping.keepers[node]
    return int(graph.scope[flows.of[node].first_taker(uses)]) if declared_in is None else declared_in


def _scope_of_use(graph: Graph, use: int) -> int:
    """Mixed precision casts a weight in a scope named after the op that takes it, inside the layer."""
    scope = int(graph.scope[use])
    if graph.is_a(use, Kind.CAST) and graph.consumers[use]:
        layer = int(graph.scope[graph.consumers[use][0]])
        return layer if layer != ROOT and graph.scopes.parent[scope] == layer else scope
    return scope
