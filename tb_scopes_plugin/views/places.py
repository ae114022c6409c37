"""The scope and the unique path of everything that a view draws."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.analysis.variables import Variable
from tb_scopes_plugin.graph.model import scope_of
from tb_scopes_plugin.graph.nodes import unique

_DEEPEST = 200
_PART = re.compile(r"part_\d+")


@dataclass(frozen=True)
class Places:
    parents: dict[str, str]  # of every scope but the root, "", parents first
    scope: dict[int, str]  # by head
    path: dict[int, str]
    head_at: dict[str, int]  # by path; -1 for a scope


def place(analysis: Analysis, heads: list[int], coupled: bool) -> Places:
    names = analysis.graph.names
    drawn = [node for node, head in enumerate(heads) if node == head]
    moved = {v.node: v for v in analysis.variables.values() if coupled and heads[v.node] == v.node}
    scopes = {node: names[node].rpartition("/")[0] for node in drawn}
    scopes.update({node: variable.home for node, variable in moved.items()})
    parents: dict[str, str] = {}
    too_deep = {}
    for scope in dict.fromkeys(scopes.values()):
        if len(scope) > _DEEPEST and scope.count("/") > _DEEPEST:
            too_deep[scope] = scope = "/".join(scope.split("/")[:_DEEPEST])
        missing = []
        while scope and scope not in parents:
            missing.append(scope)
            scope = scope_of(scope)
        parents.update((scope, scope_of(scope)) for scope in reversed(missing))
    if too_deep:
        scopes = {node: too_deep.get(scope, scope) for node, scope in scopes.items()}

    paths = {node: names[node] for node in drawn if node not in moved and names[node] not in parents}
    head_at = {"": -1, **dict.fromkeys(parents, -1), **{path: node for node, path in paths.items()}}
    leaves = Counter((variable.home, variable.name.rpartition("/")[2]) for variable in moved.values())
    counts: dict[str, int] = {}
    for node in [node for node in drawn if node not in paths]:
        if node in moved:
            label = _variable_label(moved[node], leaves)
            if join(scopes[node], label) in head_at:
                label = f"({label})"
        else:  # an op with the name of a scope goes inside it, as in the Graphs tab
            scopes[node], label = names[node], f"({names[node].rpartition('/')[2]})"
        paths[node] = unique(join(scopes[node], label), head_at, counts)
        head_at[paths[node]] = node
    return Places(parents, scopes, paths, head_at)


def join(scope: str, label: str) -> str:
    return f"{scope}/{label}" if scope else label


def _variable_label(variable: Variable, leaves: Counter[tuple[str, str]]) -> str:
    """Its last name, or as much more as sets it apart from the others in its home."""
    parts = variable.name.split("/")
    if variable.home and variable.name.startswith(variable.home + "/"):
        return variable.name[len(variable.home) + 1 :] or "(unnamed)"
    is_ambiguous = leaves[variable.home, parts[-1]] > 1 or _PART.fullmatch(parts[-1])
    return "/".join(parts[-2:]) if is_ambiguous else parts[-1]
