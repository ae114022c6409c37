"""RNNs in a record of `log_model`: which calls of a cell are no time steps."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from tb_scopes_plugin.frameworks.recorded.payload import Call, Module, Record
from tb_scopes_plugin.frameworks.tables import op_set

LAYERS = op_set("RNN SimpleRNN LSTM GRU ConvLSTM1D ConvLSTM2D ConvLSTM3D")
CELLS = op_set("SimpleRNNCell LSTMCell GRUCell ConvLSTMCell StackedRNNCells")
_TRIAL = "trial call"


class _First(NamedTuple):
    """An RNN's first call of a cell."""

    rnn: int  # its own call
    call: int


def with_trials_apart(record: Record, shape_only: Container[str]) -> tuple[Record, set[int]]:
    """Before its first step, an RNN tries its cell to learn the shape of the output, and drops the result.

    Such ops move to a module of their own, so that the cell's first call is the first step. Also gives those ops.
    """
    around = _first_calls(record)
    if not around:
        return record, set()
    needed = _needed(record, around, shape_only)
    # A constant that the steps use too may have been met first in the trial.
    steps = {around[call] for at in needed if record.nodes[at].inputs and (call := record.nodes[at].call) in around}
    trials = {call: first for call, first in around.items() if first not in steps}

    modules, calls, nodes = list(record.modules), list(record.calls), list(record.nodes)
    merged: dict[int, int] = {}  # by the RNN's call: the one that stands for all its trials
    for call, (rnn, _) in trials.items():
        if merged.setdefault(rnn, call) == call:
            modules.append(Module(_TRIAL, calls[rnn].module, modules[record.calls[rnn].module].cls, None, {}))
            calls[call] = Call(len(modules) - 1, rnn)
        calls[call] = calls[merged[rnn]]
    tried = {at: trials[node.call].rnn for at, node in enumerate(nodes) if node.call in trials}
    for at in reversed(range(len(nodes))):  # the slices that were cut for a trial alone
        for source, _ in nodes[at].inputs if at in tried else ():
            if source not in needed and nodes[source].inputs and nodes[source].call == tried[at]:
                tried[source] = tried[at]
    for at, rnn in tried.items():
        nodes[at] = replace(nodes[at], call=rnn if at in needed else merged[rnn])
    return replace(record, modules=modules, calls=calls, nodes=nodes), tried.keys() - needed


def _first_calls(record: Record) -> dict[int, _First]:
    """By call: the first call of a cell that it is or lies in, if the RNN makes further calls."""
    last = {call.caller: at for at, call in enumerate(record.calls)}
    seen: set[Call] = set()
    found: dict[int, _First] = {}
    for at, call in enumerate(record.calls):
        if call.caller in found:
            found[at] = found[call.caller]
        elif call.caller is not None and call not in seen and at < last[call.caller]:
            caller = record.modules[record.calls[call.caller].module]
            if caller.cls in LAYERS or record.modules[call.module].cls in CELLS:
                found[at] = _First(call.caller, at)
        seen.add(call)
    return found


def _needed(record: Record, around: dict[int, _First], shape_only: Container[str]) -> set[int]:
    """The ops whose values reach a later step, a variable, or anything outside the RNN."""
    rnns = {first.rnn for first in around.values()}
    needed = set() if record.failed is None else {record.failed}
    for at, node in reversed(list(enumerate(record.nodes))):
        may_be_dropped = node.call in around or (node.call in rnns and not node.writes)
        if (at in needed or not may_be_dropped) and node.type not in shape_only:
            needed.update(source for source, _ in node.inputs)
    return needed
