"""The picture is the model as its author would sketch it: a card for each call, and the rest folded or aside."""

import graphlib
import itertools

import keras
import pytest
import tensorflow as tf2
import tensorflow.compat.v1 as tf
from hypothesis import given
from hypothesis import strategies as st

from tb_scopes_plugin import log_model
from tb_scopes_plugin.views.paging import WHOLE
from tb_scopes_plugin.views.scope import scope_json
from tb_scopes_plugin.views.search import search_json
from tests.support.logs import DATA, document, graph_def
from tests.support.programs import features, mlp, sequence, train
from tests.support.sketches import cards, first_picture, inside, lines, titles
from tests.test_views import VIEWS, assert_nothing_is_lost, load, open_all


def assert_no_loop(doc, view):
    for reply in open_all(doc, view):
        sorter = graphlib.TopologicalSorter()
        for edge in reply["edges"]:
            if edge["role"] == "model" and not edge["minor"]:
                sorter.add(edge["to"], edge["from"])
        assert len(list(sorter.static_order())) <= len(reply["items"])


def logged_keras(model, folder):
    with tf2.summary.create_file_writer(str(folder)).as_default():
        metadata = tf.SummaryMetadata(plugin_data={"plugin_name": "graph_keras_model", "content": b"1"})
        tf2.summary.write("keras", model.to_json(), step=0, metadata=metadata)
    return document(folder)


def logged_function(function, folder, *specs):
    with tf2.summary.create_file_writer(str(folder)).as_default():
        tf2.summary.graph(tf2.function(function).get_concrete_function(*specs).graph)
    return document(folder)


@st.composite
def straight_graphs(draw):
    """Without a loop, but in scopes that the data enters and leaves in any order."""
    scopes = st.lists(st.sampled_from("abc"), max_size=3)
    nodes = [("x", "Placeholder")]
    for at in range(draw(st.integers(1, 30))):
        inputs = draw(st.lists(st.sampled_from([node[0] for node in nodes[-4:]]), min_size=1, max_size=2))
        nodes.append(("/".join([*draw(scopes), f"op{at}"]), draw(st.sampled_from(["Add", "Reshape"])), *inputs))
    return graph_def(*nodes)


@given(straight_graphs())
def test_a_graph_without_a_loop_is_never_drawn_with_one(graph):
    doc = load(graph)
    for view in VIEWS:
        assert_no_loop(doc, view)
        assert_nothing_is_lost(doc, view)


def test_a_scope_that_is_entered_again_is_a_further_call(build):
    def program():
        x = features()
        with tf.name_scope("act") as scope:
            x = tf.tanh(x)
        x = tf.layers.dense(x, 4, name="middle")
        with tf.name_scope(scope):
            tf.tanh(x)

    assert lines(document(build.log(program))) == {("x", "act"), ("act", "middle"), ("middle", "act #2")}


def test_an_evaluation_graph_shows_its_layers_and_sets_its_metrics_aside(build):
    def program():
        scores, labels = tf.layers.dense(mlp(widths=[8]), 1, tf.sigmoid, name="logits"), features(1, "labels")
        tf.metrics.auc(labels, scores)
        tf.metrics.precision_at_thresholds(labels, scores, [0.3, 0.6])
        tf.metrics.accuracy(labels, tf.round(scores))

    doc = document(build.log(program))
    assert [title for title in titles(doc) if title != "labels"] == ["x", "dense", "logits"]
    assert_nothing_is_lost(doc, "coupled")


def test_shape_arithmetic_and_masks_go_aside(build):
    def program():
        x = sequence()
        flat = tf.reshape(x, [tf.shape(x)[0] * tf.shape(x)[1], 4], name="flat")
        is_padding = tf.reshape(tf.reduce_all(tf.equal(x, 0), -1), [-1, 1])
        tf.layers.dense(tf.multiply(flat, 1 - tf.cast(is_padding, tf.float32), name="masked"), 2)

    doc = document(build.log(program))
    assert titles(doc) == ["sequence", "flat", "masked", "dense"]
    assert [item["title"] for item in scope_json(doc, "coupled", "")["items"] if item["aside"]] == ["shapes and masks"]


