"""Keeps a scope drawable: bookkeeping goes aside, and a long list folds into stages, series, blocks or sections."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise

from tb_scopes_plugin.graph.roles import METRIC, MODEL, PLUMBING, ROLES, SHAPE
from tb_scopes_plugin.views import series
from tb_scopes_plugin.views.blocks import blocks_of, chains_of, widths
from tb_scopes_plugin.views.branches import untangled
from tb_scopes_plugin.views.item import Item, group
from tb_scopes_plugin.views.links import Links, Pairs, in_order
from tb_scopes_plugin.views.stages import by_prefix, is_named

MOST_CHILDREN = 60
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
    """Folds the items of one scope. No path leaves a box and comes back to it, so folding makes no cycle."""

    scope: Item
    links: Links
    inputs: Sequence[Item] = ()  # the graph's own, which stay in front of all that is folded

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
        is_model = bool(items) and items[0].role == MODEL
        has_layers = is_model and any(item.head < 0 for item in items)
        if has_layers and len(items) > _CROWDED:
            items = self._stages(untangled(items, self._pairs(items)), prefix)
        if is_model and not has_layers and len(items) > _TOO_LONG:
            items = self._unrolled(items)
        if is_model and len(items) > _TOO_LONG:
            items = self._blocks(items)
        items = self._series(items)
        if has_layers and len(items) > _TOO_LONG:
            items = self._chains(items)
        return self._sections(items)

    def _pairs(self, items: list[Item]) -> Pairs:
        return [(a, b) for a, b in self.links.between(items) if a < b]

    def _widths(self, items: list[Item]) -> list[int]:
        fed = [*self.inputs, *items]
        return widths(fed, self._pairs(fed), len(self.inputs))[len(self.inputs) :]

    def _stages(self, items: list[Item], known: str) -> list[Item]:
        found = by_prefix(items, self._pairs(items), blocks_of(self._widths(items)), known)
        parts = [(prefix, [items[at] for at in places]) for prefix, places in found]
        prefix, largest = max(parts, key=lambda part: len(part[1]))
        # A word that most names start with, such as the model's own, makes no stage. The next one may.
        if prefix and 3 * len(largest) > 2 * len(items) and len(inner := self._stages(largest, prefix)) < len(largest):
            return [item for part in parts for item in (inner if part[1] is largest else self._stage(*part))]
        # Names such as `Mixed_5b` share a word without making a stage, so a short list needs numbers in it.
        is_long = len(items) > _TOO_LONG
        sizes = [len(members) for prefix, members in parts if prefix and (is_long or series.NUMBER.search(prefix))]
        if len(sizes) > 1 and 2 * sum(sizes) > len(items):
            return [item for part in parts for item in self._stage(*part)]
        return items

    def _stage(self, prefix: str | None, items: list[Item]) -> list[Item]:
        return items if prefix is None else [group(self.scope, "section", prefix, self.fold(items, prefix))]

    def _unrolled(self, items: list[Item]) -> list[Item]:
        """The steps of a loop, written out in ops. The weights they share go first, or the first step would differ."""
        takers = Counter(source for source, _ in self._pairs(items))
        shared = {at for at, item in enumerate(items) if item.kind == "variable" and takers[at] >= series.LEAST_REPEATS}
        folded = self._series([item for at, item in enumerate(items) if at not in shared])
        return [*(items[at] for at in sorted(shared)), *folded] if 2 * len(folded) < len(items) else items

    def _series(self, items: list[Item]) -> list[Item]:
        is_crowded, folded = len(items) > _CROWDED, []
        for stretch, period in series.stretches(items, cache(lambda: self._widths(items)) if is_crowded else None):
            run = items[stretch.start : stretch.stop]
            if not period or (run[0].head >= 0 and not is_crowded) or self._stay_apart(items, stretch):
                folded += run
                continue
            if len(run) > _CROWDED and period >= _LEAST_BLOCK:
                run = [group(self.scope, "section", None, run[at : at + period]) for at in range(0, len(run), period)]
            folded.append(group(self.scope, "series", None, self._sections(run), count=len(stretch) // period))
        return folded

    def _stay_apart(self, items: list[Item], stretch: range) -> bool:
        has_room = len(items) <= MOST_CHILDREN and len(stretch) <= _CROWDED
        return has_room and items[0].role == MODEL and series.are_strangers(stretch, self._pairs(items))

    def _blocks(self, items: list[Item]) -> list[Item]:
        """Where the list has blocks with branches, each becomes a box, and so does a long run of layers between two."""
        blocks = [items[block.start : block.stop] for block in blocks_of(self._widths(items))]

        def has_branches(block: list[Item]) -> bool:
            """One layer with a skip around it is a block too; two bare ops are not worth a box."""
            kinds = [item.kind for item in block if item.kind != "variable"]
            return len(kinds) >= _LEAST_BLOCK - (kinds[:1] == ["scope"])

        branched = [block for block in blocks if has_branches(block)]
        # One box for most of the list would hide its shape, such as the U of a U-Net.
        if len(branched) < 2 or 2 * max(map(len, branched)) > len(items) or 2 * sum(map(len, branched)) < len(items):
            return items
        boxed: list[Item] = []
        for is_branched, run in groupby(blocks, has_branches):
            if is_branched:
                boxed += [self._box(block, self._name_of_join(block)) for block in run]
            else:
                layers = [item for block in run for item in block]
                boxed += [self._box(layers, None)] if len(layers) > series.LEAST_REPEATS else layers
        return boxed

    def _name_of_join(self, block: list[Item]) -> str | None:
        """Programs name a block by the layer that joins its branches, as Inception's `mixed0`."""
        is_join = sum(target == len(block) - 1 for _, target in self._pairs(block)) > 1
        return block[-1].title if is_join and block[-1].cls and is_named(block[-1]) else None

    def _chains(self, items: list[Item]) -> list[Item]:
        """Under long skips there are no blocks. A box for the layers between two forks or joins shows the skips."""
        chains = [items[chain.start : chain.stop] for chain in chains_of(len(items), self._pairs(items))]
        is_long = [len(chain) >= _LEAST_BLOCK and sum(item.kind == "scope" for item in chain) > 1 for chain in chains]
        if sum(is_long) < _LEAST_BLOCK:
            return items
        boxed = zip(chains, is_long, strict=True)
        return [item for chain, is_box in boxed for item in ([self._box(chain, None)] if is_box else chain)]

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
