"""From a record to its graph, and the parts of a dialect that only read what was recorded."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tb_scopes_plugin.frameworks.recorded.payload import (
    HIDDEN,
    INPUT,
    OUTPUT,
    OUTSIDE,
    Facts,
    Module,
    Node,
    Record,
)
from tb_scopes_plugin.frameworks.recorded.placing import Placer
from tb_scopes_plugin.graph.builder import Builder
from tb_scopes_plugin.graph.declared import PARAMETER, Declared, RepeatedLayer
from tb_scopes_plugin.graph.details import Details
from tb_scopes_plugin.graph.dialect import Bookkeeping, Dialect, IdleLayer
from tb_scopes_plugin.graph.flows import Flows, find_uses
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import Graph
from tb_scopes_plugin.graph.names import join
from tb_scopes_plugin.graph.roles import MODEL, OPTIMIZER, PLUMBING, Role
from tb_scopes_plugin.graph.shapes import UNKNOWN_OUTPUT, Output, shape_text, to_text
from tb_scopes_plugin.logs.captured import Captured
from tb_scopes_plugin.words import some

_RAISED = "The call raised an error, so the graph and its cost end there. The model's variables are all listed."
_CUT = (
    "No line leads from an input to an output. What is not in tensors, such as a NumPy array or a Python number, "
    "cannot be followed."
)


@dataclass(frozen=True)
class Recorded(Details):
    record: Record
    modules: Mapping[int, int]  # by scope: the module that it is a call of

    def outputs(self, node: int) -> Sequence[Output]:
        return [tensor.output for tensor in self.record.nodes[node].outputs]

    def attrs(self, node: int) -> Mapping[str, Any]:
        return self.record.nodes[node].settings

    def options(self, node: int) -> Mapping[str, Any]:
        return {key: None if value == HIDDEN else value for key, value in self.attrs(node).items()}

    def conditions(self, node: int) -> Mapping[str, str]:
        """What an op's output shows of `autocast` and `no_grad`, which leave no ops of their own."""
        nodes, found = self.record.nodes, {}
        given = [nodes[source].variable for source, _ in nodes[node].inputs]
        if any(given) and (made := next(iter(nodes[node].outputs), None)) and "float" in str(made.output.dtype):
            found["output dtype"] = str(made.output.dtype)
            if made.requires_grad is not None and any(facts and facts.trainable for facts in given):
                found["gradients"] = "on" if made.requires_grad else "off"
        return found

    def scope_options(self, scope: int) -> Mapping[str, Any]:
        return _options(self.record.modules[self.modules[scope]]) if scope in self.modules else {}

    def describe(self, node: int) -> str:
        """A constant is an op such as `full` or `arange`, or a tensor from outside the call."""
        made = self.record.nodes[node]
        given = [f"{key}={to_text(value)}" for key, value in made.settings.items() if key != "device"]
        return f"{made.type}({', '.join(given or [shape_text(each.output.shape) for each in made.outputs])})"

    def input_names(self, node: int) -> Sequence[str]:
        return self.record.nodes[node].arguments

    def carries_gradient(self, node: int) -> bool | None:
        return any(tensor.requires_grad for tensor in self.record.nodes[node].outputs)

    def device(self, node: int) -> str:
        return self.output_device(node, 0)

    def output_device(self, node: int, port: int) -> str:
        outputs = self.record.nodes[node].outputs
        return (outputs[port].device or "") if port < len(outputs) else ""

    def devices(self) -> Mapping[int, str]:
        return {node: device for node in range(len(self.record.nodes)) if (device := self.device(node))}


def _options(module: Module) -> Mapping[str, Any]:
    return {key: value for key, value in module.settings.items() if key != "input_shape"}


def record_of(graph: Graph) -> Record:
    assert isinstance(graph.details, Recorded)
    return graph.details.record


def nodes_of(graph: Graph) -> list[Node]:
    return record_of(graph).nodes


def module_of(graph: Graph, scope: int) -> int | None:
    """The module that the scope is a call of."""
    assert isinstance(graph.details, Recorded)
    return graph.details.modules.get(scope)


