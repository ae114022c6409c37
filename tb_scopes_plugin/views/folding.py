"""Keeps a scope drawable: bookkeeping goes aside, and a long list folds into stages, series, blocks or sections."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from tb_scopes_plugin.graph.roles import METRIC, MODEL, PLUMBING, ROLES, SHAPE
from tb_scopes_plugin.views.blocks import blocks_of, by_prefix, is_named, widths
from tb_scopes_plugin.views.branches import untangled
from tb_scopes_plugin.views.item import Item, group
from tb_scopes_plugin.views.links import Links, Pairs, in_order

MOST_CHILDREN = 60
_NUMBER = re.compile(r"_?\d+")
_LEAST_SERIES = 4
_LONGEST_PATTERN = 24
_CROWDED = 16  # from here on, names are grouped by their prefixes, and repeats of several siblings fold too
_TOO_LONG = 30  # from here on, blocks become boxes
_LEAST_BLOCK = 3
_SECTION = 40
_MOST_SECTIONS = 12
_ASIDE_LABELS = {
    "gradient": "gradients",
    "penalty": "penalties",
    "summary": "summaries",
    "optimizer": "updates",
    SHAPE: "shapes and masks",
    METRIC: "metrics and counters",
}


@dataclass(frozen=True)
class Folder:
    """Folds the items of one scope. Only neighbours in the order of the data fold, so folding makes no cycle."""

    scope: Item
    links: Links

    def ordered(self, items: list[Item]) -> list[Item]:
        items = sorted(items, key=lambda item: item.rank)
        order = in_order(len(items), self.links.between(items))
        return [items[at] for at in order] if len(order) == len(items) else items

    def set_aside(self, items: list[Item]) -> list[Item]:
        """The bookkeeping, with a box for each role that has much of it."""
        arranged = []
        for role in (role for role in ROLES if role != MODEL):
            found = sorted((item for item in items if item.role == role), key=lambda item: item.rank)
            is_minor = role in (SHAPE, METRIC, PLUMBING) and [item.kind for item in found] != ["scope"]
            if len(found) > (0 if is_minor else 2):
                found = [group(self.scope, "aside", _ASIDE_LABELS.get(role, role), self.fold(found))]
            for item in found:
                item.aside = True
            arranged += found
        return arranged

    def fold(self, items: list[Item], prefix: str = "") -> list[Item]:
        """`items` are in order, and `prefix` is what their names are already grouped by."""
        if len(items) > _CROWDED and items[0].role == MODEL:
            items = self._stages(untangled(items, self._pairs(items)), prefix)
        if len(items) > _TOO_LONG and all(item.head >= 0 for item in items):
            items = self._unrolled(items)
        if len(items) > _TOO_LONG and items[0].role == MODEL:
            items = self._blocks(items)
        return self._sections(self._series(items))

    def _pairs(self, items: list[Item]) -> Pairs:
        return [(a, b) for a, b in self.links.between(items) if a < b]

    def _widths(self, items: list[Item]) -> list[int]:
        return widths(items, self._pairs(items))

    def _stages(self, items: list[Item], known: str) -> list[Item]:
        """Stages that long skips pass over, as in a U-Net, are one block. Only then may names cut inside one."""
        blocks = blocks_of(items, self._widths(items))
        is_long = len(items) > _TOO_LONG
        tries = [blocks]
        if max(map(len, blocks)) > _TOO_LONG:
            tries.append([range(at, at + 1) for at in range(len(items))])
        for units in tries:
            runs = by_prefix(items, units, known)
            # Names such as `Mixed_5b` share a word without making a stage, so a short list needs numbers in it.
            named = [run for prefix, run in runs if prefix and len(run) > 1 and (is_long or _NUMBER.search(prefix))]
            if len(named) > 1 and 2 * sum(map(len, named)) > len(items) and max(map(len, named)) < len(items):
                return [item for prefix, run in runs for item in self._stage(prefix, items[run.start : run.stop])]
        return items

    def _stage(self, prefix: str | None, items: list[Item]) -> list[Item]:
        if prefix is None or len(items) == 1:
            return items
        return [group(self.scope, "section", prefix, self.fold(items, prefix))]

    def _unrolled(self, items: list[Item]) -> list[Item]:
        """The steps of a loop, written out in ops. The weights they share go first, or the first step would differ."""
        takers = Counter(source for source, _ in self._pairs(items))
        shared = {at for at, item in enumerate(items) if item.kind == "variable" and takers[at] >= _LEAST_SERIES}
        folded = self._series([item for at, item in enumerate(items) if at not in shared])
        return [*(items[at] for at in sorted(shared)), *folded] if 2 * len(folded) < len(items) else items

    def _series(self, items: list[Item]) -> list[Item]:
        keys = _likenesses(items)
        is_crowded = len(items) > _CROWDED
        crossing = self._widths(items) if is_crowded else []
        periods = range(1, (_LONGEST_PATTERN if is_crowded else 1) + 1)
        folded, at = [], 0
        while at < len(items):
            lengths = [_repeated(keys, at, period) for period in periods]
            length = max(lengths)
            period = periods[lengths.index(length)]
            # A pattern also repeats from the middle of a block; it must start where the least data crosses.
            if period > 1 and length and crossing[at] > min(crossing[at : at + period]):
                length = 0
            if length and (items[at].head < 0 or is_crowded):
                run = items[at : at + length]
                if length > MOST_CHILDREN and period >= _LEAST_BLOCK:
                    run = [group(self.scope, "section", None, run[k : k + period]) for k in range(0, length, period)]
                folded.append(group(self.scope, "series", None, self._sections(run), count=length // period))
            else:
                folded += items[at : at + max(length, 1)]
            at += max(length, 1)
        return folded

    def _blocks(self, items: list[Item]) -> list[Item]:
        """Where the list has blocks with branches, each becomes a box, and so does a long run of layers between two."""
        blocks = [items[block.start : block.stop] for block in blocks_of(items, self._widths(items))]

        def has_branches(block: list[Item]) -> bool:
            return sum(item.kind != "variable" for item in block) >= _LEAST_BLOCK

        branched = [block for block in blocks if has_branches(block)]
        # One box for most of the list would hide its shape, such as the U of a U-Net.
        if len(branched) < 2 or 2 * max(map(len, branched)) > len(items) or 2 * sum(map(len, branched)) < len(items):
            return items
        boxed: list[Item] = []
        for is_branched, run in groupby(blocks, has_branches):
            if is_branched:
                boxed += [
                    self._box(block, block[-1].title if block[-1].cls and is_named(block[-1]) else None)
                    for block in run
                ]
            else:
                layers = [item for block in run for item in block]
                boxed += [self._box(layers, None)] if len(layers) > _LEAST_SERIES else layers
        return boxed

    def _box(self, items: list[Item], title: str | None) -> Item:
        return group(self.scope, "section", title, self._sections(self._series(items)))

    def _sections(self, items: list[Item]) -> list[Item]:
        if len(items) <= MOST_CHILDREN:
            return items
        most = _SECTION
        while len(items) > _MOST_SECTIONS:
            parts = [items[start:end] for start, end in pairwise(_even_cuts(self._widths(items), most))]
            items = [group(self.scope, "section", None, part) if len(part) > 1 else part[0] for part in parts]
            most = _MOST_SECTIONS
        return items


def _likenesses(items: list[Item]) -> list[object]:
    """Equal for items that repeat each other. A first call is like the second, although it holds the weights."""
    again = {(item.title, item.cls): item.structure for item in items if item.call == 2}
    structures = [
        again.get((item.title, item.cls), item.structure) if item.call == 1 else item.structure for item in items
    ]
    return [
        (_NUMBER.sub("", item.title), item.kind, item.cls, structure)
        for item, structure in zip(items, structures, strict=True)
    ]


def _repeated(keys: Sequence[object], start: int, period: int) -> int:
    """How many items from `start` on are whole repeats of the first `period`; 0 for too few."""
    end = start + period
    while end < len(keys) and keys[end] == keys[end - period]:
        end += 1
    repeats = (end - start) // period
    return repeats * period if repeats >= _LEAST_SERIES else 0


def _even_cuts(crossing: list[int], most: int) -> list[int]:
    """Cuts about `most` apart, each moved to where the least data crosses."""
    count = len(crossing) - 1
    size = math.ceil(count / math.ceil(count / most))
    cuts = [0]
    while count - cuts[-1] > most:
        wanted = cuts[-1] + size
        nearby = range(wanted - size // 2, min(wanted + size // 2, count - 1) + 1)
        cuts.append(min(nearby, key=lambda at: (crossing[at], abs(at - wanted))))
    return [*cuts, count]
