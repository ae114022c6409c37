"""Which initializers are variables, and why their total may not be the original model's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from onnx import ModelProto

from tb_scopes_plugin.frameworks.onnx import ops, values
from tb_scopes_plugin.frameworks.onnx.paths import DOTTED, namespace_of
from tb_scopes_plugin.frameworks.onnx.steps import Flat, Step
from tb_scopes_plugin.graph.declared import BUFFER, Declared
from tb_scopes_plugin.graph.shapes import Shape, size_of
from tb_scopes_plugin.words import counted, some

_SIGNATURE = "pkg.torch.export.ExportedProgram.graph_signature"
_LISTED = re.compile(r"(PARAMETER|BUFFER)\b[^\n]*?target='([^']+)'")
MADE_UP = re.compile(r"onnx::\w+|(val_)?\d+|scalar_tensor_default\w*|.*const_fold_opt__\d+.*|.*_weights_fused_bn.*")
_MAY_DIFFER = "so the total may differ from the original model's"

FOLDED = f"Some initializers are the exporter's own: folded or transposed weights, or plain constants, {_MAY_DIFFER}."
MERGED = f"The exporter stored equal weights once, whether or not they were tied, {_MAY_DIFFER}."
DROPPED = f"The exporter folded, merged, renamed or dropped some of the model's parameters, {_MAY_DIFFER}."
QUANTIZED = f"Quantized weights count as variables, and so do their floating-point scales, {_MAY_DIFFER}."
CONSTANTS = (
    f"This file has its weights in Constant ops. They count as variables, and other constants may too, {_MAY_DIFFER}."
)

Takers = list[tuple[Step, int]]  # each with the position of the input


@dataclass
class Variables:
    declared: dict[int, Declared] = field(default_factory=dict)
    unlisted: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    has_all: bool = False  # the exporter lists the model's parameters, and each is there


def declare(model: ModelProto, flat: Flat) -> Variables:
    """The step of each variable gets the op type of one."""
    found, steps, taken_at = Variables(), flat.steps, flat.takers()
    takers = {at: [(steps[taker], position) for taker, position in pairs] for at, pairs in taken_at.items()}
    signature = next((values.text(entry.value) for entry in model.graph.metadata_props if entry.key == _SIGNATURE), "")
    listed = {name: kind for kind, name in _LISTED.findall(signature)}
    for at, step in enumerate(steps):
        if step.op == ops.INITIALIZER and (declared := _variable(step, takers.get(at, []), listed)):
            found.declared[at] = declared
    _add_constants(found, flat, takers)
    for at in found.declared:
        steps[at].op = ops.WEIGHT
    _add_aliases(flat, found.declared)
    _compare_with_list(found, [name for name, kind in listed.items() if kind == "PARAMETER"])

    fed = [at for at in flat.inputs if any(_must_be_weight(*taker) for taker in takers.get(at, ()))]
    if fed:
        found.unlisted = {taker for at in fed for taker, _ in taken_at[at]}
        names = some([steps[at].name for at in fed])
        found.notes.append(f"Layers take inputs of the graph as weights, which the total leaves out: {names}.")
    return found


def _must_be_weight(step: Step, position: int) -> bool:
    return position in ops.WEIGHTS_AT.get(step.op, ()) and (step.op != "Gemm" or position == 2)


def _variable(step: Step, takers: Takers, listed: Mapping[str, str]) -> Declared | None:
    if step.tensor is None:
        return None
    stored = values.described(step.tensor)
    # The newer exporter names a folded array after the op that it replaces, so only its list tells that from a weight.
    is_name_made_up = step.name not in listed if listed else bool(MADE_UP.fullmatch(step.name))
    declared = Declared(step.name, stored.dtype, stored.shape, is_name_made_up=is_name_made_up)
    if stored.dtype is None:  # `add_onnx_graph` logs only its name
        is_taken_as_weight = any(position in ops.WEIGHTS_AT.get(taker.op, ()) for taker, position in takers)
        if not DOTTED.fullmatch(step.name) and not is_taken_as_weight:
            return None
    elif not values.is_float(stored.dtype):
        return _quantized(declared, takers)
    is_scale = _is_scale(takers)
    if listed.get(step.name) == "BUFFER" or _is_statistic(takers) or is_scale:
        declared.kind, declared.trainable = BUFFER, False
    if is_scale:
        declared.doubt = QUANTIZED
    elif stored.dtype and (is_name_made_up or (not listed and _is_literal(step.name, stored.shape))):
        declared.doubt = FOLDED
    elif any(_has_batch_norm_folded_in(taker) for taker, _ in takers):
        declared.doubt = DROPPED
    return declared


def _is_scale(takers: Takers) -> bool:
    """Whether only ops of quantization take it, and never as their data."""
    return bool(takers) and all(position and taker.op in ops.DEQUANTIZES | ops.QUANTIZES for taker, position in takers)


def _is_statistic(takers: Takers) -> bool:
    return bool(takers) and all(position in ops.STATISTICS_AT.get(taker.op, ()) for taker, position in takers)


def _has_batch_norm_folded_in(step: Step) -> bool:
    return step.node is not None and step.op in ops.PRODUCTS and "batch_norm" in namespace_of(step.node)


def _is_literal(name: str, shape: Shape | None) -> bool:
    """tf2onnx makes an initializer of every literal, under the name of its tensor."""
    return name.endswith(":0") and size_of(shape) == 1


def _quantized(declared: Declared, takers: Takers) -> Declared | None:
    """Other integers are shapes, indices and zero points."""
    declared.doubt = QUANTIZED
    for step, position in takers:
        if step.op in ops.PACKED_PRODUCTS and position == 1:
            declared.shape = (step.number("K", 0) or None, step.number("N", 0) or None)
            declared.dtype = f"uint{step.number('bits', 4)}"
            return declared
        is_table = step.op == "Gather" and not position and declared.dtype in ("int8", "uint8")
        is_bias = (step.op, position) in (("QLinearConv", 8), ("com.microsoft::QGemm", 6))
        is_factor = ops.FACTOR_AT.get(step.op) == position and declared.dtype not in ("int32", "int64")
        if (is_table and len(declared.shape or ()) == 2) or is_bias or is_factor:
            return declared
        if step.op in ops.DEQUANTIZES and not position:
            return declared
    return None


def _add_constants(found: Variables, flat: Flat, takers: Mapping[int, Takers]) -> None:
    """PaddlePaddle's exporter, for one, writes its weights as Constant ops."""
    constants = {
        at: declared
        for at, step in enumerate(flat.steps)
        if step.op == "Constant" and step.outputs and (declared := _variable(step, takers.get(at, []), {}))
        if (size_of(declared.shape) or 0) > 1 or any(_must_be_weight(*taker) for taker in takers.get(at, ()))
    }
    has_weight = {id(step) for at in found.declared for step, position in takers.get(at, ()) if position == 1}

    def is_factor(step: Step, position: int) -> bool:
        """Beside a weight that the file declares, a constant may be the data, such as an RNN's first state."""
        is_data = id(step) in has_weight and position not in (1, 2, 3)
        return step.op in ops.PRODUCTS | ops.RECURRENT and not is_data

    factors = [at for at in constants if any(is_factor(*taker) for taker in takers.get(at, ()))]
    if factors and found.declared:
        names = some([flat.steps[at].outputs[0] for at in factors])
        found.notes.append(f"Products take Constant ops as weights, which the total leaves out: {names}.")
    elif factors:
        for at, declared in constants.items():
            declared.name = flat.steps[at].name = flat.steps[at].outputs[0]
            declared.doubt = CONSTANTS
        found.declared = constants


