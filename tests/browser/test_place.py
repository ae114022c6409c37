"""Keeping the user's place: search, the focus, each view, Back and Forward, links and exports."""

import json
import re
from collections.abc import Iterator
from xml.etree import ElementTree

import pytest
from playwright.sync_api import Locator, Page, expect
from scopes_page import DENSE, GRU, Scopes, tensorboard
from written_logs import Builder, stack

FIRST = "inner_layers/first_dense"
LIT = re.compile(r"\blit\b")
SVG = "{http://www.w3.org/2000/svg}"


def splitting() -> Builder:
    builder = Builder()
    builder.op("split", "SplitV", builder.op("x", "Placeholder", shape=[4, 8]), shape=[4, 3])
    second = builder.graph.node[-1].attr["_output_shapes"].list.shape.add()
    for size in (4, 5):
        second.dim.add(size=size)
    builder.op("left", "Sum", "split", shape=[4])
    builder.op("right", "Max", "split:1", shape=[5])
    return builder


def spread() -> Builder:
    """Wider and taller than the canvas, and with nothing to fold. The last scope uses a variable of the first."""
    builder = Builder()
    source = builder.dense("first/inner", builder.op("x", "Placeholder", shape=[-1, 4]), (4, 4))
    ends = [source] * 3
    for index, letter in enumerate("abcdefghijklmnopqrstuvwxyz"):
        name = f"{letter}_has_a_name_that_takes_room"
        ends[index % 3] = builder.op(name, f"Custom{letter * 20}", ends[index % 3], ends[(index + 2) % 3])
    builder.op("last/MatMul", "MatMul", builder.dense("tail", ends[1], (4, 4)), "first/inner/kernel/read")
    return builder


def snug() -> Builder:
    """A little too wide for the usual scale."""
    builder = Builder()
    source = builder.op("x", "Placeholder", shape=[4])
    for name in ("the_left_one_has_a_long_name", "middle", "the_right_one_has_a_long_name"):
        builder.op(name, "CustomOpWithAVeryLongTypeNameIndeed", source)
    return builder


@pytest.fixture(scope="module")
def own_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    logdir = tmp_path_factory.mktemp("place")
    splitting().write(logdir / "split")
    snug().write(logdir / "snug")
    spread().write(logdir / "spread")
    stack(**{f"unit_{index}": 4 for index in range(350)}).write(logdir / "long")
    with tensorboard(logdir) as url:
        yield url


@pytest.fixture
def own(guarded_page: Page, own_server: str) -> Scopes:
    return Scopes(guarded_page, own_server)


def search_field(scopes: Scopes) -> Locator:
    return scopes.frame.get_by_role("combobox", name="Search")


def expect_selected(scopes: Scopes, path: str) -> None:
    expect(scopes.item(path)).to_have_attribute("aria-selected", "true")
    scopes.drawn()


def entries(scopes: Scopes) -> int:
    return scopes.page.evaluate("history.length")


def test_matches_go_on_past_the_first_hundred_by_scrolling_and_by_keys(own: Scopes):
    search = search_field(own.visit("long"))
    listed = own.frame.locator('#matches[aria-busy="false"]').get_by_role("option")
    search.fill("MatMul")
    expect(listed).to_have_count(100)
    listed.last.scroll_into_view_if_needed()
    expect(listed).to_have_count(200)

    search.fill(" Relu ")
    expect(listed).to_have_count(100)
    expect(listed.first).to_be_in_viewport()
    for _ in range(9):
        search.press("PageDown")
    expect(listed).to_have_count(200)
    for key in ("PageDown", "ArrowDown", "Enter"):
        search.press(key)
    expect_selected(own, "unit_101/Relu")


def test_slash_selects_the_old_text_from_any_control_but_a_text_field(scopes: Scopes):
    search, keys = search_field(scopes.visit(DENSE)), scopes.page.keyboard
    search.fill("old")
    scopes.frame.get_by_role("combobox", name="Run").press("/")
    keys.type("loss/")
    expect(search).to_have_value("loss/")

    scopes.tab("Variables")
    scopes.panel.get_by_role("searchbox").press("/")
    expect(scopes.panel.get_by_role("searchbox")).to_have_value("/")
    scopes.panel.get_by_role("checkbox").first.press("/")
    keys.type("new")
    expect(search).to_have_value("new")


def test_slash_works_from_tensorboards_page_only_while_it_shows_the_tab(scopes: Scopes):
    scopes.visit(DENSE, tab="variables")
    expect(scopes.rows.first).to_be_visible()
    scopes.page.get_by_role("tab", name="Scalars").click()
    expect(scopes.page.locator("iframe")).to_be_hidden()
    scopes.page.keyboard.press("/")
    scopes.page.get_by_role("tab", name="Scopes").click()
    expect(scopes.rows.first).to_be_visible()
    scopes.page.keyboard.type("/loss")
    expect(search_field(scopes)).to_have_value("loss")


