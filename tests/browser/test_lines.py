"""Lines in the page: where they run, what hovering and selecting light up, and what the camera keeps in view."""

import json
from collections.abc import Iterator
from xml.etree import ElementTree

import pytest
from playwright.sync_api import Locator, Page, expect
from scopes_page import GAN, Scopes, tensorboard
from written_logs import Builder

SVG = "{http://www.w3.org/2000/svg}"
INNER, OUTER, ADD = "net/block/inner", "net/block/outer", "net/block/add"
BLOCK_OPEN = json.dumps(["net", "net/block"])
BLOCK_LINES = {("split", INNER), (INNER, OUTER), (OUTER, ADD), ("split", ADD), (ADD, "out"), ("x", "split")}


def residual() -> Builder:
    """A block two scopes deep. Its layers take the first output of `split`, and its skip the second."""
    builder = Builder()
    builder.op("split", "Split", builder.op("x", "Placeholder", shape=[-1, 11]), shape=[-1, 4])
    builder.graph.node[-1].attr["_output_shapes"].list.shape.add().dim.add(size=7)
    layers = builder.dense(OUTER, builder.dense(INNER, "split", (4, 5)), (5, 7))
    builder.op("out", "Neg", builder.op(ADD, "Add", layers, "split:1"))
    return builder


def wide() -> Builder:
    """Four unlike layers side by side, above a tail that is longer than the screen."""
    builder = Builder()
    x = builder.op("x", "Placeholder", shape=[-1, 4])
    last = builder.op("join", "AddN", *(builder.dense(f"branch_{name}", x, (4, 3)) for name in "abcd"))
    for length in range(1, 30):
        last = builder.op("t" * length, f"Custom{length}", last)
    builder.dense("head", last, (3, 2))
    return builder


def twins() -> Builder:
    """Two scopes side by side, each much wider open than closed."""
    builder = Builder()
    x = builder.op("x", "Placeholder", shape=[-1, 4])
    ends = [
        builder.op(f"{side}/sum", "AddN", *(builder.op(f"{side}/{name * 4}", "Custom", x) for name in "abcd"))
        for side in ("one", "two")
    ]
    builder.op("join", "AddN", *ends)
    return builder


def dense() -> Builder:
    """Every op takes all those before it."""
    builder, names = Builder(), []
    for length in range(1, 25):
        names.append(builder.op("n" * length, "AddN" if names else "Placeholder", *names))
    return builder


@pytest.fixture(scope="module")
def own_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    logdir = tmp_path_factory.mktemp("lines")
    for make in (residual, wide, dense, twins):
        make().write(logdir / make.__name__)
    with tensorboard(logdir) as url:
        yield url


@pytest.fixture
def tab(guarded_page: Page, own_server: str) -> Scopes:
    return Scopes(guarded_page, own_server)


def lines(tab: Scopes, kind: str = ".wire:not(.near)") -> set[tuple[str, str]]:
    found = tab.frame.locator(f"{kind} > path[data-from]").evaluate_all(
        "paths => paths.map(path => [path.dataset.from, path.dataset.to])"
    )
    return {(source, target) for source, target in found}


def line(tab: Scopes, source: str, target: str) -> Locator:
    return tab.frame.locator(f"path[data-from={json.dumps(source)}][data-to={json.dumps(target)}]").first


def point_on(tab: Scopes, path: Locator, share: float) -> tuple[float, float]:
    x, y = path.evaluate(
        """(path, share) => {
          const point = path.getPointAtLength(share * path.getTotalLength()).matrixTransform(path.getScreenCTM());
          return [point.x, point.y];
        }""",
        share,
    )
    frame = tab.page.locator("iframe").bounding_box()
    return frame["x"] + x, frame["y"] + y


def neighbours(tab: Scopes) -> set[str]:
    return set(tab.frame.locator("[data-near]").evaluate_all("all => all.map(each => each.dataset.near)"))


def test_lines_run_through_open_scopes_and_the_skip_goes_around_the_layers(tab: Scopes):
    assert lines(tab.visit("residual", open="[]")) == {("x", "split"), ("split", "net"), ("net", "out")}
    assert lines(tab.visit("residual", open=BLOCK_OPEN)) == BLOCK_LINES
    skip, add, inner = line(tab, "split", ADD), tab.item(ADD).bounding_box(), tab.item(INNER).bounding_box()
    x, y = point_on(tab, skip, 1)
    assert add["x"] < x < add["x"] + add["width"] and y == pytest.approx(add["y"], abs=10)
    assert point_on(tab, skip, 0.6)[0] > inner["x"] + inner["width"]
    expect(tab.item(ADD)).to_have_attribute("data-role", "model")


def test_a_hidden_item_takes_only_its_own_lines_with_it(tab: Scopes):
    tab.visit("residual", open=BLOCK_OPEN, hide=json.dumps([INNER]))
    assert lines(tab) == {ends for ends in BLOCK_LINES if INNER not in ends}


def test_hovering_lights_lines_and_neighbours_until_the_pointer_leaves(tab: Scopes):
    tab.visit("residual", open=BLOCK_OPEN).title(ADD).hover()
    expect(tab.frame.locator(".wire.near")).to_have_count(3)
    assert lines(tab, ".near") == {ends for ends in BLOCK_LINES if ADD in ends}
    assert neighbours(tab) == {"split", OUTER, "out"}
    tab.inspector.hover()
    expect(tab.frame.locator(".wire.near, [data-near]")).to_have_count(0)


def test_selecting_an_open_scope_lights_the_lines_that_cross_its_frame(tab: Scopes):
    tab.visit("residual", open=BLOCK_OPEN).select("net/block")
    tab.inspector.hover()
    assert lines(tab, ".near") == {("split", INNER), ("split", ADD), (ADD, "out")}


