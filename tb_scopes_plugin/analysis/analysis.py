"""Everything known about one graph, and about it together with its run."""

from __future__ import annotations

from dataclasses import dataclass

from tb_scopes_plugin.analysis.flows import follow_variables
from tb_scopes_plugin.analysis.gradients import find_gradients
from tb_scopes_plugin.analysis.roles import assign_roles
from tb_scopes_plugin.analysis.summaries import Summary, Writing, find_summaries
from tb_scopes_plugin.analysis.variables import Variable, couple
from tb_scopes_plugin.analysis.writes import classify_writes
from tb_scopes_plugin.cache import once
from tb_scopes_plugin.graph.model import Graph


class Analysis:
    """Depends on the graph alone, so it lasts while a run keeps growing."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.flows = follow_variables(graph)
        self.gradients = find_gradients(graph, self.flows)
        self.writes = classify_writes(graph, self.flows, self.gradients.derived)
        self.roles = assign_roles(graph, self.flows, self.gradients, self.writes)
        self.variables = couple(graph, self.flows, self.gradients, self.writes, self.roles)
        for variable in self.variables.values():
            self.roles[variable.node] = variable.role

    @once
    def is_trained(self) -> bool:
        """Whether the graph has an optimizer."""
        return any(variable.optimized for variable in self.variables.values())

    @once
    def summaries(self) -> list[Summary]:
        return find_summaries(self.graph)

    @once
    def variable_named(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.variables.values()}

    @once
    def slots_of(self) -> dict[int, list[Variable]]:
        slots: dict[int, list[Variable]] = {}
        for variable in self.variables.values():
            if variable.slot_of is not None:
                slots.setdefault(variable.slot_of, []).append(variable)
        return slots

    def name(self, node: int) -> str:
        """What people are shown: for a variable, its readable name."""
        return self.variables[node].name if node in self.variables else self.graph.names[node]

    def node(self, name: str) -> int | None:
        variable = self.variable_named.get(name)
        return variable.node if variable else self.graph.index.get(name)


@dataclass(frozen=True)
class Evidence:
    """What the rules look at."""

    analysis: Analysis
    writing: Writing
    earlier: str | None = None  # describes the run's last graph with nodes before this one
    from_checkpoint: bool = False  # a Saver wrote this graph, so all that it saves had a value
