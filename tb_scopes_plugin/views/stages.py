"""Groups a flat list of layers by the prefixes of their names, wherever the data lets a group be one card."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from tb_scopes_plugin.views.item import Item
from tb_scopes_plugin.views.links import Pairs, in_order, on_cycles

_WORD = re.compile(r"[^_.\-/]+")
_LARGEST_BLOCK = 16  # a longer one is several blocks under a long skip, as in a U-Net, and names may cut it
_MOST_BITS = 10**8  # for items times prefixes

Prefixes = list[str | None]  # by place
Part = tuple[str | None, list[int]]  # a prefix and the places of its items, or no prefix and one place


def is_named(item: Item) -> bool:
    """Whether the program chose a layer's name. `dense_3` and `max_pooling2d_1` are a class and a number."""
    plain = "".join(word for word in _WORD.findall(item.title) if not word.isdigit()).lower()
    return item.kind == "scope" and plain != (item.cls or "").lower()


def _prefix_after(item: Item, known: str) -> str | None:
    """The next prefix of a name after `known`: `conv3`, then `conv3_block2`, for `conv3_block2_1_conv`."""
    if not is_named(item) or not item.title.startswith(known) or item.call > 1:
        return None
    words = list(_WORD.finditer(item.title, len(known)))
    if len(words) < 2 or sum(not word[0].isdigit() for word in words) < 2 - bool(known):
        return None
    # In `block_3_expand` the number belongs to the word before it.
    end = words[1] if len(words) > 2 and words[1][0].isdigit() and not words[0][0][-1].isdigit() else words[0]
    return item.title[: end.end()]


def by_prefix(items: Sequence[Item], pairs: Pairs, blocks: Sequence[range], known: str) -> list[Part]:
    """In the order of the data. `known` is the prefix that the items are already grouped by."""
    prefixes = [_prefix_after(item, known) for item in items]
    if len(items) * len(set(prefixes)) > _MOST_BITS:
        return [(None, [at]) for at in range(len(items))]
    found = set(prefixes)  # `conv1` goes with `conv1_bn`
    prefixes = [item.title if item.title in found else prefix for item, prefix in zip(items, prefixes, strict=True)]
    for block in blocks:
        if len(block) > 1:
            prefixes[block.start : block.stop] = _of_block(prefixes[block.start : block.stop], len(items))
    prefixes = _closed(prefixes, pairs)
    while True:
        parts = _parts(prefixes)
        part_of = {at: number for number, (_, places) in enumerate(parts) for at in places}
        between = list({(part_of[a], part_of[b]) for a, b in pairs if part_of[a] != part_of[b]})
        if not (tangled := {parts[number][0] for number in on_cycles(len(parts), between)}):
            return [parts[number] for number in in_order(len(parts), between)]
        prefixes = [None if prefix in tangled else prefix for prefix in prefixes]


def _of_block(prefixes: Prefixes, total: int) -> Prefixes:
    """A block goes whole to the prefix that most of its named items have, or to none."""
    counts = Counter(filter(None, prefixes))
    if len(prefixes) > _LARGEST_BLOCK and (len(counts) > 1 or 2 * len(prefixes) > total):
        return prefixes
    winner = next((prefix for prefix, count in counts.items() if 2 * count > counts.total()), None)
    return [winner] * len(prefixes)


def _closed(prefixes: Prefixes, pairs: Pairs) -> Prefixes:
    """No path may leave a group and come back. Items without a prefix on such a path join it, if they are few."""
    counts = Counter(filter(None, prefixes))
    names = [prefix for prefix, count in counts.items() if count > 1]
    bits = {prefix: 1 << number for number, prefix in enumerate(names)}
    own = [bits.get(prefix or "", 0) for prefix in prefixes]
    before, after = [0] * len(own), [0] * len(own)
    for source, target in sorted(pairs):
        before[target] |= before[source] | own[source]
    for source, target in sorted(pairs, reverse=True):
        after[source] |= after[target] | own[target]
    around = [earlier & later & ~mine for earlier, later, mine in zip(before, after, own, strict=True)]
    interrupted = 0
    for mine, others in zip(own, around, strict=True):
        interrupted |= others if mine else 0
    kept = [(mine & ~interrupted) or (others & ~interrupted) for mine, others in zip(own, around, strict=True)]
    joined = [names[mask.bit_length() - 1] if mask else None for mask in kept]
    sizes = Counter(joined)
    return [prefix if prefix and sizes[prefix] <= 2 * counts[prefix] else None for prefix in joined]


def _parts(prefixes: Prefixes) -> list[Part]:
    places: dict[str | int, list[int]] = {}
    for at, prefix in enumerate(prefixes):
        places.setdefault(prefix or at, []).append(at)
    return [(prefixes[members[0]], members) for members in places.values()]