def _add_aliases(flat: Flat, declared: Mapping[int, Declared]) -> None:
    """PyTorch's older exporter hands a weight on under the name of each other that had the same values."""
    aliases: dict[int, list[str]] = {}
    for step in flat.steps:
        source = step.input(0) if step.op == "Identity" and step.outputs and not step.body else None
        if source and source[0] in declared and not step.name.startswith("/"):
            aliases.setdefault(source[0], []).append(step.outputs[0])
    for at, names in aliases.items():
        if any(DOTTED.fullmatch(name) or MADE_UP.fullmatch(name) for name in names):
            declared[at].aliases, declared[at].doubt = tuple(names), MERGED


def _compare_with_list(found: Variables, parameters: list[str]) -> None:
    """PyTorch's newer exporter lists the model's parameters, without their shapes."""
    names = {declared.name for declared in found.declared.values()}
    absent = [name for name in parameters if name not in names]
    if not absent:
        found.has_all = bool(parameters)
        return
    found.notes.append(
        f"The exporter lists {counted(len(parameters), 'parameter')}, and the file has no initializer "
        f"for {len(absent):,} of them: {some(absent)}."
    )
    if not any(declared.doubt for declared in found.declared.values()):
        for declared in found.declared.values():
            declared.doubt = DROPPED
