"""Branches that share no data until they meet, such as the two towers of a model with two inputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from tb_scopes_plugin.views.item import Item
from tb_scopes_plugin.views.links import Pairs


@dataclass(eq=False, slots=True)
class _Branch:
    places: list[int]
    has_layer: bool


def _meetings(
    items: Sequence[Item], pairs: Pairs, branch_of: dict[int, _Branch]
) -> Iterator[tuple[int, list[_Branch]]]:
    """Each item with the branches that meet in it, longest first. They are then one, which `branch_of` tells."""
    sources: dict[int, list[int]] = {}
    for source, target in pairs:
        sources.setdefault(target, []).append(source)
    for at, item in enumerate(items):
        met = list(dict.fromkeys(branch_of[source] for source in sources.get(at, ())))
        met.sort(key=lambda branch: -len(branch.places))
        yield at, met
        whole = met[0] if met else _Branch([], has_layer=False)
        added = [*(place for branch in met[1:] for place in branch.places), at]
        whole.places += added
        whole.has_layer = item.head < 0 or any(branch.has_layer for branch in met)
        branch_of.update(dict.fromkeys(added, whole))


def untangled(items: Sequence[Item], pairs: Pairs) -> list[Item]:
    """One branch after the other, where a framework ran them in turns."""
    branch_of: dict[int, _Branch] = {}
    if max(sum(branch.has_layer for branch in met) for _, met in _meetings(items, pairs, branch_of)) < 2:
        return list(items)
    branches = dict.fromkeys(branch_of[at] for at in range(len(items)))
    return [items[at] for branch in branches for at in branch.places]


def waiting_branches(items: Sequence[Item], pairs: Pairs) -> list[int]:
    """For each gap between the items, first and last included: how many branches with a layer go on beyond it."""
    changes = [0] * (len(items) + 1)
    if all(item.head >= 0 for item in items):
        return changes
    for at, met in _meetings(items, pairs, {}):
        for branch in met:
            if branch.has_layer:
                changes[branch.places[-1] + 1] += 1
                changes[at + 1] -= 1
    return list(accumulate(changes))
