"""Parameters and bytes of any set of nodes. A variable is in one place, so a shared one counts once."""

from __future__ import annotations

import numpy as np

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.analysis.variables import Variable
from tb_scopes_plugin.graph.model import Nodes

KEYS = ("parameters", "bytes", "frozen", "slot_parameters", "slot_bytes", "variables", "unknown")


class Weights:
    def __init__(self, analysis: Analysis) -> None:
        graph = analysis.graph
        rows = {node: _row(variable) for node, variable in analysis.variables.items()}
        if graph.framework == "keras":
            rows.update(dict.fromkeys(graph.with_attr("_weights_unknown"), (0, 0, 0, 0, 0, 0, 1)))
        self._row_of = np.full(len(graph), -1, dtype=np.int64)
        self._row_of[list(rows)] = np.arange(len(rows))
        self._table = np.array(list(rows.values()), dtype=np.float64).reshape(-1, len(KEYS))
        self.total = self.of(np.array(list(rows), dtype=np.int64))

    def of(self, nodes: Nodes) -> dict[str, int]:
        rows = self._row_of[nodes]
        return dict(zip(KEYS, map(int, self._table[rows[rows >= 0]].sum(axis=0)), strict=True))


def _row(variable: Variable) -> tuple[int, ...]:
    parameters, size = variable.parameters or 0, variable.bytes or 0
    if not variable.is_weight:
        return 0, 0, 0, parameters, size, 0, 0
    return parameters, size, parameters * (variable.trainable is False), 0, 0, 1, variable.parameters is None