@pytest.mark.parametrize("width", [1000, 1400])
def test_outline_stays_in_place_and_keeps_the_focus(scopes: Scopes, width):
    scopes.page.set_viewport_size({"width": width, "height": 700})
    outline = scopes.visit(DENSE).frame.get_by_role("tree", name="Scope outline")
    before = outline.bounding_box()
    outline.get_by_text("first_dense").click()
    expect_selected(scopes, FIRST)
    assert outline.bounding_box() == before
    # Out to the parent, which then closes over the row that was clicked.
    for _ in range(2):
        scopes.page.keyboard.press("ArrowLeft")
    expect(outline.get_by_text("first_dense")).to_have_count(0)
    expect(outline).to_be_focused()


def test_inspector_names_the_output_and_gives_the_tensors_shape(own: Scopes):
    own.visit("split", node="right")
    expect(own.section("Inputs").get_by_role("listitem")).to_have_text(["split:1 SplitV, 4×5"])
    own.find("left")
    expect(own.section("Inputs").get_by_role("listitem")).to_have_text(["split:0 SplitV, 4×3"])
    own.section("Inputs").get_by_role("button").click()
    expect(own.section("Outputs").get_by_role("listitem")).to_have_text(
        ["left Sum, takes :0, 4×3", "right Max, takes :1, 4×5"]
    )
    expect(own.section("Inputs").get_by_role("listitem")).to_have_text(["x Placeholder, 4×8"])


def test_enter_on_a_link_keeps_the_focus_in_the_page(scopes: Scopes):
    scopes.visit(DENSE, node=f"{FIRST}/Relu")
    scopes.section("Inputs").get_by_role("button").press("Enter")
    expect(scopes.inspector.get_by_role("heading", level=2)).not_to_have_text(f"{FIRST}/Relu")
    expect(scopes.inspector).to_be_focused()
    scopes.button("Hide").press("Enter")
    expect(scopes.button("Show hidden items")).to_be_visible()
    expect(scopes.inspector).to_be_focused()

    scopes.tab("Variables")
    scopes.rows.first.get_by_role("button").first.press("Enter")
    expect(scopes.canvas).to_be_focused()


def test_each_view_comes_back_as_it_was_left(scopes: Scopes):
    def place(path: str) -> tuple[str, dict[str, int]]:
        expect_selected(scopes, path)
        return scopes.page.url, {key: round(value) for key, value in scopes.item(path).bounding_box().items()}

    scopes.visit(DENSE, hide='["loss"]').find(f"{FIRST}/MatMul")
    for key in ("o", "-", "Shift+ArrowDown"):
        scopes.canvas.press(key)
    coupled = place(f"{FIRST}/MatMul")
    scopes.button("Original").click()
    expect(scopes.item("loss")).to_be_attached()
    expect_selected(scopes, f"{FIRST}/MatMul")
    scopes.find("second_dense/bias")
    scopes.canvas.press("Shift+ArrowLeft")
    original = place("second_dense/bias")

    scopes.button("Coupled").click()
    assert place(f"{FIRST}/MatMul") == coupled
    scopes.button("Original").click()
    assert place("second_dense/bias") == original
    scopes.page.go_back()
    assert place(f"{FIRST}/MatMul") == coupled


def test_back_and_forward_step_through_selections_and_panels(scopes: Scopes):
    scopes.visit(DENSE).select("loss")
    scopes.tab("Variables")
    scopes.panel.get_by_role("searchbox").press_sequentially("second")
    expect(scopes.rows).to_have_count(2)
    scopes.rows.filter(has_text="bias").click()
    expect_selected(scopes, "inner_layers/second_dense/bias")

    scopes.page.go_back()
    expect(scopes.rows).to_have_count(2)
    scopes.page.go_back()
    expect(scopes.canvas).to_be_visible()
    expect_selected(scopes, "loss")
    scopes.page.go_back()
    expect(scopes.item("loss")).to_have_attribute("aria-selected", "false")
    for _ in range(3):
        scopes.page.go_forward()
    expect(scopes.canvas).to_be_visible()
    expect_selected(scopes, "inner_layers/second_dense/bias")


def test_a_run_of_arrow_keys_is_one_step_and_a_link_adds_none(scopes: Scopes):
    before = entries(scopes.visit("tall"))
    scopes.page.goto(f"{scopes.url}#scopes&p.scopes.graph={scopes.graph_id('tall')}&p.scopes.node=stepaa")
    expect_selected(scopes, "stepaa")
    assert entries(scopes) == before + 1
    for _ in range(5):
        scopes.canvas.press("ArrowDown")
    expect_selected(scopes, "stepaf")
    assert entries(scopes) == before + 2
    scopes.page.go_back()
    expect_selected(scopes, "stepaa")


