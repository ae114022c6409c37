"""The oddities of graphs from PyTorch's `add_graph`."""

from __future__ import annotations

import re
from dataclasses import replace

from tb_scopes_plugin.graph.model import Declared, Graph, scope_of
from tb_scopes_plugin.graph.nodes import Listing

GET_ATTR = "prim::GetAttr"
_ATTRIBUTE = re.compile(r"name\s*:\s*([^\s,}]+)")
NOTE = "PyTorch's add_graph logs neither the shapes of parameters nor which of them are trained."


def is_pytorch(listing: Listing) -> bool:
    return any(op == "IO Node" or op.startswith(("aten::", "prim::")) for op in set(listing.ops))


def without_dangling_inputs(listing: Listing) -> Listing:
    """PyTorch leaves modules out of the graph but keeps the inputs that name them."""
    known = {"", *listing.names}
    return replace(listing, inputs=[name for name in listing.inputs if name in known])


def declare_parameters(graph: Graph) -> None:
    """Each call of a module fetches its parameters again, as `<module>/<attribute>/<value>`."""
    by_name: dict[str, list[int]] = {}
    for node in graph.by_op.get(GET_ATTR, ()):
        if any(graph.ops[consumer] != GET_ATTR for consumer in graph.consumers[node]):
            name, attribute = graph.names[node], _ATTRIBUTE.search(str(graph.attr(node, "attr")))
            if attribute and scope_of(name).rpartition("/")[2] == attribute[1]:
                name = scope_of(name)
            by_name.setdefault(name, []).append(node)
    for name, (node, *aliases) in by_name.items():
        graph.declared[node] = Declared(name, None, graph.shape(node) or None, aliases=tuple(aliases))
