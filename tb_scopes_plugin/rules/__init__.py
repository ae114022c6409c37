"""One finding per file. A module here that defines `RULE` is a rule; its docstring is its page in the docs."""

from __future__ import annotations

import functools
import importlib
import pkgutil

from tb_scopes_plugin.analysis.analysis import Evidence
from tb_scopes_plugin.rules.base import SEVERITIES, Finding, Rule


@functools.cache
def all_rules() -> list[Rule]:
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    rules = [module.RULE for module in modules if hasattr(module, "RULE")]
    return sorted(rules, key=lambda rule: (SEVERITIES.index(rule.severity), rule.name))


def run_rules(evidence: Evidence) -> list[Finding]:
    """Most severe first. One cause gives one finding, so a rule does not repeat what an earlier one explains."""
    if evidence.analysis.graph.framework != "tensorflow":  # the others log none of what the rules look at
        return []
    findings: list[Finding] = []
    for rule in sorted(all_rules(), key=lambda rule: bool(rule.yields_to)):
        explained = {node for finding in findings if finding.rule in rule.yields_to for node in finding.explains}
        findings += rule.run(evidence, explained)
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.rule))
