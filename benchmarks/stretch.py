"""Makes a model of any depth from a three-block one that TensorFlow built, by repeating its middle block.

TensorFlow itself needs many minutes for a million nodes.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from tensorboard.compat.proto import variable_pb2

_BLOCK = re.compile(r"stage_0([/_])block_([012])")
# Nodes that belong to a block, but that TensorFlow names with a counter.
_COUNTED = re.compile(r"(gradients/AddN|save/Assign)(?:_\d+)?")


def block_name(index: int, separator: str) -> str:
    return f"stage_{index // 12}{separator}block_{index % 12}"


def blocks_for(template: Any, nodes: int) -> int:
    per_block = list(_owners(template.graph_def).values()).count(1)
    return max(3, 3 + round((nodes - len(template.graph_def.node)) / per_block))


def stretch(template: Any, blocks: int) -> Any:
    """A copy of the MetaGraphDef `template` with so many blocks."""
    owners = _owners(template.graph_def)
    counted = {name: index for index, name in enumerate(filter(_COUNTED.fullmatch, owners))}

    def shifts(owner: int | None) -> range:
        """How far each copy of a node lies from the original, in blocks."""
        return range(blocks - 2) if owner == 1 else range(blocks - 3, blocks - 2) if owner == 2 else range(1)

    def shifted(text: str, shift: int) -> str:
        if match := _BLOCK.search(text):
            return text.replace(match[0], block_name(int(match[2]) + shift, match[1]))
        if (match := _COUNTED.search(text)) and match[0] in counted:
            block = (owners[match[0]] or 0) + shift
            # The three blocks have the same nodes, so a node is known by its rank among those of its kind and block.
            return text.replace(match[0], f"{match[1]}_{1000 + block * len(counted) + ranks[match[0]]}")
        return text

    def gathered(names: Iterable[str]) -> list[str]:
        return [shifted(name, shift) for name in names for shift in shifts(owners.get(_node_name(name)))]

    ranks = {
        name: rank
        for block in range(3)
        for kind in ("gradients/", "save/")
        for rank, name in enumerate(name for name in counted if owners[name] == block and name.startswith(kind))
    }
    result = type(template)(meta_info_def=template.meta_info_def)
    result.graph_def.versions.CopyFrom(template.graph_def.versions)
    for owner, run in groupby(template.graph_def.node, lambda node: owners.get(node.name)):
        nodes = list(run)
        for shift in shifts(owner):
            for node in nodes:
                copy = result.graph_def.node.add()
                copy.CopyFrom(node)
                if owner is None:
                    copy.input[:] = gathered(node.input)
                else:
                    copy.name = shifted(node.name, shift)
                    copy.input[:] = [shifted(name, shift) for name in node.input]
                    for strings in _names_in_attrs(copy):
                        strings[:] = [shifted(text.decode(), shift).encode() for text in strings]
    _mend_lists(result.graph_def)

    for key, collection in template.collection_def.items():
        if collection.HasField("node_list"):
            result.collection_def[key].node_list.value.extend(gathered(collection.node_list.value))
        for data in collection.bytes_list.value:
            variable = variable_pb2.VariableDef.FromString(data)
            names = {field.name: value for field, value in variable.ListFields() if isinstance(value, str)}
            for shift in shifts(owners.get(_node_name(variable.variable_name))):
                moved = {field: shifted(name, shift) for field, name in names.items()}
                copy = variable_pb2.VariableDef(trainable=variable.trainable, **moved)
                result.collection_def[key].bytes_list.value.append(copy.SerializeToString())
    return result


def _node_name(reference: str) -> str:
    return reference.lstrip("^").partition(":")[0]


def _owners(graph_def: Any) -> dict[str, int]:
    """The block of each node that has one."""
    owners = {}
    for node, following in zip(graph_def.node, graph_def.node[1:], strict=False):
        # A sum of gradients comes just before the gradient op that reads it.
        telling = {"gradients/AddN": following.name, "save/Assign": "".join(node.input[:1])}
        counted = _COUNTED.fullmatch(node.name)
        if match := _BLOCK.search(telling[counted[1]] if counted else node.name):
            owners[node.name] = int(match[2])
    return owners


def _names_in_attrs(node: Any) -> Iterator[Any]:
    if "_class" in node.attr:
        yield node.attr["_class"].list.s
    if node.op == "Const":
        yield node.attr["value"].tensor.string_val


def _mend_lists(graph_def: Any) -> None:
    """Brings the merge's count and the Saver's lists into line with their new inputs."""
    nodes = {node.name: node for node in graph_def.node if node.name.startswith(("save/", "Merge/"))}
    merge, save, restore = nodes["Merge/MergeSummary"], nodes["save/SaveV2"], nodes["save/RestoreV2"]
    merge.attr["N"].i = len(merge.input)
    variables = {name: index for index, name in enumerate(save.input[3:])}
    for op in (save, restore):
        op.attr["dtypes"].list.type[:] = [op.attr["dtypes"].list.type[0]] * len(variables)
        for source, values in zip(op.input[1:], ([*map(str.encode, variables)], [b""] * len(variables)), strict=False):
            nodes[source].attr["value"].tensor.string_val[:] = values
            nodes[source].attr["value"].tensor.tensor_shape.dim[0].size = len(values)
            nodes[source].attr["_output_shapes"].list.shape[0].dim[0].size = len(values)
    shapes = restore.attr["_output_shapes"].list.shape
    while len(shapes) < len(variables):
        shapes.add(unknown_rank=True)
    for node in nodes.values():
        if node.op == "Assign":
            node.input[1] = f"save/RestoreV2:{variables[node.input[0]]}"
