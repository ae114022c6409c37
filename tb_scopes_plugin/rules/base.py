"""What a rule is, and what it reports."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tb_scopes_plugin.analysis.analysis import Analysis, Evidence
from tb_scopes_plugin.graph.nodes import some

ERROR, WARNING, NOTE = SEVERITIES = ("error", "warning", "note")


@dataclass(frozen=True)
class Seen:
    """What a rule's check yields."""

    nodes: Sequence[int]
    message: str
    fix: str
    severity: str | None = None  # where it is less sure than the rule usually is
    explains: Iterable[int] = ()  # further nodes whose trouble has this cause


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: str
    nodes: Sequence[int]
    message: str
    fix: str
    explains: frozenset[int]


@dataclass(frozen=True)
class Rule:
    name: str
    severity: str
    check: Callable[[Evidence, set[int]], Iterable[Seen]]  # the set has the nodes that are already explained
    yields_to: tuple[str, ...] = ()

    @property
    def doc(self) -> str:
        return sys.modules[self.check.__module__].__doc__ or ""

    def run(self, evidence: Evidence, explained: set[int]) -> list[Finding]:
        return [
            Finding(
                self.name,
                seen.severity or self.severity,
                seen.nodes,
                seen.message,
                seen.fix,
                frozenset([*seen.nodes, *seen.explains]),
            )
            for seen in self.check(evidence, explained)
        ]


def listed(analysis: Analysis, nodes: Iterable[int]) -> str:
    """The first few names, and how many more."""
    return some([analysis.name(node) for node in nodes])


def agree(nodes: Sequence[object], one: str, many: str) -> str:
    return one if len(nodes) == 1 else many
