"""Search by name or type, the best matches first."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from tb_scopes_plugin.graph.model import Mask
from tb_scopes_plugin.views import replies
from tb_scopes_plugin.views.document import Document
from tb_scopes_plugin.views.item import GROUPS, Item
from tb_scopes_plugin.views.paging import Page
from tb_scopes_plugin.views.patterns import deadline
from tb_scopes_plugin.views.search_index import Index, Names
from tb_scopes_plugin.views.search_text import Blocks, encoded, literal, matching_lines, pattern
from tb_scopes_plugin.views.tree import Tree

_MOST_MATCHES = 5000
_TENSOR_MARKS = re.compile(r"^\^|:\d+$")
_SEPARATORS = ("_", ".", "-")
_MOST_MEMBERS = 200

_Hit = tuple[int, str | None]  # a subject of the index, and the name that matched, unless its type did
_Found = tuple[int | Item, str | None]  # a hit, or a stage


def _spellings(text: str) -> set[str]:
    """As typed, since a name may hold spaces and colons; and without stray spaces, `^` or `:0`."""
    spaced = {" ".join(text.split()), "".join(text.split())}
    return (spaced | {_TENSOR_MARKS.sub("", each) for each in spaced}) - {""}


def _named(names: Names, lines: Iterable[int]) -> Iterator[_Hit]:
    return ((int(names.subjects[line]), names.lines[line]) for line in lines)


def _typed(names: Names, wanted: Mask) -> Iterator[_Hit]:
    return ((int(subject), None) for subject in names.subjects[wanted[names.subjects]])


def _holding(blocks: Blocks, needle: bytes) -> tuple[Blocks, bytes]:
    """Empties the blocks that cannot match, so that a rare name costs one scan, not one for each rank."""
    return [block if needle in block else b"" for block in blocks], needle


class _Scan:
    """The matches of some spellings among some names."""

    def __init__(self, names: Names, needles: set[bytes]) -> None:
        self.names, self._needles = names, needles
        dotted = {needle.replace(b".", b"/") for needle in needles if needle.strip(b"./")}
        self._texts = [_holding(names.whole, needle) for needle in needles]
        self._texts += [
            _holding(names.attributes, needle)
            for needle in dotted
            if needle not in needles or names.attributes != names.whole
        ]

    def within(self, *forms: bytes) -> Iterator[_Hit]:
        """Each form says what must be around the text, which is its `%s`."""
        scans = (matching_lines(blocks, literal(form % needle)) for blocks, needle in self._texts for form in forms)
        return _named(self.names, heapq.merge(*scans))

    def in_last_part(self) -> Iterator[_Hit]:
        scans = (matching_lines(self.names.last_parts, literal(needle)) for needle in self._needles)
        return _named(self.names, heapq.merge(*scans))


def _stages(tree: Tree, index: Index, titles: set[str]) -> Iterator[_Found]:
    """A stage such as `conv3` is no name in the graph. It is found around the layers whose names start with it."""
    rows = tree.analysis.graph.scopes
    starts = tuple(title + separator for title in titles for separator in _SEPARATORS)
    # Finding a member opens the scopes around it, and bookkeeping has no stages.
    scopes = index.model.subjects[index.model.subjects < index.first_node].tolist()
    for row in islice((row for row in scopes if rows.label[row].lower().startswith(starts)), _MOST_MEMBERS):
        item = tree.find(rows.path[row])
        while item and (item := item.parent) and item.kind in GROUPS:
            if item.title.lower() in titles:
                yield item, None


def _text_hits(tree: Tree, index: Index, text: str) -> Iterator[_Found]:
    spellings = _spellings(text)
    needles = set(map(encoded, spellings))
    scans = [_Scan(names, needles) for names in (index.model, index.rest)]
    exact = islice((hit for scan in scans for hit in scan.within(b"\n%s\n")), _MOST_MATCHES)
    yield from sorted(exact, key=lambda hit: (hit[1] not in spellings, hit[0] < index.first_node))
    yield from _stages(tree, index, {spelling.lower() for spelling in spellings})
    of_type = index.of_type(lambda name: encoded(name) in needles)
    for scan in scans:
        yield from _typed(scan.names, of_type)
    of_like_type = index.of_type(lambda name: any(needle in encoded(name) for needle in needles))
    for scan in scans:
        yield from scan.within(b"/%s\n")
        yield from scan.within(b"\n%s/", b"/%s/")
        yield from scan.in_last_part()
        yield from _typed(scan.names, of_like_type)
        yield from scan.within(b"%s")


def _pattern_hits(index: Index, text: str) -> Iterator[_Hit]:
    find, check_time = pattern(text), deadline()
    of_type = index.of_type(lambda name: find(encoded(name), 0) >= 0)
    for names in (index.model, index.rest):
        yield from _named(names, matching_lines(names.whole, find, check_time))
        yield from _typed(names, of_type)


def _distinct(hits: Iterable[_Found]) -> list[_Found]:
    """Each subject at its best rank. One more than is listed tells that the list is cut short."""
    found: dict[int | Item, str | None] = {}
    for subject, name in hits:
        found.setdefault(subject, name)
        if len(found) > _MOST_MATCHES:
            break
    return list(found.items())


def search_json(document: Document, view: replies.View, text: str, is_regex: bool, page: Page) -> replies.Matches:
    tree, analysis, graph = document.loaded.tree(view), document.analysis, document.graph
    index: Index = document.loaded.derived.get(("search", view), lambda: Index(tree))
    found = _distinct(_pattern_hits(index, text) if is_regex else _text_hits(tree, index, text)) if text else []

    def encode(subject: int | Item, matched: str | None) -> replies.Match:
        if isinstance(subject, Item):
            return {"name": None, "op": None, "kind": "scope", "path": subject.path, "class_name": None, "alias": None}
        node = subject - index.first_node
        if node < 0:
            path, cls = graph.scopes.path[subject], graph.scopes.cls[subject]
            alias = None if matched == path else matched
            return {"name": None, "op": None, "kind": "scope", "path": path, "class_name": cls, "alias": alias}
        return {
            "name": analysis.name(node),
            "op": graph.ops[node],
            "kind": "variable" if node in analysis.variables else "op",
            "path": tree.path_of(node),
            "class_name": None,
            "alias": None if matched == analysis.name(node) else matched,
        }

    rows = found[:_MOST_MATCHES]
    return {**page.of(rows), "matches": [encode(*row) for row in page.cut(rows)], "truncated": len(found) > len(rows)}