def test_back_also_steps_through_tensorboards_own_tabs(scopes: Scopes):
    scopes.visit(DENSE).select("loss")
    scopes.select(FIRST)
    scopes.page.get_by_role("tab", name="Scalars").click()
    expect(scopes.page).to_have_url(re.compile("#scalars"))
    scopes.page.go_back()
    expect(scopes.canvas).to_be_visible()
    expect_selected(scopes, FIRST)
    scopes.page.go_back()
    expect_selected(scopes, "loss")
    scopes.page.go_forward()
    scopes.page.go_forward()
    expect(scopes.page.get_by_role("tab", name="Scalars")).to_have_attribute("aria-selected", "true")


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("tail/kernel", '[data-path="tail/kernel"]'),
        ("first/inner/kernel", '[data-link="first/inner/kernel"]'),
        ("tail/MatMul", '[data-path="tail"]'),
    ],
    ids=["chip", "dashed chip", "inside a closed scope"],
)
def test_link_brings_what_shows_its_selection_on_screen(own: Scopes, path, shown):
    own.visit("spread", open="[]", path=path, hide='["first"]')
    expect(own.frame.locator(shown)).to_be_in_viewport(ratio=0.99)


def test_link_with_a_selection_keeps_a_picture_that_fits_whole(own: Scopes):
    scale = own.visit("snug").scale()
    assert 0.6 < scale < 0.85
    own.visit("snug", path="middle")
    expect_selected(own, "middle")
    assert own.scale() == scale and own.on_screen(own.item("middle"))


def test_trace_outlives_a_reload_and_the_selection(scopes: Scopes):
    scopes.visit(DENSE).select(FIRST)
    scopes.button("Trace outputs").click()
    scopes.select("loss")
    scopes.page.reload()
    expect(scopes.frame.locator(".mode")).to_have_text(f"Outputs of {FIRST}")
    expect(scopes.item("loss")).to_have_class(LIT)
    expect(scopes.item("input")).to_have_class(re.compile(r"\bdim\b"))


def test_lit_finding_outlives_a_reload(scopes: Scopes):
    scopes.visit(GRU).inspector.get_by_role("button", name="collection-name-split").first.click()
    lit = scopes.frame.locator("#picture .lit")
    expect(scopes.inspector.get_by_role("button", name="Clear the selection")).to_be_visible()
    expect(scopes.drawn().frame.locator("#picture .lit.selected")).to_be_attached()
    paths = [item.get_attribute("data-path") for item in lit.all()]
    scopes.page.reload()
    expect(scopes.frame.locator(".mode")).to_have_text("collection-name-split")
    for path in paths:
        expect(scopes.item(path)).to_have_class(LIT)


def test_selected_line_outlives_a_reload(scopes: Scopes):
    scopes.visit("tall", node="stepbd")
    expect_selected(scopes, "stepbd")
    scopes.canvas.press("l")
    expect(scopes.fact("From")).to_have_text("stepbc")
    scopes.page.reload()
    expect(scopes.fact("From")).to_have_text("stepbc")
    expect(scopes.item("stepbc")).to_be_in_viewport()


def test_link_to_a_finding_or_trace_that_is_gone_lights_nothing_and_says_so(scopes: Scopes, errors: list[str]):
    scopes.visit(GRU, finding=json.dumps(["scope-split", "gone", 0]))
    expect(scopes.frame.get_by_role("alert")).to_contain_text("no longer has that scope-split finding")
    expect(scopes.frame.locator("#picture .lit, .mode")).to_have_count(0)
    scopes.visit(GRU, trace="inputs", trace_node="gone")
    expect(scopes.frame.get_by_role("alert")).to_contain_text("no node named 'gone'")
    expect(scopes.frame.locator("#picture .dim, .mode")).to_have_count(0)
    errors[:] = [error for error in errors if "name=gone" not in error]


def test_revealed_item_is_never_under_the_minimap(own: Scopes):
    own.page.set_viewport_size({"width": 700, "height": 500})
    own.visit("spread", open="[]")
    for key in ("+", "+"):
        own.canvas.press(key)
    for path in [item.get_attribute("data-path") for item in own.frame.locator("#picture .item").all()]:
        own.canvas.press("ArrowDown")
        expect_selected(own, path)
        item, minimap = own.item(path).bounding_box(), own.frame.locator(".minimap").bounding_box()
        assert item["x"] + item["width"] <= minimap["x"] or item["y"] + item["height"] <= minimap["y"], path


def test_exports_carry_the_colour_key_below_the_picture(scopes: Scopes):
    scopes.visit("conv", color="device")
    key = scopes.frame.locator(".corner .legend li")
    expect(key.filter(has_text="GPU:0")).to_be_visible()
    scopes.menu("Export")
    svg = ElementTree.parse(scopes.download(scopes.button("Download SVG"))).getroot()
    drawn = svg.findall(f"{SVG}g/{SVG}g")[-1]
    assert [text.text for text in drawn.iter(f"{SVG}text")] == ["Colour: Device", *key.all_inner_texts()]
    swatches = list(drawn.iter(f"{SVG}rect"))
    assert len({swatch.get("fill") for swatch in swatches}) == key.count()
    top = float(re.findall(r"[\d.]+", drawn.get("transform"))[1])
    assert top + float(swatches[-1].get("y")) + float(swatches[-1].get("height")) < float(svg.get("height"))