def test_selecting_a_line_shows_its_tensor_its_shape_and_both_ends(tab: Scopes):
    tab.visit("residual", open=BLOCK_OPEN).select("x")
    tab.page.mouse.click(*point_on(tab, line(tab, "split", ADD), 0.6))
    expect(tab.inspector.get_by_role("heading", level=2)).to_have_text("split:1")
    for label, text in {"Shape": "7", "From": "split", "To": ADD}.items():
        expect(tab.fact(label)).to_have_text(text)
    expect(tab.item("x")).to_have_attribute("aria-selected", "false")
    assert lines(tab, ".picked") == {("split", ADD)} and neighbours(tab) == {"split", ADD}
    assert tab.violations() == []

    tab.fact("To").get_by_role("button").click()
    expect(tab.item(ADD)).to_have_attribute("aria-selected", "true")
    expect(tab.frame.locator(".picked")).to_have_count(0)


def test_the_keyboard_steps_through_the_lines_of_an_item_and_back(tab: Scopes):
    tab.visit("residual", open="[]").select("net")
    tab.page.keyboard.press("l")
    expect(tab.section("Tensors").get_by_role("listitem")).to_have_text(["split:0 ?×4", "split:1 7"])
    tab.page.keyboard.press("l")
    expect(tab.inspector.get_by_role("heading", level=2)).to_have_text(f"{ADD}:0")
    tab.page.keyboard.press("Escape")
    expect(tab.item("net")).to_have_attribute("aria-selected", "true")


def test_a_dense_scope_says_how_many_lines_it_leaves_out_and_shows_them_for_the_selection(tab: Scopes):
    drawn = lines(tab.visit("dense"))
    expect(tab.panel).to_contain_text(f"{24 * 23 // 2 - len(drawn)} more lines")
    tab.select("n")
    expect(tab.frame.locator(".wire.near")).to_have_count(23)


def test_lines_of_shared_variables_are_announced_and_reach_their_uses_when_selected(scopes: Scopes):
    kernel, use = "discriminator/hidden/kernel", "discriminator_1/hidden/MatMul"
    opened = ["discriminator", "discriminator/hidden", "discriminator_1", "discriminator_1/hidden"]
    scopes.visit(GAN, open=json.dumps(opened), path=kernel)
    expect(scopes.panel).to_contain_text("of variables used elsewhere")
    assert (kernel, use) in lines(scopes, ".near") - lines(scopes)


def test_the_first_view_fits_a_wide_model_across(tab: Scopes):
    tab.page.set_viewport_size({"width": 1400, "height": 600})
    tab.visit("wide")
    assert all(tab.on_screen(tab.item(f"branch_{name}")) for name in "abcd")
    assert not tab.on_screen(tab.item("t" * 29))


@pytest.mark.parametrize("path", ["one", "two"])
def test_an_opened_scope_keeps_its_corner_and_its_side_and_zooms_out_to_make_room(tab: Scopes, path):
    def corners():
        return {name: tab.item(name).bounding_box() for name in ("one", "two")}

    scale, before = tab.visit("twins", open="[]").scale(), corners()
    tab.item(path).dblclick()
    expect(tab.item(f"{path}/sum")).to_be_visible()
    tab.drawn()
    after = corners()
    assert [after[path][axis] for axis in "xy"] == pytest.approx([before[path][axis] for axis in "xy"], abs=1)
    assert (after["one"]["x"] < after["two"]["x"]) == (before["one"]["x"] < before["two"]["x"])
    assert tab.scale() < scale and tab.on_screen(tab.item(path))


def test_two_shapes_are_written_below_what_makes_both(tab: Scopes):
    expect(tab.visit("residual").frame.locator("#picture").get_by_text("?×4, 7")).to_be_visible()


def test_a_revealed_item_is_moved_out_from_under_the_minimap(tab: Scopes):
    tab.visit("wide").find("join")
    minimap = tab.frame.get_by_role("img", name="Minimap")
    below, corner = tab.item("t").bounding_box(), minimap.bounding_box()
    tab.title("join").hover()
    stage = tab.frame.locator("#picture > g")
    before = stage.get_attribute("transform")
    tab.page.mouse.wheel(below["x"] - corner["x"] - 20, below["y"] - corner["y"] - 20)
    expect(stage).not_to_have_attribute("transform", before)
    assert tab.item("t").bounding_box()["y"] == pytest.approx(corner["y"] + 20, abs=2)

    tab.canvas.press("ArrowDown")
    expect(tab.item("t")).to_have_attribute("aria-selected", "true")
    box = tab.item("t").bounding_box()
    assert tab.on_screen(tab.item("t")) and box["y"] + box["height"] < corner["y"]


def test_an_export_has_every_line_once_and_the_colour_key(tab: Scopes):
    tab.visit("residual", open=BLOCK_OPEN, color="parameters").menu("Export")
    svg = ElementTree.parse(tab.download(tab.button("Download SVG"))).getroot()
    paths = list(svg.iter(f"{SVG}path"))
    exported = {(path.get("data-from"), path.get("data-to")): path for path in paths if path.get("data-from")}
    assert set(exported) == BLOCK_LINES and all(path.get("stroke").startswith("rgb") for path in exported.values())
    assert [path.get("d") for path in paths].count(exported["split", ADD].get("d")) == 1
    assert {"Colour: Parameters", f"{5 * 7} parameters"} <= {text.text for text in svg.iter(f"{SVG}text")}
    expect(tab.canvas).not_to_contain_text("Colour: Parameters")
