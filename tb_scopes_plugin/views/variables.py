"""The Variables table."""

from __future__ import annotations

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.analysis.variables import Variable
from tb_scopes_plugin.views.document import Document, Json
from tb_scopes_plugin.views.paging import Page
from tb_scopes_plugin.views.tables import Query, to_csv

_COLUMNS = ("name", "scope", "declared_in", "dtype", "shape", "parameters", "bytes", "trainable", "trainable_inferred")
_MOST_USES = 20


def variable_json(analysis: Analysis, variable: Variable, most_uses: int | None = None) -> Json:
    names = analysis.graph.names
    return {
        "name": variable.name,
        "node": names[variable.node],
        "name_inferred": variable.name_inferred,
        "dtype": variable.dtype,
        "shape": variable.shape,
        "parameters": variable.parameters,
        "bytes": variable.bytes,
        "trainable": variable.trainable,
        "trainable_inferred": variable.trainable_inferred,
        "slot_of": None if variable.slot_of is None else analysis.name(variable.slot_of),
        "declared_in": variable.declared_in,
        "scope": variable.home,
        "used_by": [names[use] for use in variable.uses[:most_uses]],
        "use_count": len(variable.uses),
        "shared": variable.shared,
    }


def _rows(analysis: Analysis, query: Query, slots: bool) -> list[Variable]:
    rows = [v for v in analysis.variables.values() if (slots or v.slot_of is None) and query.matches(v.name, v.home)]
    return query.sorted(
        rows,
        {
            "name": lambda v: v.name,
            "scope": lambda v: v.home,
            "parameters": lambda v: v.parameters,
            "bytes": lambda v: v.bytes,
            "dtype": lambda v: v.dtype,
            "trainable": lambda v: v.trainable,
            "shared": lambda v: v.shared,
            "slot_of": lambda v: None if v.slot_of is None else analysis.name(v.slot_of),
            "uses": lambda v: len(v.uses),
        },
    )


def variables_json(document: Document, query: Query, slots: bool, page: Page) -> Json:
    analysis = document.analysis
    reply = page.of("variables", _rows(analysis, query, slots), lambda v: variable_json(analysis, v, _MOST_USES))
    return {**reply, "weights": document.loaded.weights.total}


def variables_csv(document: Document, query: Query, slots: bool) -> str:
    rows = (variable_json(document.analysis, variable) for variable in _rows(document.analysis, query, slots))
    return to_csv([*_COLUMNS, "shared", "slot_of", "used_by"], rows)
