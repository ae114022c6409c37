"""What one forward pass of the model costs: FLOPs, and the bytes of the tensors that it makes."""

from __future__ import annotations

import logging
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tb_scopes_plugin.analysis.alternatives import lesser_branches, lesser_signatures
from tb_scopes_plugin.graph.example import Example
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import CONTROL, Graph, Mask, listed
from tb_scopes_plugin.graph.nesting import Nesting, find_nesting
from tb_scopes_plugin.graph.shapes import HANDLES, Output, dtype_bytes, size_of
from tb_scopes_plugin.graph.walk import spread
from tb_scopes_plugin.words import counted, some

Amounts = dict[int, int | None]  # by node; None where unknown

_INPUTS = (Kind.ARGUMENT, Kind.SOURCE, Kind.BOUNDARY)
_MAKES_NO_TENSOR = (
    *_INPUTS,
    *(Kind.CONSTANT, Kind.PASS, Kind.PACKING, Kind.LISTS, Kind.JOIN, Kind.EXIT, Kind.NEXT_ITERATION),
    *(Kind.LOOP, Kind.BRANCH, Kind.WRITE, Kind.GROUP, Kind.ASSERT, Kind.QUEUE),
)
_USUAL_WIDTH = 4  # bytes
_LARGEST = 2**63  # more than this is damage


@dataclass(frozen=True)
class Cost:
    flops: Amounts
    activation_bytes: Amounts
    notes: list[str]  # what the totals assume or leave out, as sentences
    apart: Collection[int] = ()  # ops of a branch or signature that the totals do not take
    without_dtype: Collection[int] = ()  # ops whose bytes rest on a usual width
    batch_assumed: bool = False  # an unknown batch size counts as 1
    shapes_inferred: bool = False
    is_partial: bool = False  # ops are missing, as when the file is cut off

    def total(self, amounts: Amounts) -> tuple[int | None, int]:
        """The sum, which is None if nothing of it is known, and the number of ops that it leaves out."""
        taken = [amount for node, amount in amounts.items() if node not in self.apart]
        known, unknown = sum(filter(None, taken)), taken.count(None) + self.is_partial
        return None if unknown and not known else known, unknown


def find_cost(graph: Graph, is_model: Mask) -> Cost:
    """`is_model` has the model's ops, without its variables and their reads."""
    try:
        return _find_cost(graph, is_model)
    except Exception as error:  # the picture must not depend on it
        logging.getLogger(__name__).debug("Working out the cost failed", exc_info=True)
        graph.problems.append(f"its cost could not be worked out ({type(error).__name__}: {error})")
        return Cost({}, {}, ["The cost of this graph could not be worked out."], is_partial=True)


def _find_cost(graph: Graph, is_model: Mask) -> Cost:
    computes = is_model & ~graph.kind_mask(*_MAKES_NO_TENSOR)
    example = graph.dialect.example(graph)
    stated = graph.dialect.flops(graph)
    if stated is None:
        flops: Amounts = dict.fromkeys(listed(computes & ~graph.mask(graph.repeats)) or graph.declared)
    else:
        flops = {node: _sane(stated[node]) for node in stated if is_model[node]}
    outputs = _new_tensors(graph, example, listed(computes & _follows_from_data(graph, is_model, flops)))
    sizes = {node: size for node in outputs if (size := _bytes_of(outputs[node])) != 0}
    # A log of weights alone tells nothing of the tensors between them.
    if stated is None and len(graph) == len(graph.declared):
        sizes = dict.fromkeys(graph.declared)
    without_dtype = [node for node, size in sizes.items() if size and not all(each.dtype for each in outputs[node])]
    notes = ["The batch size is unknown, and counts as 1."] * example.batch_assumed
    notes += [f"Where the log holds no dtype, a value counts as {_USUAL_WIDTH} bytes."] * bool(without_dtype)
    notes += _unknown_notes(graph, flops, is_stated=stated is not None)

    nestings = {node: nesting for node, nesting in find_nesting(graph).items() if node in flops or node in sizes}
    per_pass = dict(flops)
    open_loops = _repeat_loops(graph, example, nestings, flops, sizes)

    def weigh(nodes: Collection[int]) -> tuple[int, ...]:
        """An op of unknown cost may outweigh all others, so a branch that has one is never passed over."""
        amounts = [flops.get(node, 0) for node in nodes]
        return None in amounts, sum(filter(None, amounts)), sum(sizes.get(node) or 0 for node in nodes)

    apart = lesser_branches(nestings, weigh)
    if any(flops.get(node, 0) != 0 for node in apart):
        notes.append("Of the branches of each condition, only the costliest counts.")
    signature, others = lesser_signatures(graph, {*flops, *sizes} - apart, lambda nodes: weigh(nodes)[:2])
    if others:
        notes.append(f"Of the signatures, only the costliest counts: {signature}.")
    apart |= others
    notes += _loop_notes(graph, {node: loop for node, loop in open_loops.items() if node not in apart}, per_pass)
    notes += ["The file is cut off, so the totals leave out whatever followed."] * graph.is_partial
    is_inferred = any(output.inferred for node in flops for output in example.outputs(node))
    return Cost(
        flops,
        sizes,
        notes,
        apart=apart,
        without_dtype=without_dtype,
        batch_assumed=example.batch_assumed,
        shapes_inferred=is_inferred,
        is_partial=graph.is_partial,
    )