def test_no_card_of_the_model_shows_the_optimizers_state(build):
    doc = document(build.log(lambda: train(mlp())))
    chips = [chip["name"] for item in first_picture(doc) for chip in item["variables"] + item["links"]]
    assert sorted(chips) == ["dense/bias", "dense/kernel", "dense_1/bias", "dense_1/kernel"]


def test_only_what_follows_the_layers_is_said_to_come_after_them(build):
    def program(follows):
        x = features()
        y = mlp(x)
        y = y if follows else x
        for _ in range(3):
            y = tf.exp(tf.sin(y) + y)

    after = document(build.log(program, True))
    assert ("dense_1", "after the layers") in lines(after)
    assert titles(document(build.log(program, False)))[-1] == "other ops"


def test_ops_beside_the_layers_are_kept_apart_from_those_after_them(build):
    def program():
        for y in (mlp(), features(2, "side")):
            for _ in range(3):
                y = tf.exp(tf.sin(y) + y)

    drawn = lines(document(build.log(program)))
    assert {source for source, target in drawn if target == "after the layers"} == {"dense_1"}
    assert ("side", "other ops") in drawn


def test_a_graph_without_layers_starts_with_its_only_scope_open(build):
    def program():
        x = features()
        with tf.name_scope("wave"):
            tf.exp(tf.sin(x))

    assert {"Sin", "Exp"} <= {item["title"] for item in first_picture(document(build.log(program)))}


def test_a_tensorflow_layer_says_what_it_is(build):
    doc = document(build.log(lambda: tf.layers.conv2d(tf.placeholder(tf.float32, [1, 9, 9, 3]), 8, 5, 2, "same")))
    assert cards(doc)[-1]["caption"] == "Conv2D 3→8, 5×5, stride 2, padding same"


def test_a_saved_model_is_drawn_once_under_the_name_of_a_signature(tmp_path):
    model = keras.Sequential(
        [keras.Input((4,)), keras.layers.Dense(3, name="first"), keras.layers.Dense(2, name="last")]
    )
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("scores", model.call, [tf2.TensorSpec([None, 4])])
    archive.add_endpoint("odds", lambda x: tf2.nn.softmax(model(x)), [tf2.TensorSpec([None, 4])])
    archive.write_out(str(tmp_path), verbose=False)

    doc = document(tmp_path)
    shown = [item["title"] for item in first_picture(doc)]
    assert [title for title in shown if title.startswith(("first", "last"))] == ["first", "last"]
    assert not [title for title in shown if "PartitionedCall" in title]
    assert all(name in " ".join(titles(doc)) for name in ("scores", "odds", "serving_default"))
    assert_nothing_is_lost(doc, "coupled")


def test_a_tower_that_is_called_on_three_inputs_is_three_cards(tmp_path):
    import tf_keras

    parts = [tf_keras.layers.SeparableConv2D(2, 3, dilation_rate=2), tf_keras.layers.Flatten()]
    tower = tf_keras.Sequential([*parts, tf_keras.layers.Dense(2)], name="tower")
    inputs = [tf_keras.Input((6, 6, 1)) for _ in range(3)]
    tf_keras.Model(inputs, tf_keras.layers.Add(name="sum")([tower(x) for x in inputs]), name="net").save(str(tmp_path))
    doc = document(tmp_path)
    assert lines(doc, inside(doc, "serving_default", "net")) == {(f"tower{n}", "sum") for n in ("", " #2", " #3")}
    assert_nothing_is_lost(doc, "coupled")


def test_a_loop_opens_to_its_cell_and_not_to_its_own_name_again(tmp_path):
    lstm = keras.layers.LSTM(3, name="lstm")
    lstm.build((None, 5, 4))
    doc = logged_function(lambda x: lstm(x), tmp_path, tf2.TensorSpec([None, 5, 4]))
    assert "lstm_cell" in titles(doc, inside(doc, "lstm", "while"))


