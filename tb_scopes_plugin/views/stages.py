"""Groups a flat list of layers by the prefixes of their names, wherever the data lets a group be one card."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Sequence
from functools import reduce
from operator import or_

from tb_scopes_plugin.graph.walk import connected
from tb_scopes_plugin.views.item import Item
from tb_scopes_plugin.views.links import Pairs, in_order, on_cycles
from tb_scopes_plugin.views.series import NUMBER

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
    if not is_named(item) or not item.title.startswith(known):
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
    # One card for layers that are called several times would pass for all of those calls.
    called_again = {prefix for item, prefix in zip(items, prefixes, strict=True) if item.call > 1}
    prefixes = _without(prefixes, called_again | _scattered(prefixes, pairs))
    for block in blocks:
        if len(block) > 1:
            prefixes[block.start : block.stop] = _of_block(prefixes[block.start : block.stop], len(items))
    prefixes = _closed(prefixes, pairs)
    prefixes = _with_tails(items, _without(prefixes, _side_by_side(prefixes, pairs)), pairs)
    while True:
        parts = _parts(prefixes)
        part_of = {at: number for number, (_, places) in enumerate(parts) for at in places}
        between = list({(part_of[a], part_of[b]) for a, b in pairs if part_of[a] != part_of[b]})
        if not (tangled := {parts[number][0] for number in on_cycles(len(parts), between)}):
            return [parts[number] for number in in_order(len(parts), between)]
        prefixes = _without(prefixes, tangled)


def _without(prefixes: Prefixes, dropped: Container[str | None]) -> Prefixes:
    return [None if prefix in dropped else prefix for prefix in prefixes]


def _of_block(prefixes: Prefixes, total: int) -> Prefixes:
    """A block goes whole to the prefix that most of its named items have, or to none."""
    counts = Counter(filter(None, prefixes))
    if len(prefixes) > _LARGEST_BLOCK and (len(counts) > 1 or 2 * len(prefixes) > total):
        return prefixes
    winner = next((prefix for prefix, count in counts.items() if 2 * count > counts.total()), None)
    return [winner] * len(prefixes)


def _bits(prefixes: Prefixes, pairs: Pairs) -> tuple[list[str], list[int], list[int]]:
    """The prefixes of several items; by place, its own as a bit; and those of others that it lies on a path between."""
    names = [prefix for prefix, count in Counter(filter(None, prefixes)).items() if count > 1]
    bits = {prefix: 1 << number for number, prefix in enumerate(names)}
    own = [bits.get(prefix or "", 0) for prefix in prefixes]
    before, after = [0] * len(own), [0] * len(own)
    for source, target in sorted(pairs):
        before[target] |= before[source] | own[source]
    for source, target in sorted(pairs, reverse=True):
        after[source] |= after[target] | own[target]
    return names, own, [earlier & later & ~mine for earlier, later, mine in zip(before, after, own, strict=True)]


def _scattered(prefixes: Prefixes, pairs: Pairs) -> set[str]:
    """Words such as `add` or `bn`, which come back all along the model: a whole group lies between two of them."""
    names, own, around = _bits(prefixes, pairs)
    around_all: dict[int, int] = {}
    for mine, others in zip(own, around, strict=True):
        if mine:
            around_all[mine] = around_all.get(mine, others) & others
    scattered = reduce(or_, around_all.values(), 0)
    return {name for number, name in enumerate(names) if scattered >> number & 1}


def _closed(prefixes: Prefixes, pairs: Pairs) -> Prefixes:
    """No path may leave a group and come back. Items without a prefix on such a path join it, if they are few."""
    names, own, around = _bits(prefixes, pairs)
    interrupted = reduce(or_, (others for mine, others in zip(own, around, strict=True) if mine), 0)
    kept = [(mine & ~interrupted) or (others & ~interrupted) for mine, others in zip(own, around, strict=True)]
    joined = [names[mask.bit_length() - 1] if mask else None for mask in kept]
    counts = Counter(prefixes)
    return _without(joined, {prefix for prefix, size in Counter(joined).items() if size > 3 * counts[prefix]})


def _side_by_side(prefixes: Prefixes, pairs: Pairs) -> set[str | None]:
    """Words such as `conv` in `conv_left` and `conv_right`. One card for those would join their branches."""
    inside: dict[int, list[int]] = {}
    for a, b in pairs:
        if prefixes[a] and prefixes[a] == prefixes[b]:
            inside.setdefault(a, []).append(b)
            inside.setdefault(b, []).append(a)
    groups = ((prefix, places) for prefix, places in _parts(prefixes) if prefix)
    return {
        prefix
        for prefix, places in groups
        if 2 * max(map(len, connected(set(places), lambda at: inside.get(at, ())))) <= len(places)
    }


def _with_tails(items: Sequence[Item], prefixes: Prefixes, pairs: Pairs) -> Prefixes:
    """A stage ends as its middle does: in `conv1`, a norm, a ReLU, `conv2`, it also takes the next norm and ReLU."""
    kinds = [item.cls or NUMBER.sub("", item.title) for item in items]
    named = {
        (prefix, kind) for item, prefix, kind in zip(items, prefixes, kinds, strict=True) if item.cls and is_named(item)
    }
    steps = {(prefixes[a], kinds[a], kinds[b]) for a, b in pairs if prefixes[a] and prefixes[a] == prefixes[b]}
    gives, takes = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    longer = list(prefixes)
    for a, b in sorted(pairs):
        is_next = longer[b] is None and gives[a] == takes[b] == 1 and (longer[a], kinds[a], kinds[b]) in steps
        if is_next and (longer[a], kinds[b]) not in named and not (items[b].cls and is_named(items[b])):
            longer[b] = longer[a]
    return longer


def _parts(prefixes: Prefixes) -> list[Part]:
    places: dict[str | int, list[int]] = {}
    for at, prefix in enumerate(prefixes):
        places.setdefault(prefix or at, []).append(at)
    return [(prefixes[members[0]], members) for members in places.values()]
