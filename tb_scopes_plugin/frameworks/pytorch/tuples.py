"""TorchScript hands several tensors on as a tuple, and the log has a node for each output of an op."""

from __future__ import annotations

import re

from tb_scopes_plugin.frameworks.pytorch import dialect
from tb_scopes_plugin.graph.builder import Columns
from tb_scopes_plugin.graph.model import Graph

_IS_RANDOM = re.compile(r"dropout|rand|bernoulli|normal|multinomial")


def wire_through(columns: Columns) -> dict[int, list[int]]:
    """Connects each reader of a tuple's item to the op that made the item. Otherwise every item would feed all readers.

    Returns each op that makes a list, such as `chunk`, with the nodes that unpack its items.
    """
    starts = columns.dst.searchsorted(range(len(columns.names) + 1)).tolist()
    src = columns.src.tolist()
    unpacked: dict[int, list[int]] = {}
    for node, op in enumerate(columns.ops):
        if op in dialect.UNPACKS and starts[node + 1] - starts[node] == 1:
            unpacked.setdefault(src[starts[node]], []).append(node)
    made_by: dict[int, tuple[int, int]] = {}
    lists: dict[int, list[int]] = {}
    for packed, items in sorted(unpacked.items(), key=lambda entry: entry[1][0]):
        packed = made_by.get(packed, (packed, 0))[0]
        parts = src[starts[packed] : starts[packed + 1]]
        if columns.ops[packed] not in dialect.PACKS:
            made_by.update({item: (packed, at) for at, item in enumerate(items)})
            columns.port[[starts[item] for item in items]] = range(len(items))
            if columns.ops[packed].startswith("aten::"):
                lists[packed] = items
        elif len(parts) == len(items):
            made_by.update({item: made_by.get(part, (part, 0)) for item, part in zip(items, parts, strict=True)})
    for edge, source in enumerate(src):
        if source in made_by:
            columns.src[edge], columns.port[edge] = made_by[source]
    return lists


def find_repeats(graph: Graph) -> dict[int, int]:
    """The nodes that stand for a further output of the op before them, each with the first."""
    repeats: dict[int, int] = {}
    for node in range(1, len(graph)):
        op, inputs = graph.ops[node], graph.inputs[node]
        is_same = (
            op == graph.ops[node - 1]
            and inputs == graph.inputs[node - 1]
            and graph.scope[node] == graph.scope[node - 1]
        )
        if is_same and inputs and op.startswith("aten::") and not _IS_RANDOM.search(op):
            repeats[node] = repeats.get(node - 1, node - 1)
    return repeats