def test_resnet_is_stages_and_then_blocks(tmp_path):
    doc = logged_keras(keras.applications.ResNet50(weights=None, input_shape=(32, 32, 3)), tmp_path)
    assert " ".join(titles(doc, "resnet50")[1:]) == "conv1 pool1 conv2 conv3 conv4 conv5 avg_pool predictions"
    stage = inside(doc, "resnet50", "conv2")
    assert lines(doc, stage) == {("conv2_block1", "conv2_block2"), ("conv2_block2", "conv2_block3")}


def towers(**stages):
    """Keras lists the layers of two towers in turns."""
    inputs, ends = [], []
    for tower, count in stages.items():
        inputs.append(x := keras.Input((4,), name=tower))
        for stage, block in itertools.product(range(1, count + 1), (1, 2)):
            name = f"{tower}{stage}_block{block}"
            y = keras.layers.Dense(4, name=f"{name}_in")(x)
            y = keras.layers.Dense(4, name=f"{name}_out")(keras.layers.ReLU(name=f"{name}_relu")(y))
            x = keras.layers.Add(name=f"{name}_add")([x, y])
        ends.append(x if count else keras.layers.Dense(2, name="tail")(keras.layers.Dense(3, name="side")(x)))
    return keras.Model(inputs, keras.layers.Dense(1, name="head")(keras.layers.Concatenate(name="join")(ends)))


@pytest.mark.parametrize("source", ["json", "call"])
@pytest.mark.parametrize(("count", "second"), [(0, ["side", "tail"]), (2, ["text1", "text2"])])
def test_a_stage_takes_in_nothing_of_another_branch(tmp_path, source, count, second):
    model = towers(image=3, text=count)
    if source == "call":
        log_model(tmp_path, model, model.input)
    doc = document(tmp_path) if source == "call" else logged_keras(model, tmp_path)
    shown = {item["title"]: item for item in first_picture(doc)}
    chains = [["image", "image1", "image2", "image3", "join", "head"], ["text", *second, "join"]]
    drawn = lines(doc, "" if source == "call" else cards(doc)[0]["path"])
    assert drawn - {("head", "output")} == {pair for chain in chains for pair in itertools.pairwise(chain)}
    assert shown["image3"]["weights"]["parameters"] == 4 * (4 * 4 + 4)
    assert_nothing_is_lost(doc, "coupled")


def test_a_stage_is_found_by_its_title(tmp_path):
    doc = logged_keras(towers(image=3, text=0), tmp_path)
    (stage,) = [item["path"] for item in first_picture(doc) if item["title"] == "image2"]
    found = search_json(doc, "coupled", " Image2", False, WHOLE)["matches"]
    assert found[0]["path"] == stage and len(found) > 8


def test_a_wrapper_says_what_it_wraps(tmp_path):
    wrapped = [keras.layers.Bidirectional(keras.layers.GRU(3, return_sequences=True))]
    wrapped.append(keras.layers.TimeDistributed(keras.layers.Dense(2, "relu")))
    doc = logged_keras(keras.Sequential([keras.Input((5, 4)), *wrapped]), tmp_path)
    captions = [item["caption"] for item in first_picture(doc)]
    assert captions[-2:] == ["Bidirectional GRU 4→3", "TimeDistributed Dense 6→2, relu"]


def test_unlike_directions_get_no_sizes(tmp_path):
    both = keras.layers.Bidirectional(keras.layers.LSTM(3), backward_layer=keras.layers.GRU(5, go_backwards=True))
    doc = logged_keras(keras.Sequential([keras.Input((5, 4)), both]), tmp_path)
    assert first_picture(doc)[-1]["caption"] == "Bidirectional LSTM, GRU"


def test_a_saved_rnn_shows_no_slice_that_leads_nowhere(tmp_path):
    model = keras.Sequential([keras.Input((5, 4)), keras.layers.LSTM(3, name="lstm"), keras.layers.Dense(2)])
    model.export(str(tmp_path), verbose=False)
    doc = document(tmp_path)
    (lstm,) = [item["path"] for item in first_picture(doc) if item["title"].startswith("lstm")]
    assert len(set(titles(doc, lstm)) - {source for source, _ in lines(doc, lstm)}) == 1


