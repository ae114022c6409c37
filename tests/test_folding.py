"""How a flat list of Keras layers folds into stages, blocks, chains and series."""

import itertools

import keras
import pytest
from hypothesis import given
from hypothesis import strategies as st
from keras import layers

from tests.support.logs import graph_def
from tests.support.sketches import cards, inside, lines, titles
from tests.test_sketch import assert_no_loop, logged_keras
from tests.test_views import assert_nothing_is_lost, load


def drawn(model, path):
    doc = logged_keras(model, path)
    assert_nothing_is_lost(doc, "coupled")
    assert_no_loop(doc, "coupled")
    return doc, cards(doc)[0]["path"]


def u_net(is_named, depth):
    def level(x, stage):
        for number in (1, 2):
            x = layers.Dense(4 + len(skips), name=f"{stage}_dense{number}" if is_named else None)(x)
            x = layers.ReLU()(x) if number == 1 else x
        return x

    skips = []
    x = first = keras.Input((4,), name="image")
    for number in range(1, depth + 1):
        skips.append(x := level(x, f"enc{number}"))
    x = level(x, "mid0")
    for number in range(depth, 0, -1):
        x = level(layers.Concatenate(name=f"dec{number}_join" if is_named else None)([x, skips.pop()]), f"dec{number}")
    return keras.Model(first, x)


def test_a_u_net_is_its_stages_with_a_skip_for_each_level(tmp_path):
    doc, model = drawn(u_net(True, 3), tmp_path)
    path = ["image", "enc1", "enc2", "enc3", "mid0", "dec3", "dec2", "dec1"]
    assert lines(doc, model) == {*itertools.pairwise(path), *((f"enc{n}", f"dec{n}") for n in (1, 2, 3))}


def test_a_u_net_without_names_is_a_box_for_each_level(tmp_path):
    doc, model = drawn(u_net(False, 5), tmp_path)
    assert (len(cards(doc, model)), len(lines(doc, model))) == (1 + 11, 11 + 5)


@pytest.mark.parametrize(
    ("name", "stages"),
    [
        ("MobileNetV3Small", ["expanded_conv", *(f"expanded_conv_{n}" for n in range(1, 11))]),
        ("ConvNeXtTiny", [f"convnext_tiny_stage_{n}" for n in range(4)]),
    ],
)
def test_stages_go_by_the_first_word_that_tells_layers_apart(tmp_path, name, stages):
    doc, model = drawn(getattr(keras.applications, name)(weights=None, include_top=False), tmp_path)
    assert [title for title in titles(doc, model) if "expanded" in title or "stage" in title] == stages


def test_a_stage_gathers_its_layers_however_the_log_orders_them(tmp_path):
    x = first = keras.Input((4,), name="audio")
    skips = []
    for number, width in enumerate(range(2, 7)):
        gate = layers.Dense(4, name=f"res{number}_out")(layers.Dense(width, name=f"res{number}_gate")(x))
        skips.append(layers.Dense(3, name=f"res{number}_skip")(gate))
        x = layers.Add(name=f"res{number}_add")([x, gate])
    doc, model = drawn(keras.Model(first, [x, layers.Add(name="total")(skips)]), tmp_path)
    assert titles(doc, model) == ["audio", *(f"res{number}" for number in range(5)), "total"]


def test_a_stage_ends_as_its_middle_does_and_leaves_the_head_out(tmp_path):
    x = first = keras.Input((4,), name="image")
    for stage, number in itertools.product((1, 2, 3), (1, 2)):
        x = layers.ReLU()(layers.LayerNormalization()(layers.Dense(4 + stage, name=f"enc{stage}_dense{number}")(x)))
    head = layers.Dense(2)
    doc, model = drawn(keras.Model(first, head(x)), tmp_path)
    assert titles(doc, model) == ["image", "enc1", "enc2", "enc3", head.name]


def test_a_word_that_comes_back_all_along_splits_no_stage(tmp_path):
    x = first = keras.Input((4,), name="image")
    for number, half in itertools.product(range(3), ("attend", "mix")):
        y = layers.Dense(4, name=f"layer{number}_{half}")(layers.LayerNormalization()(x))
        x = layers.Add(name=f"skip_of_{half}{number}")([x, y])
    doc, model = drawn(keras.Model(first, x), tmp_path)
    assert titles(doc, model) == ["image", "layer0", "layer1", "layer2"]


