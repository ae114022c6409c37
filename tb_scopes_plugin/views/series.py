"""Finds the stretches of a list that repeat one item, or one pattern of several."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from tb_scopes_plugin.views.item import Item, unboxed
from tb_scopes_plugin.views.links import Pairs

LEAST_REPEATS = 4
NUMBER = re.compile(r"_?\d+")
_LONGEST_PATTERN = 24


def stretches(items: Sequence[Item], crossing: Callable[[], list[int]] | None) -> Iterator[tuple[range, int]]:
    """The whole list, each stretch with the length of what it repeats; 0 for an item on its own.

    Patterns of several are looked for only with `crossing`, which gives the widths of the gaps.
    """
    numbers: dict[object, int] = {}
    keys = [numbers.setdefault(key, len(numbers)) for key in _likenesses(items)]
    longest, at = _LONGEST_PATTERN if crossing else 1, 0
    while at < len(items):
        ahead = enumerate(keys[at + 1 : at + 1 + longest], 1)
        found = [(_repeated(keys, at, period), period) for period, key in ahead if key == keys[at]]
        length, period = max(found, key=lambda each: each[0], default=(0, 0))
        # A pattern also repeats from the middle of a block; it must start where the least data crosses.
        if not length or (crossing and period > 1 and crossing()[at] > min(crossing()[at : at + period])):
            length, period = 1, 0
        yield range(at, at + length), period
        at += length


def are_strangers(stretch: range, pairs: Pairs) -> bool:
    """Whether these items are alike by chance, each on a branch of its own. One card would join those branches."""
    sources: dict[int, set[int]] = {at: set() for at in stretch}
    for source, target in pairs:
        if target in stretch:
            if source in stretch:
                return False
            sources[target].add(source)
    return len(set(map(frozenset, sources.values()))) > 1


def _likenesses(items: Sequence[Item]) -> list[object]:
    """Equal for items that repeat each other. A first call is like the second, although it holds the weights."""
    members = [list(unboxed(item)) for item in items]
    again = {(one.title, one.cls): one.structure for inside in members for one in inside if one.call == 2}

    def structure(one: Item) -> int:
        return again.get((one.title, one.cls), one.structure) if one.call == 1 else one.structure

    return [
        ("" if item.ends else NUMBER.sub("", item.title), item.kind, item.cls, sum(map(structure, inside)))
        for item, inside in zip(items, members, strict=True)
    ]


def _repeated(keys: Sequence[object], start: int, period: int) -> int:
    """How many items from `start` on are whole repeats of the first `period`; 0 for too few."""
    end = start + period
    while end < len(keys) and keys[end] == keys[end - period]:
        end += 1
    repeats = (end - start) // period
    return repeats * period if repeats >= LEAST_REPEATS else 0