def _sane(amount: int | None) -> int | None:
    return amount if amount is not None and 0 <= amount < _LARGEST else None


def _new_tensors(graph: Graph, example: Example, nodes: list[int]) -> dict[int, Sequence[Output]]:
    """Each op's outputs, or those that the log says it allocated. An op that allocated none is left out."""
    allocated = graph.dialect.allocated(graph)
    return {node: allocated.get(node) or example.outputs(node) for node in nodes if allocated.get(node, True)}


def _bytes_of(outputs: Sequence[Output]) -> int | None:
    total = 0
    for output in outputs:
        if output.dtype not in HANDLES:
            size, width = size_of(output.shape), dtype_bytes(output.dtype) if output.dtype else _USUAL_WIDTH
            if size is None or width is None:
                return None
            total += size * width
    return total if outputs else None


def _follows_from_data(graph: Graph, is_model: Mask, layers: Collection[int]) -> Mask:
    """Arithmetic on shapes, or on weights alone, makes no activations."""
    is_leaf = ~graph.mask(graph.dst[graph.port != CONTROL]) & ~graph.kind_mask(Kind.CONSTANT, Kind.PACKING)
    starts = is_model & (is_leaf | graph.kind_mask(*_INPUTS, Kind.LAYER, Kind.RANDOM) | graph.mask(layers))
    passes = is_model & ~graph.kind_mask(Kind.SHAPE_ONLY)
    return spread(graph.consumers, starts, passes)


def _repeat_loops(graph: Graph, example: Example, nestings: Mapping[int, Nesting], *tables: Amounts) -> dict[int, int]:
    """Multiplies what lies in loops. Returns each op whose loop runs an unknown number of times, with that loop."""
    loops = {level.control for nesting in nestings.values() for level in nesting if level.branch is None}
    trips = {loop: example.trips(loop) for loop in loops}
    open_loops = {}
    for node, nesting in nestings.items():
        around = [level.control for level in nesting if level.branch is None]
        if unknown := [loop for loop in around if trips[loop] is None]:
            open_loops[node] = unknown[0]
        for table in tables:
            if amount := table.get(node):
                table[node] = None if unknown else _sane(amount * math.prod(trips[loop] or 0 for loop in around))
    return open_loops


def _unknown_notes(graph: Graph, flops: Amounts, is_stated: bool) -> list[str]:
    unknown = [graph.ops[node] for node, amount in flops.items() if amount is None]
    if not unknown:
        return []
    if not is_stated:
        return ["This log does not tell the FLOPs of its ops."]
    types = some([graph.dialect.label_of(op) for op in dict.fromkeys(unknown)], 5)
    return [f"FLOPs leave out {counted(len(unknown), 'op')} whose shapes or workings the log does not tell: {types}."]


def _loop_notes(graph: Graph, open_loops: Mapping[int, int], per_pass: Amounts) -> list[str]:
    if not open_loops:
        return []
    loops = dict.fromkeys(open_loops.values())
    names = [
        graph.names[loop] if graph.is_a(loop, Kind.LOOP) else graph.scopes.path[graph.scope[loop]] for loop in loops
    ]
    note = f"The totals leave out loops that run an unknown number of times: {some(names)}."
    once = [per_pass.get(node, 0) for node in open_loops]
    if any(once):
        note += f" One pass through each is {'at least ' * (None in once)}{sum(filter(None, once)):,} FLOPs in all."
    return [note]