def test_layers_named_by_their_role_on_parallel_branches_are_no_stage(tmp_path):
    first, ends = keras.Input((4,)), []
    for width in range(1, 12):
        x = layers.Dense(width, name=f"dense_width{width}")(first)
        ends.append(layers.ReLU(name=f"relu_width{width}")(layers.Dropout(0.1, name=f"drop_width{width}")(x)))
    doc, model = drawn(keras.Model(first, layers.Concatenate(name="join")(ends)), tmp_path)
    assert len({source for source, target in lines(doc, model) if target == "join"}) == 11


def test_no_stage_holds_one_of_several_calls(tmp_path):
    x = first = keras.Input((4,))
    head, ends = keras.Sequential([layers.Dense(3, name="inner")], name="box_head"), []
    last = layers.Dense(2, name="box_last")
    for stage in range(3):
        for number in range(8):
            x = layers.Dense(4, name=f"body{stage}_dense{number}")(x)
        ends.append(last(head(x)))
    doc, model = drawn(keras.Model(first, layers.Concatenate(name="box_out")(ends)), tmp_path)
    joined = {source for source, target in lines(doc, model) if target == "box_out"}
    assert joined == {"box_last", "box_last #2", "box_last #3"}


def test_like_layers_on_different_branches_are_no_series(tmp_path):
    first = keras.Input((4,))
    ends = [layers.ReLU()(layers.Dense(width)(first)) for width in range(1, 5)]
    doc, model = drawn(keras.Model(first, layers.Concatenate()(ends)), tmp_path)
    assert len(cards(doc, model)) == 10 and len(lines(doc, model)) == 12


def test_no_block_takes_in_an_input_or_a_whole_decoder(tmp_path):
    def block(x, *memory):
        for other in (x, *memory):
            x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(1, 2)(x, other)]))
        return layers.LayerNormalization()(layers.Add()([x, layers.Dense(4)(layers.Dense(8)(x))]))

    x, y = inputs = [keras.Input((3, 4), name=name) for name in ("source", "target")]
    for _ in range(6):
        x = block(x)
    for _ in range(6):
        y = block(y, x)
    doc, model = drawn(keras.Model(inputs, y), tmp_path)
    assert titles(doc, model)[:2] == ["source", "target"]
    assert sorted(item["count"] for item in cards(doc, model) if item["kind"] == "series") in ([5, 6], [6, 6])


def test_a_block_is_named_after_the_layer_that_joins_it(tmp_path):
    x = first = keras.Input((4,), name="image")
    for number, name in enumerate(["one", "two", "three", "four", "five", "six", "seven"]):
        x = layers.Concatenate(name=name)([layers.ReLU()(layers.Dense(number + side)(x)) for side in (1, 2)])
    doc, model = drawn(keras.Model(first, x), tmp_path)
    (block,) = [item for item in cards(doc, model) if item["title"] == "two"]
    assert (block["kind"], block["caption"]) == ("section", "Dense · ReLU · Concatenate")
    assert len(titles(doc, inside(doc, cards(doc)[0]["title"], "one"))) == 5


@st.composite
def named_layers(draw):
    """Scopes with prefixes in any order, and several inputs."""
    nodes = [(f"x{at}", "Placeholder") for at in range(draw(st.integers(1, 3)))]
    for at in range(draw(st.integers(17, 45))):
        inputs = draw(st.lists(st.sampled_from([node[0] for node in nodes[-5:]]), min_size=1, max_size=2))
        prefix = draw(st.sampled_from([f"s{at // 6}_", f"s{at // 6}_", f"s{at // 9}_b{at // 3}_", "s0_", ""]))
        nodes.append((f"{prefix}layer{at}/op", "Add", *inputs))
    return graph_def(*nodes)


@given(named_layers())
def test_stages_lose_nothing_and_make_no_loop(graph):
    doc = load(graph)
    assert_nothing_is_lost(doc, "coupled")
    assert_no_loop(doc, "coupled")
