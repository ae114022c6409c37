"""Cuts a flat list of layers into blocks, at the points that all the data passes through."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

from tb_scopes_plugin.graph.walk import reach
from tb_scopes_plugin.views.branches import waiting_branches
from tb_scopes_plugin.views.item import Item
from tb_scopes_plugin.views.links import Pairs

_SIDE_INPUT_TAKERS = 3  # an input with so many, such as a mask, goes round the blocks and not through them
_LEAST_SPAN = 12  # from its first taker to its last
_MOST_BETWEEN = 100
_INSIDE_A_LAYER = 1000  # the width of the gaps between a variable and its first use, so that no cut falls there


def widths(items: Sequence[Item], pairs: Pairs, inputs: int) -> list[int]:
    """For each gap between the items, first and last included: how many items' results cross it.

    The result of a branch that only waits to meet another does not count. Nor do the first `inputs` items, which are
    the graph's own, until something has taken them.
    """
    fed = {target for _, target in pairs}
    takers: dict[int, list[int]] = {}
    for source, target in pairs:
        takers.setdefault(source, []).append(target)
    changes = [0] * (len(items) + 2)
    flow: Pairs = []
    for source, targets in takers.items():
        start = min(targets) if source < inputs else source
        is_far = max(targets) - start > len(items) // 2
        is_side_input = is_far and (source not in fed or len(targets) >= _SIDE_INPUT_TAKERS)
        is_side_input = is_side_input or _is_taken_again_and_again(sorted(targets), takers)
        if items[source].kind == "variable":  # it stays with the op that takes it first
            changes[source + 1] += _INSIDE_A_LAYER
            changes[min(targets) + 1] -= _INSIDE_A_LAYER
        elif not is_side_input:
            changes[start + 1] += 1
            changes[max(targets) + 1] -= 1
            flow += [(source, target) for target in targets]
    gaps = zip(accumulate(changes), waiting_branches(items, flow), strict=False)
    return [crossing - max(branches - 1, 0) for crossing, branches in gaps]


def _is_taken_again_and_again(targets: list[int], takers: dict[int, list[int]]) -> bool:
    """As an encoder's output is by a decoder's blocks. The branches of one block take their input side by side."""
    if len(targets) < _SIDE_INPUT_TAKERS or targets[-1] - targets[0] < _LEAST_SPAN:
        return False
    steps = pairwise(targets[:_SIDE_INPUT_TAKERS])
    return all(b in reach([a], lambda at: takers.get(at, ()), b.__ge__, _MOST_BETWEEN) for a, b in steps)


def blocks_of(crossing: Sequence[int]) -> list[range]:
    """The shortest stretches that the data enters at one point and leaves at one. A plain layer is a block of one."""
    last = len(crossing) - 1
    return _between([at for at, width in enumerate(crossing) if at in (0, last) or width <= 1])


def chains_of(count: int, pairs: Pairs) -> list[range]:
    """The longest stretches in which each item feeds the next, and nothing forks or joins on the way."""
    gives, takes = Counter(source for source, _ in pairs), Counter(target for _, target in pairs)
    plain = {target for source, target in pairs if target == source + 1 and gives[source] == takes[target] == 1}
    return _between([at for at in range(count + 1) if at not in plain])


def _between(cuts: list[int]) -> list[range]:
    return [range(start, end) for start, end in pairwise(cuts)]
