"""Exported files, and names that try to be more than text."""

import csv
import struct
from xml.etree import ElementTree

from playwright.sync_api import expect
from scopes_page import DENSE, Scopes
from written_logs import FORMULA, HOSTILE_RUN, HTML, SCRIPT

SVG = "{http://www.w3.org/2000/svg}"


def exported_svg(scopes: Scopes) -> ElementTree.Element:
    scopes.menu("Export")
    return ElementTree.parse(scopes.download(scopes.button("Download SVG"))).getroot()


def test_svg_carries_its_own_colours_and_png_is_the_same_picture(scopes: Scopes):
    svg = exported_svg(scopes.visit(DENSE))
    assert "first_dense" in [text.text for text in svg.iter(f"{SVG}text")]
    assert all(rect.get("fill").startswith(("rgb", "none")) for rect in svg.iter(f"{SVG}rect"))

    png = scopes.download(scopes.button("Download PNG")).read_bytes()
    assert png.startswith(b"\x89PNG")
    assert struct.unpack(">II", png[16:24]) == (2 * int(svg.get("width")), 2 * int(svg.get("height")))


def test_hostile_names_stay_text_in_the_page(scopes: Scopes):
    scopes.visit(HOSTILE_RUN)
    expect(scopes.frame.get_by_role("combobox", name="Run")).to_have_value(HOSTILE_RUN)
    for name in (HTML, SCRIPT, FORMULA, "constructor"):
        expect(scopes.title(name)).to_have_text(name)
    scopes.find(f"{HTML}/kernel")
    for panel in ("Variables", "Parameters", "Collections"):
        scopes.tab(panel)
        expect(scopes.panel).to_contain_text(HTML)
    expect(scopes.frame.locator("main :is(img, script)")).to_have_count(0)
    assert scopes.page.evaluate("window.attacked") is None

    scopes.page.reload()
    scopes.tab("Graph")
    expect(scopes.item(f"{HTML}/kernel")).to_have_attribute("aria-selected", "true")


def test_hostile_names_stay_text_in_svg_and_png(scopes: Scopes):
    svg = exported_svg(scopes.visit(HOSTILE_RUN))
    assert {HTML, SCRIPT, "bell\ufffd"} <= {text.text for text in svg.iter(f"{SVG}text")}
    tags = {element.tag.removeprefix(SVG) for element in svg.iter()}
    assert tags <= {"svg", "g", "rect", "path", "text", "tspan", "title"}
    assert scopes.download(scopes.button("Download PNG")).read_bytes().startswith(b"\x89PNG")


def test_formulas_stay_text_in_csv(scopes: Scopes):
    scopes.visit(HOSTILE_RUN, tab="variables")
    with scopes.download(scopes.panel.get_by_role("link", name="Export CSV")).open(encoding="utf-8-sig") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert any(cell.endswith(f"{FORMULA}/kernel") for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