def build(record: Record, dialect: Dialect, plumbing: Container[int] = ()) -> Graph:
    """Each node keeps its number. The dialect says what the ops are; their cost and roles are as recorded.

    `plumbing` has the ops that the framework ran for its own ends.
    """
    builder = Builder(
        replace(
            dialect,
            marks_calls=True,
            keeps_unused=True,
            flops=_flops,
            allocated=_allocated,
            bookkeeping=partial(_bookkeeping, plumbing),
            idle_layers=_idle_layers,
            unseen=_unseen,
        )
    )
    placer = Placer(record, builder.scopes)
    scopes = [placer.of_call(node.call) for node in record.nodes]
    for node, scope in zip(record.nodes, scopes, strict=True):
        if node.variable:
            home = placer.of_module(node.variable.module)
            at = builder.add_variable(home, _free_label(builder, home, node), node.type, _declared(node, node.variable))
            builder.declared[at].path = builder.names[at]
        else:
            builder.add_op(scope, _free_label(builder, scope, node), node.type, node.inputs)
    graph = builder.finish()
    modules = {scope: record.calls[call].module for call, scope in placer.scopes_of_calls().items()}
    graph.details, graph.failed = Recorded(record, modules), record.failed
    graph.notes = list(record.notes)
    if record.error:
        graph.notes.append(_RAISED)
    elif _is_cut(record):
        graph.notes.append(_CUT)
    lines = {(None, name): node.line for name, node in zip(graph.names, record.nodes, strict=True) if node.line}
    graph.captured = Captured(record.error, dict(lines.items()))
    names = _dotted_names(record)
    graph.repeated_layers = _repeated_layers(record, names)
    for at, call in enumerate(record.calls):
        graph.layer_scopes.setdefault(names[call.module], []).append(placer.nearest_to(at))
    return graph


def _is_cut(record: Record) -> bool:
    """Whether a whole call of the model shows nothing that follows from its inputs among its results."""
    if record.made_by != "log_model":
        return False
    reached: set[int] = set()
    for at, node in enumerate(record.nodes):
        if node.type == INPUT or any(source in reached for source, _ in node.inputs):
            reached.add(at)
    return bool(reached) and not any(record.nodes[at].type == OUTPUT for at in reached)


def _free_label(builder: Builder, scope: int, node: Node) -> str:
    """An output is often named after the module that makes it, and the two must not pass for one."""
    label = (node.label or node.type).replace("/", ".")
    role = "output" if node.type == OUTPUT else "input" if node.type == INPUT else "variable" if node.variable else "op"
    return f"{label} ({role})" if join(builder.scopes.path[scope], label) in builder.scopes.by_path else label


def _declared(node: Node, facts: Facts) -> Declared:
    output = node.outputs[0].output if node.outputs else UNKNOWN_OUTPUT
    return Declared(
        facts.name,
        output.dtype,
        output.shape,
        trainable=facts.trainable,
        kind=facts.kind,
        aliases=facts.aliases,
        is_listed=facts.listed,
    )


def _dotted_names(record: Record) -> list[str]:
    names = [""]
    for module in record.modules[1:]:
        names.append(f"{names[module.parent]}.{module.name}" if module.parent else module.name)
    return names


def _repeated_layers(record: Record, names: list[str]) -> list[RepeatedLayer]:
    modules = record.modules
    places: dict[int, list[str]] = {}
    for module in modules:
        if module.repeats is not None:
            places.setdefault(module.repeats, [modules[module.repeats].name]).append(module.name)
    if not places:
        return []
    repeated = [set[int]()]  # by module: the repeated modules that it is or lies in
    for at, module in enumerate(modules[1:], 1):
        repeated.append(repeated[module.parent or 0] | ({at} & places.keys()))
    held: dict[int, list[int]] = {}
    for at, node in enumerate(record.nodes):
        for first in repeated[node.variable.module] if node.variable and node.variable.kind == PARAMETER else ():
            held.setdefault(first, []).append(at)
    return [RepeatedLayer(names[modules[m].parent or 0], tuple(places[m]), tuple(found)) for m, found in held.items()]