def test_unnamed_layers_are_cut_only_between_blocks(tmp_path):
    x = inputs = keras.Input((4,))
    for width in range(1, 25):  # no two alike, so that they make no series
        x = keras.layers.Add()([x, keras.layers.Dense(4)(keras.layers.Dense(width)(x))])
    doc = logged_keras(keras.Model(inputs, x, name="net"), tmp_path)
    blocks = cards(doc, "net")[1:]
    assert [[item["class_name"] for item in cards(doc, block["path"])] for block in blocks] == [
        ["Dense", "Dense", "Add"]
    ] * 24


def test_a_comparison_that_the_data_passes_through_is_no_mask(build):
    def program():
        x = features()
        with tf.name_scope("binarize"):
            x = tf.cast(x > 0.5, tf.float32)
        hidden = tf.layers.dense(x, 4, tf.sigmoid, name="hidden")
        with tf.name_scope("gate"):
            gated = x * tf.cast(hidden > 0.5, tf.float32)
        tf.layers.dense(gated, 4, name="visible")

    path = ["x", "binarize", "hidden", "gate", "visible"]
    assert lines(document(build.log(program))) == {*itertools.pairwise(path), ("binarize", "gate")}


def test_the_last_unscoped_block_keeps_its_sum_and_activation(build):
    def program():
        x = features()
        for _ in range(8):
            x = tf.nn.relu(x + tf.tanh(x @ tf.Variable(tf.zeros([4, 4]))) @ tf.Variable(tf.zeros([4, 4])))
        tf.reduce_mean(tf.sqrt(tf.abs(tf.exp(x - features(name="y")))))

    *_, blocks, after = cards(document(build.log(program)))
    assert (blocks["count"], after["title"]) == (8, "after the layers")


def test_a_dilation_or_padding_that_is_an_op_of_its_own_is_on_the_card(build):
    def program():
        x = tf.layers.conv2d(tf.placeholder(tf.float32, [1, 9, 9, 3]), 4, 3, dilation_rate=2, name="dilated")
        with tf.variable_scope("padded"):
            tf.layers.conv2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 4, 3)

    dilated, padded = (item["caption"] for item in cards(document(build.log(program)))[1:])
    assert dilated.startswith("Conv2D 3→4, 3×3, dilation 2")
    assert padded == "Conv2D 4→4, 3×3 · Pad"


def test_the_signature_with_the_most_weights_is_drawn_and_counted_and_search_finds_it(tmp_path):
    module = tf2.Module()
    module.down, module.up = tf2.Variable(tf2.ones([4, 2])), tf2.Variable(tf2.ones([2, 4]))

    def signature(function, width):
        return tf2.function(lambda x: {"y": function(x)}).get_concrete_function(tf2.TensorSpec([None, width]))

    signatures = {
        "best": signature(lambda x: tf2.argmax(x @ module.down, 1), 4),
        "encode": signature(lambda x: x @ module.down, 4),
        "decode": signature(lambda x: x @ module.up, 2),
        "whole": signature(lambda x: x @ module.down @ module.up, 4),
        "winner": signature(lambda x: tf2.argmax(x @ module.down @ module.up, 1), 4),
    }
    tf2.saved_model.save(module, str(tmp_path), signatures)
    doc = document(tmp_path)
    assert titles(doc) == ["whole_x", "whole", "other signatures: best, decode, encode, winner"]
    assert {metric["name"]: metric["value"] for metric in cards(doc)[1]["metrics"]} == {"parameters": 16, "flops": 32}
    best = search_json(doc, "coupled", "whole", False, WHOLE)["matches"][0]
    assert (best["path"], best["alias"]) == (inside(doc, "whole"), "whole")


def test_a_module_in_a_list_is_found_by_its_dotted_name():
    doc = document(DATA / "pytorch_calls" / "lists")
    assert search_json(doc, "coupled", "up.1", False, WHOLE)["matches"][0]["path"] == inside(doc, "Lists", "up.1")


def test_layers_of_different_sizes_are_no_series_although_the_log_has_no_shapes_of_weights():
    layers = cards(document(DATA / "pytorch_calls" / "lists"), "Lists")
    assert len({item["structure"] for item in layers}) == 4
