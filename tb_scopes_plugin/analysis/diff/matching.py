"""Pairs the units of two graphs, from the root down, so that a renamed scope carries its contents with it."""

from __future__ import annotations

import difflib
from collections import deque
from collections.abc import Callable, Hashable, Iterator

from tb_scopes_plugin.analysis.diff.units import Unit

_MOST_ALIGNED = 1000  # sequence alignment and scoring every pair are quadratic
_MOST_SCORED = 2500
_ALIKE = 0.5

Pairs = dict[Unit, Unit]


def match(before: Unit, after: Unit) -> Pairs:
    pairs: Pairs = {}
    _descend([(before, after)], pairs)
    # What is left may have moved to another scope.
    keys: list[Callable[[Unit], Hashable]] = [
        lambda unit: (unit.label, unit.content) if unit.kind == "scope" else None,
        lambda unit: unit.label if unit.kind == "scope" else None,
        lambda unit: unit.name if unit.kind == "variable" else None,
        lambda unit: (unit.label, unit.content) if unit.kind == "op" else None,
    ]
    for key in keys:
        taken = set(pairs.values())
        waiting = _by_key([unit for unit in after.walk() if unit not in taken], key)
        lone = _by_key([unit for unit in before.walk() if unit not in pairs], key)
        for value, (old, *others) in lone.items():
            new = waiting.get(value, deque())
            is_only_pair = value is not None and not others and len(new) == 1
            if is_only_pair and old not in pairs and new[0] not in taken and _may_have_moved(old, new[0]):
                taken.update(_descend([(old, new[0])], pairs, taken))
    return pairs


def _may_have_moved(old: Unit, new: Unit) -> bool:
    """One `Relu` is like any other. Short of a telling match, a scope must have been put around it or taken away."""
    is_telling = old.kind == "variable" or (old.kind == "scope" and old.content == new.content)
    return is_telling or new.name.endswith("/" + old.name) or old.name.endswith("/" + new.name)


def _descend(queue: list[tuple[Unit, Unit]], pairs: Pairs, taken: set[Unit] | None = None) -> list[Unit]:
    for old, new in queue:
        pairs[old] = new
        queue += _match_children(
            [child for child in old.children if child not in pairs],
            [child for child in new.children if child not in (taken or ())],
        )
    return [new for _, new in queue]


def _by_key(units: list[Unit], key: Callable[[Unit], Hashable]) -> dict[Hashable, deque[Unit]]:
    groups: dict[Hashable, deque[Unit]] = {}
    for unit in units:
        groups.setdefault(key(unit), deque()).append(unit)
    return groups


def _match_children(old: list[Unit], new: list[Unit]) -> list[tuple[Unit, Unit]]:
    pairs: Pairs = {}
    families = _by_key(new, lambda unit: (unit.kind, unit.stem))
    for stem, family in _by_key(old, lambda unit: (unit.kind, unit.stem)).items():
        pairs.update(_match_family(list(family), list(families.get(stem, ()))))
    _pair_rest(old, new, pairs, lambda a, b: _in_order(a, b, lambda unit: (unit.kind, unit.content)))
    _pair_rest(old, new, pairs, lambda a, b: _in_order(a, b, lambda unit: (unit.kind, unit.label)))
    _pair_rest(old, new, pairs, lambda a, b: _by_likeness(_scopes(a), _scopes(b), _ALIKE))
    return list(pairs.items())


def _match_family(old: list[Unit], new: list[Unit]) -> Pairs:
    """Siblings that differ only in their number, such as `dense`, `dense_1` and `dense_2`."""
    pairs: Pairs = {}
    if {unit.label for unit in old} != {unit.label for unit in new}:
        if max(len(old), len(new)) <= _MOST_ALIGNED:
            aligned = difflib.SequenceMatcher(None, [u.content for u in old], [u.content for u in new], autojunk=False)
            for a, b, size in aligned.get_matching_blocks():
                pairs.update(zip(old[a : a + size], new[b : b + size], strict=True))
        _pair_rest(old, new, pairs, lambda a, b: _in_order(a, b, lambda unit: unit.content))
        _pair_rest(old, new, pairs, lambda a, b: _by_likeness(a, b, _ALIKE))
    _pair_rest(old, new, pairs, lambda a, b: _in_order(a, b, lambda unit: (unit.label, unit.name)))
    _pair_rest(old, new, pairs, lambda a, b: _in_order(a, b, lambda unit: unit.label))
    return pairs


def _pair_rest(
    old: list[Unit], new: list[Unit], pairs: Pairs, how: Callable[[list[Unit], list[Unit]], Iterator[tuple[Unit, Unit]]]
) -> None:
    if len(pairs) < min(len(old), len(new)):
        taken = set(pairs.values())
        pairs.update(how([unit for unit in old if unit not in pairs], [unit for unit in new if unit not in taken]))


def _scopes(units: list[Unit]) -> list[Unit]:
    return [unit for unit in units if unit.kind == "scope"]


def _wraps(outer: Unit, inner: Unit) -> bool:
    return outer.stem != inner.stem and any(unit.label == inner.label for unit in outer.children[:_MOST_ALIGNED])


def _in_order(old: list[Unit], new: list[Unit], key: Callable[[Unit], Hashable]) -> Iterator[tuple[Unit, Unit]]:
    waiting = _by_key(new, key)
    for unit in old:
        if waiting.get(key(unit)):
            yield unit, waiting[key(unit)].popleft()


def _by_likeness(old: list[Unit], new: list[Unit], least: float) -> Iterator[tuple[Unit, Unit]]:
    if not 0 < len(old) * len(new) <= _MOST_SCORED:
        return
    leaves = {unit: unit.leaves() for unit in old + new}
    scored = [
        (2 * (leaves[a] & leaves[b]).total() / (leaves[a].total() + leaves[b].total()), a.label == b.label, a, b)
        for a in old
        for b in new
        if not _wraps(a, b) and not _wraps(b, a)
    ]
    done: set[Unit] = set()
    for score, _, a, b in sorted(scored, key=lambda row: row[:2], reverse=True):
        if score >= least and a not in done and b not in done:
            done |= {a, b}
            yield a, b