def _flops(graph: Graph) -> dict[int, int | None] | None:
    if len(graph.declared) == len(graph):  # no call could be followed
        return None
    flops = {at: node.flops for at, node in enumerate(nodes_of(graph)) if node.flops != 0}
    return flops if graph.failed is None else {**flops, graph.failed: None}


def _allocated(graph: Graph) -> dict[int, list[Output]]:
    """A view and a write in place make no tensor. A buffer from `zeros` or its like counts at the first write to it."""
    nodes, found = nodes_of(graph), dict[int, list[Output]]()
    bases: dict[int, int] = {}  # by view or write: the node that made its memory
    filled = set()
    for at, node in enumerate(nodes):
        if not node.outputs and at != graph.failed:  # such as `item`, whose result is Python's
            found[at] = []
        if not node.inputs or not (node.is_view or node.in_place):
            continue
        made = [each.output for port, each in enumerate(node.outputs) if port not in node.in_place]
        found[at] = [] if node.is_view else made
        if found[at]:
            continue
        target = node.inputs[node.arguments.index("out") if "out" in node.arguments else 0][0]
        base = bases[at] = bases.get(target, target)
        if node.in_place and graph.is_a(base, Kind.CONSTANT) and nodes[base].type != OUTSIDE and base not in filled:
            filled.add(base)
            found[at] = [each.output for each in nodes[base].outputs]
    return found


def _idle_modules(record: Record) -> list[int]:
    busy = {node.call for node in record.nodes} | {call.caller for call in record.calls}
    ran = {call.module for at, call in enumerate(record.calls) if at in busy}
    return [module for module in dict.fromkeys(call.module for call in record.calls) if module not in ran]


def _idle_layers(graph: Graph) -> list[IdleLayer]:
    assert isinstance(graph.details, Recorded)
    record, found = graph.details.record, []
    names = _dotted_names(record)
    has_scope = {0, *(node.variable.module for node in record.nodes if node.variable)}
    for at in _idle_modules(record):
        if at not in has_scope and (options := _options(record.modules[at])):
            scope = graph.layer_scopes[names[at]][0]
            label = names[at].removeprefix(f"{names[graph.details.modules.get(scope, 0)]}.")
            found.append(IdleLayer(scope, label, record.modules[at].cls, options))
    return found


def _unseen(graph: Graph, bookkeeping: Bookkeeping) -> list[str]:
    record = record_of(graph)
    unseen = [
        "The values of weights and other tensors, and what one forward call does not run: initializers, the loss, "
        "and the paths that other inputs or another mode take."
    ]
    if hidden := sorted({node.type for node in record.nodes if HIDDEN in str(node.settings)}):
        unseen.append(f"Numbers that the record leaves out, in case they are data: those given to {some(hidden, 5)}.")
    if idle := sorted({record.modules[at].cls for at in _idle_modules(record) if not record.modules[at].settings}):
        unseen.append(f"The settings of layers that ran no op: {some(idle, 5)}.")
    return unseen


def _bookkeeping(plumbing: Container[int], graph: Graph, flows: Flows) -> Bookkeeping:
    """An op that only keeps a variable up to date, as batch norm's counter is, is not the model."""
    roles: list[Role] = [PLUMBING if at in plumbing else MODEL for at in range(len(graph))]
    updates: dict[int, list[int]] = {}
    for at, node in enumerate(nodes_of(graph)):
        for variable in node.writes:
            updates.setdefault(variable, []).append(at)
    for at, node in reversed(list(enumerate(nodes_of(graph)))):
        is_upkeep = node.writes and len(node.outputs) == len(node.writes)
        if is_upkeep and all(roles[taker] == OPTIMIZER for taker in graph.consumers[at]):
            roles[at] = OPTIMIZER
    return Bookkeeping(roles, find_uses(graph, flows, roles), updates=updates)
