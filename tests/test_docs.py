"""The docs and the layering cannot drift from the code."""

import ast
import re
from pathlib import Path

import pytest

from docs import write_rules
from tb_scopes_plugin.routes import ROUTES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LAYERS = ["sources", "graph", "analysis", "rules", "explain", "views"]


def test_the_rule_pages_are_what_the_rules_say():
    written = {path.name: path.read_text(encoding="utf-8") for path in write_rules.DIRECTORY.glob("*.md")}
    assert written == write_rules.pages()


@pytest.mark.parametrize("route", ROUTES)
def test_each_route_has_a_curl_example(route):
    assert re.search(rf'curl .*"\$API{route}[?"]', (ROOT / "docs" / "http_api.md").read_text(encoding="utf-8"))


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_only_to_earlier_layers(layer):
    allowed = {"cache", "limits", *LAYERS[: LAYERS.index(layer) + 1]}
    for file in (ROOT / "tb_scopes_plugin" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                for parts in (f"{node.module}.{name.name}".split(".") for name in node.names):
                    assert parts[0] != "tb_scopes_plugin" or parts[1] in allowed, file
                    assert parts[0] not in ("google", "tensorboard") or layer in ("sources", "graph"), file
