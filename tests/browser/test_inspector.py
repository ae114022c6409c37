"""Search, and what the inspector says about what was found."""

from playwright.sync_api import expect
from scopes_page import CAPTURED, DENSE, Scopes, tensorboard


def test_variable_shows_where_it_lives_and_who_touches_it(scopes: Scopes):
    scopes.visit(DENSE).item("inner_layers/first_dense/kernel").click()
    expect(scopes.fact("Shape")).to_have_text("2048×2048")
    expect(scopes.fact("Trainable")).to_have_text("yes")
    expect(scopes.fact("Declared in")).to_have_text("first_dense")
    expect(scopes.section("Why it is here")).to_contain_text("inner_layers/first_dense")
    expect(scopes.section("Written by")).to_contain_text("ApplyAdam")
    expect(scopes.section("Slots").get_by_role("button")).to_have_text(
        ["first_dense/kernel/Adam", "first_dense/kernel/Adam_1"]
    )
    scopes.section("Used by").get_by_role("button").click()
    expect(scopes.item("inner_layers/first_dense/MatMul")).to_have_attribute("aria-selected", "true")


def test_op_shows_device_attributes_shape_and_padding(scopes: Scopes):
    scopes.visit("conv").find("conv/Conv2D")
    expect(scopes.fact("Device")).to_have_text("/device:GPU:0")
    expect(scopes.fact("Shape")).to_have_text("1×1×2×1")
    expect(scopes.fact("padding")).to_contain_text("VALID")
    # Width 13, window 6, stride 5: VALID covers 11 columns, and SAME needs 16.
    expect(scopes.section("Padding")).to_contain_text("drops 2 columns")
    expect(scopes.section("Padding")).to_contain_text("1 left and 2 right")


def test_inputs_outputs_and_control_dependencies_are_links(scopes: Scopes):
    scopes.visit("conv").find("layer1/mul")
    scopes.section("Inputs").get_by_role("button", name="layer1/factor").click()
    expect(scopes.section("Value")).to_contain_text("2.5")
    scopes.section("Outputs").get_by_role("button", name="layer1/mul").click()
    scopes.section("Control inputs").get_by_role("button", name="image").click()
    expect(scopes.item("image")).to_have_attribute("aria-selected", "true")


def test_captured_node_says_which_line_created_it(scopes: Scopes):
    scopes.visit(CAPTURED).find("tcm/words")
    expect(scopes.section("Source")).to_contain_text("Created at documents.py:")
    expect(scopes.section("Source")).to_contain_text("words = tf.placeholder(")


def test_search_by_op_type_and_by_regular_expression(scopes: Scopes):
    search = scopes.visit("before").frame.get_by_role("combobox", name="Search")
    matches = scopes.frame.get_by_role("listbox", name="Matches").get_by_role("option")
    search.fill("Placeholder")
    expect(matches).to_have_text(["xPlaceholder"])

    scopes.button("Regular expression").click()
    search.fill("^(encoder|head")
    expect(scopes.panel).to_contain_text("Not a complete regular expression")
    search.fill("^(encoder|head)/R.*u$")
    expect(matches).to_have_text(["encoder/ReluRelu", "head/ReluRelu"])
    search.press("ArrowDown")
    search.press("Enter")
    expect(scopes.item("head/Relu")).to_have_attribute("aria-selected", "true")


def test_search_reaches_a_node_deep_in_a_large_graph(scopes: Scopes):
    scopes.visit("many").find("unit_12345/MatMul")
    assert scopes.on_screen(scopes.item("unit_12345/MatMul"))
    assert scopes.frame.locator("[data-path]").count() < 2000


def test_a_signature_lists_its_keys_and_tensorflows_own_is_left_out(guarded_page, tmp_path):
    import tensorflow as tf

    model = tf.Module()
    model.weight = tf.Variable(tf.ones((4, 2)))
    score = tf.function(lambda rows: {"scores": rows @ model.weight}, input_signature=[tf.TensorSpec([None, 4])])
    tf.saved_model.save(model, str(tmp_path / "run"), signatures=score)
    with tensorboard(tmp_path) as url:
        scopes = Scopes(guarded_page, url).visit()
        expect(scopes.inspector.get_by_role("heading", name="Signature")).to_have_text(["Signature serving_default"])
        expect(scopes.fact("Outputs")).to_have_text("scores")
        scopes.fact("Inputs").get_by_role("button", name="rows").click()
        expect(scopes.inspector.get_by_role("heading", level=2)).to_have_text("serving_default_rows")
