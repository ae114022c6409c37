"""Cuts a flat list of layers into blocks, at the points that all the data passes through, and names the blocks."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

from tb_scopes_plugin.views.branches import waiting_branches
from tb_scopes_plugin.views.item import Item
from tb_scopes_plugin.views.links import Pairs

_WORD = re.compile(r"[^_.\-/]+")
_SIDE_INPUT_TAKERS = 3  # an input with so many, such as a mask, goes round the blocks and not through them
_INSIDE_A_LAYER = 1000  # the width of the gaps between a variable and its first use, so that no cut falls there


def widths(items: Sequence[Item], pairs: Pairs) -> list[int]:
    """For each gap between the items, first and last included: how many items' results cross it.

    The result of a branch that only waits to meet another does not count.
    """
    fed = {target for _, target in pairs}
    takers: dict[int, list[int]] = {}
    for source, target in pairs:
        takers.setdefault(source, []).append(target)
    changes = [0] * (len(items) + 2)
    flow: Pairs = []
    for source, targets in takers.items():
        is_far = max(targets) - source > len(items) // 2
        is_side_input = is_far and (source not in fed or len(targets) >= _SIDE_INPUT_TAKERS)
        if items[source].kind == "variable":  # it stays with the op that takes it first
            changes[source + 1] += _INSIDE_A_LAYER
            changes[min(targets) + 1] -= _INSIDE_A_LAYER
        elif not is_side_input:
            changes[source + 1] += 1
            changes[max(targets) + 1] -= 1
            flow += [(source, target) for target in targets]
    gaps = zip(accumulate(changes), waiting_branches(items, flow), strict=False)
    return [crossing - max(branches - 1, 0) for crossing, branches in gaps]


def blocks_of(items: Sequence[Item], crossing: Sequence[int]) -> list[range]:
    """The shortest stretches that the data enters at one point and leaves at one. A plain layer is a block of one."""
    cuts = [at for at in range(len(items) + 1) if at in (0, len(items)) or crossing[at] <= 1]
    return [range(start, end) for start, end in pairwise(cuts)]


def is_named(item: Item) -> bool:
    """Whether the program chose a layer's name. `dense_3` and `max_pooling2d_1` are a class and a number."""
    plain = "".join(word for word in _WORD.findall(item.title) if not word.isdigit()).lower()
    return item.kind == "scope" and plain != (item.cls or "").lower()


def prefix_after(item: Item, known: str) -> str | None:
    """The next prefix of a name after `known`: `conv3`, then `conv3_block2`, for `conv3_block2_1_conv`."""
    if not is_named(item) or not item.title.startswith(known) or item.call > 1:
        return None
    words = list(_WORD.finditer(item.title, len(known)))
    if len(words) < 2 or sum(not word[0].isdigit() for word in words) < 2 - bool(known):
        return None
    # In `block_3_expand` the number belongs to the word before it.
    end = words[1] if len(words) > 2 and words[1][0].isdigit() and not words[0][0][-1].isdigit() else words[0]
    return item.title[: end.end()]


def by_prefix(items: Sequence[Item], blocks: Sequence[range], known: str) -> list[tuple[str | None, range]]:
    """Runs of whole blocks, each with the prefix that most of its named items have."""
    runs: list[tuple[str | None, range]] = []
    for block in blocks:
        prefixes = Counter(prefix for at in block if (prefix := prefix_after(items[at], known)))
        prefix, count = prefixes.most_common(1)[0] if prefixes else (None, 0)
        if 2 * count <= prefixes.total():
            prefix = None
        if runs and prefix and runs[-1][0] == prefix:
            runs[-1] = prefix, range(runs[-1][1].start, block.stop)
        else:
            runs.append((prefix, block))
    return runs
