"""The Keras reader against Keras itself, under both Keras 3 and tf-keras."""

import json
import math
import subprocess
import sys

import keras as keras3
import pytest
import tensorflow as tf
import tf_keras

from tb_scopes_plugin.sources.keras import to_graph_def
from tb_scopes_plugin.sources.keras.convert import LOG_OP_GRAPH


@pytest.fixture(params=[keras3, tf_keras], ids=["keras3", "tf_keras"])
def keras(request):
    return request.param


def strip_shapes(value):
    """The JSON as older versions write it: only the inputs have shapes."""
    if isinstance(value, dict):
        recorded = ("build_config", "shape", "query_shape", "key_shape", "value_shape")
        return {key: strip_shapes(item) for key, item in value.items() if key not in recorded}
    return [strip_shapes(item) for item in value] if isinstance(value, list) else value


def convert(model, bare=False):
    entry = json.loads(model.to_json())
    graph_def = to_graph_def(json.dumps(strip_shapes(entry) if bare else entry).encode()).graph_def
    nodes = {}
    for node in graph_def.node:
        assert node.name not in nodes
        assert all(name.partition(":")[0] in nodes for name in node.input)
        nodes[node.name] = node
    return nodes


def dims(shape):
    return None if shape.unknown_rank else tuple(None if dim.size < 0 else dim.size for dim in shape.dim)


def outputs(node):
    return [dims(shape) for shape in node.attr["_output_shapes"].list.shape]


def assert_same_weights(model, nodes):
    assert not [name for name, node in nodes.items() if "_weights_unknown" in node.attr]
    weights = [node for node in nodes.values() if node.op == "KerasWeight"]
    assert all("shape" in node.attr for node in weights)
    found = sorted((dims(node.attr["shape"].shape), node.attr["trainable"].b) for node in weights)
    trainable = {id(weight) for weight in model.trainable_weights}
    assert found == sorted((tuple(weight.shape), id(weight) in trainable) for weight in model.weights)
    assert sum(math.prod(shape) for shape, _ in found) == model.count_params()


VECTOR, SEQUENCE, IMAGE, VOLUME = (6,), (7, 6), (13, 11, 6), (5, 7, 8, 2)

# The input shapes, and the layer as an expression over `keras.layers`.
LAYERS = [
    ([VECTOR], "Dense(3)"),
    ([SEQUENCE], "Dense(3, use_bias=False, trainable=False)"),
    ([VECTOR], "EinsumDense('ab,bc->ac', 4, bias_axes='c')"),
    ([SEQUENCE], "EinsumDense('abc,cde->abde', (7, 2, 3), bias_axes='d')"),
    ([SEQUENCE], "EinsumDense('...x,xy->...y', 4, bias_axes='y')"),
    ([SEQUENCE], "EinsumDense('ab...,bc->ac...', 4, bias_axes='c')"),
    ([VECTOR], "Embedding(50, 4)"),
    ([SEQUENCE], "Conv1D(4, 3, padding='causal', dilation_rate=2)"),
    ([IMAGE], "Conv2D(4, (3, 2), strides=(2, 3), groups=2)"),
    ([IMAGE], "Conv2D(4, 3, dilation_rate=2, data_format='channels_first')"),
    ([VOLUME], "Conv3D(4, 2, strides=2, padding='same')"),
    ([SEQUENCE], "Conv1DTranspose(4, 2, strides=3)"),
    ([IMAGE], "Conv2DTranspose(4, 3, strides=2, padding='same')"),
    ([IMAGE], "Conv2DTranspose(4, 3, strides=2, padding='same', output_padding=1)"),
    ([VOLUME], "Conv3DTranspose(4, 3, strides=2)"),
    ([SEQUENCE], "DepthwiseConv1D(3)"),
    ([IMAGE], "DepthwiseConv2D(3, depth_multiplier=2, strides=2)"),
    ([SEQUENCE], "SeparableConv1D(4, 3)"),
    ([IMAGE], "SeparableConv2D(4, 3, depth_multiplier=2)"),
    ([IMAGE], "BatchNormalization()"),
    ([IMAGE], "BatchNormalization(axis=1, scale=False, renorm=True)"),
    ([IMAGE], "LayerNormalization(axis=[1, 3], center=False)"),
    ([IMAGE], "GroupNormalization(2)"),
    ([VECTOR], "Normalization()"),
    ([VECTOR], "Normalization(axis=None)"),
    ([VECTOR], "Normalization(mean=0.0, variance=1.0)"),
    ([IMAGE], "PReLU()"),
    ([IMAGE], "PReLU(shared_axes=[1, 2])"),
    ([SEQUENCE], "SimpleRNN(4)"),
    ([SEQUENCE], "GRU(4, return_sequences=True, return_state=True)"),
    ([SEQUENCE], "GRU(4, reset_after=False)"),
    ([SEQUENCE], "LSTM(4, return_state=True, use_bias=False)"),
    ([SEQUENCE], "RNN(GRUCell(4))"),
    ([SEQUENCE], "RNN([LSTMCell(4), SimpleRNNCell(3)], return_sequences=True)"),
    ([SEQUENCE], "Bidirectional(LSTM(4, return_sequences=True, return_state=True))"),
    ([SEQUENCE], "Bidirectional(GRU(4), backward_layer=LSTM(4, go_backwards=True), merge_mode='sum')"),
    ([SEQUENCE], "Bidirectional(RNN(LSTMCell(4)), merge_mode=None)"),
    ([VOLUME], "ConvLSTM2D(3, 2, return_sequences=True)"),
    ([VOLUME], "TimeDistributed(Conv2D(3, 2))"),
    ([IMAGE], "TimeDistributed(Bidirectional(GRU(2)))"),
    ([SEQUENCE, (5, 6)], "Attention(use_scale=True, score_mode='concat')"),
    ([SEQUENCE, (5, 6)], "AdditiveAttention()"),
    ([IMAGE], "MaxPooling2D(3, strides=2, padding='same')"),
    ([SEQUENCE], "AveragePooling1D(2)"),
    ([IMAGE], "GlobalAveragePooling2D()"),
    ([IMAGE], "GlobalMaxPooling2D(keepdims=True)"),
    ([IMAGE], "UpSampling2D((2, 3))"),
    ([SEQUENCE], "UpSampling1D(2)"),
    ([IMAGE], "ZeroPadding2D(((1, 0), (2, 3)))"),
    ([SEQUENCE], "Cropping1D((1, 2))"),
    ([IMAGE], "Resizing(4, 5)"),
    ([IMAGE], "Flatten()"),
    ([IMAGE], "Reshape((-1, 3))"),
    ([IMAGE], "Permute((3, 1, 2))"),
    ([VECTOR], "RepeatVector(3)"),
    ([IMAGE], "SpatialDropout2D(0.1)"),
    ([SEQUENCE, (1, 6)], "Multiply()"),
    ([SEQUENCE, (2, 6)], "Concatenate(axis=1)"),
    ([SEQUENCE, (2, 6)], "Dot(axes=-1)"),
    ([VECTOR, VECTOR], "Dot(axes=1)"),
]


@pytest.mark.parametrize(("shapes", "expression"), LAYERS, ids=[expression for _, expression in LAYERS])
def test_a_layer_has_the_weights_and_output_shapes_that_keras_gives_it(keras, shapes, expression):
    layer = eval(expression, dict(vars(keras.layers)))
    inputs = [keras.Input(shape) for shape in shapes]
    results = tf.nest.flatten(layer(inputs if len(inputs) > 1 else inputs[0]))
    model = keras.Model(inputs, results, name="m")
    for bare in (False, True):
        nodes = convert(model, bare)
        assert_same_weights(model, nodes)
        assert outputs(nodes[f"m/{layer.name}/{type(layer).__name__}"]) == [tuple(r.shape) for r in results]


@pytest.mark.parametrize("options", [{}, {"value_dim": 5, "output_shape": (2, 9), "use_bias": False}])
@pytest.mark.parametrize("by_keyword", [False, True])
def test_attention_tells_query_value_key_and_mask_apart(keras, options, by_keyword):
    query, value, key, mask = (keras.Input(shape) for shape in [(7, 6), (5, 4), (5, 8), (7, 5)])
    layer = keras.layers.MultiHeadAttention(2, 3, name="a", **options)
    if by_keyword:
        result = layer(key=key, value=value, query=query, attention_mask=mask)
    else:
        result = layer(query, value, key, attention_mask=mask)
    model = keras.Model([query, value, key, mask], result, name="m")
    nodes = convert(model, bare=True)
    assert_same_weights(model, nodes)
    assert dims(nodes["m/a/key_kernel"].attr["shape"].shape) == (8, 2, 3)
    assert outputs(nodes["m/a/MultiHeadAttention"]) == [tuple(result.shape)]


def test_layers_that_only_keras_3_has():
    layers = keras3.layers
    x = keras3.Input(SEQUENCE)
    adapted = layers.Dense(5)
    y = adapted(layers.RMSNormalization()(layers.GroupQueryAttention(3, 4, 2)(x, x)))
    adapted.enable_lora(2)
    model = keras3.Model(x, layers.LayerNormalization(rms_scaling=True)(y))
    assert_same_weights(model, convert(model, bare=True))


@pytest.mark.parametrize("name", ["MobileNetV2", "EfficientNetB0"])
def test_a_whole_application_has_the_weights_that_keras_counts(keras, name):
    model = getattr(keras.applications, name)(weights=None, input_shape=(32, 32, 3))
    assert_same_weights(model, convert(model))


def test_a_node_reads_its_data_then_its_weights_and_keeps_its_plain_settings(keras):
    layer = keras.layers.Conv2D(4, 3, strides=2, activation="relu", name="conv")
    nodes = convert(keras.Sequential([keras.Input(IMAGE, name="x"), layer], name="m"))
    assert list(nodes) == ["m/x", "m/conv/kernel", "m/conv/bias", "m/conv/Conv2D"]
    assert (nodes["m/x"].op, dims(nodes["m/x"].attr["shape"].shape)) == ("Placeholder", (None, *IMAGE))
    call = nodes["m/conv/Conv2D"]
    assert call.input == ["m/x", "m/conv/kernel", "m/conv/bias"]
    assert (call.attr["strides"].list.i, call.attr["activation"].s, call.attr["filters"].i) == ([2, 2], b"relu", 4)
    assert "kernel_initializer" not in call.attr


@pytest.mark.parametrize(("policy", "dtype"), [("mixed_float16", tf.float32), ("float64", tf.float64)])
def test_weights_have_the_dtype_that_they_are_stored_in(keras, policy, dtype):
    model = keras.Sequential([keras.Input(VECTOR), keras.layers.Dense(2, dtype=policy, name="d")], name="m")
    assert tf.as_dtype(model.weights[0].dtype) == dtype
    assert convert(model)["m/d/kernel"].attr["dtype"].type == dtype.as_datatype_enum


def test_a_second_call_of_a_layer_takes_the_weights_of_the_first(keras):
    x, shared = keras.Input(VECTOR, name="x"), keras.layers.Dense(6, name="shared")
    model = keras.Model(x, shared(shared(x)), name="m")
    nodes = convert(model)
    assert_same_weights(model, nodes)
    assert nodes["m/shared (call 2)/Dense"].input == ["m/shared/Dense", "m/shared/kernel", "m/shared/bias"]


@pytest.mark.parametrize("kind", ["functional", "sequential", "deferred"])
def test_each_call_of_a_nested_model_is_wired_to_its_own_inputs(keras, kind):
    x, dense = keras.Input(VECTOR), keras.layers.Dense(6, name="d")
    if kind == "functional":
        inner = keras.Model(x, dense(x), name="inner")
    else:
        inner = keras.Sequential([x, dense] if kind == "sequential" else [dense], name="inner")
    a = keras.Input(VECTOR, name="a")
    first = inner(a)
    second = inner(first)
    difference = keras.layers.Subtract(name="minus")([second, first])
    middle = keras.Model(a, [difference, first, second], name="middle")
    b = keras.Input(VECTOR, name="b")
    model = keras.Model(b, keras.layers.Concatenate(name="all")(middle(b)), name="m")
    nodes = convert(model)
    assert_same_weights(model, nodes)
    one, two = "m/middle/inner/d/Dense", "m/middle/inner (call 2)/d/Dense"
    assert (nodes[one].input[0], nodes[two].input[:2]) == ("m/b", [one, "m/middle/inner/d/kernel"])
    assert nodes["m/middle/minus/Subtract"].input == [two, one]
    assert nodes["m/all/Concatenate"].input == ["m/middle/minus/Subtract", one, two]


def test_dict_inputs_reach_the_right_layers_of_a_nested_model(keras):
    inputs = {"z": keras.Input((2,)), "a": keras.Input((3,))}
    inner = keras.Model(inputs, keras.layers.Concatenate(name="c")([inputs["z"], inputs["a"]]), name="inner")
    narrow, wide = keras.Input((2,), name="narrow"), keras.Input((3,), name="wide")
    nodes = convert(keras.Model([narrow, wide], inner({"z": narrow, "a": wide}), name="m"))
    assert nodes["m/inner/c/Concatenate"].input == ["m/narrow", "m/wide"]


def test_a_state_is_read_from_its_own_output(keras):
    x = keras.Input(SEQUENCE, name="x")
    _, *state = keras.layers.LSTM(4, return_state=True, name="enc")(x)
    model = keras.Model(x, keras.layers.LSTM(4, name="dec")(x, initial_state=state), name="m")
    nodes = convert(model, bare=True)
    assert_same_weights(model, nodes)
    assert nodes["m/dec/LSTM"].input[:3] == ["m/x", "m/enc/LSTM:1", "m/enc/LSTM:2"]


def test_a_model_applied_to_each_time_step_is_expanded(keras):
    frame = keras.Sequential([keras.layers.Conv2D(3, 2), keras.layers.Flatten()])
    model = keras.Sequential([keras.Input(VOLUME), keras.layers.TimeDistributed(frame), keras.layers.GRU(2)])
    assert_same_weights(model, convert(model, bare=True))


def test_a_frozen_model_with_one_layer_thawed_is_as_trainable_as_keras_says(keras):
    x = keras.Input(VECTOR)
    base = keras.Model(x, keras.layers.Dense(4, name="thawed")(keras.layers.Dense(5)(x)))
    base.trainable = False
    base.get_layer("thawed").trainable = True
    model = keras.Sequential([keras.Input(VECTOR), base, keras.layers.Dense(2)])
    assert_same_weights(model, convert(model))


def test_op_layers_keep_all_their_inputs_and_hold_no_weights(keras):
    a, b = keras.Input(VECTOR, name="a"), keras.Input(VECTOR, name="b")
    model = keras.Model([a, b], keras.layers.Dense(2, name="d")((1.0 - (a + b))[:, :3]), name="m")
    nodes = convert(model)
    assert_same_weights(model, nodes)
    add, subtract, cut = list(nodes.values())[2:5]
    assert (add.input, subtract.input, cut.input) == (["m/a", "m/b"], [add.name], [subtract.name])


def test_a_layer_in_two_nested_models_is_shared_only_where_the_json_says_so(keras):
    shared = keras.layers.Dense(3, name="shared")
    towers = [keras.Model(x, shared(x)) for x in (keras.Input(VECTOR), keras.Input(VECTOR))]
    x = keras.Input(VECTOR)
    entry = json.loads(keras.Model(x, [tower(x) for tower in towers]).to_json())
    (note,) = to_graph_def(json.dumps(entry).encode()).notes
    assert "shared appear in more than one nested model" in note

    for tower in entry["config"]["layers"][1:]:
        tower["config"]["layers"][1]["shared_object_id"] = 1
    graph = to_graph_def(json.dumps(entry).encode())
    assert ([node.op for node in graph.graph_def.node].count("KerasWeight"), graph.notes) == (2, ())


def test_a_custom_layer_is_unknown_even_under_a_built_in_name(keras):
    class Dense(keras.layers.Dense):
        pass

    model = keras.Sequential([keras.Input(VECTOR), Dense(4, name="own"), keras.layers.Dense(2, name="next")], name="m")
    nodes = convert(model)
    assert nodes["m/own/Dense"].attr["_weights_unknown"].b
    assert dims(nodes["m/next/kernel"].attr["shape"].shape) == (4, 2)
    assert "Dense" in to_graph_def(model.to_json().encode()).notes[0]


def test_an_unbuilt_model_lists_its_weights_without_inventing_shapes(keras):
    model = keras.Sequential([keras.layers.Dense(2, name="d")], name="m")
    nodes = convert(model)
    assert "shape" not in nodes["m/d/kernel"].attr
    assert dims(nodes["m/d/bias"].attr["shape"].shape) == (2,)
    assert "keras.Input" in to_graph_def(model.to_json().encode()).notes[0]


def test_a_subclassed_model_gets_advice_that_works(keras, tmp_path):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.head = keras.layers.Dense(2)

        def call(self, x):
            return self.head(x)

    model, batch = Net(), tf.ones([1, 3])
    model(batch)
    graph = to_graph_def(model.to_json().encode())
    assert [node.op for node in graph.graph_def.node] == ["Net"]
    assert graph.notes[0].endswith(LOG_OP_GRAPH)
    exec(LOG_OP_GRAPH, {"tf": tf, "model": model, "batch": batch, "logdir": str(tmp_path)})
    (file,) = tmp_path.iterdir()
    assert any(b"MatMul" in event.graph_def for event in tf.compat.v1.train.summary_iterator(str(file)))


def test_the_oldest_sequential_form_is_a_list_with_the_shape_on_its_first_layer():
    layers = [{"class_name": "Dense", "config": {"name": "d", "units": 2, "batch_input_shape": [None, 3]}}]
    graph_def = to_graph_def(json.dumps({"class_name": "Sequential", "config": layers}).encode()).graph_def
    assert [dims(node.attr["shape"].shape) for node in graph_def.node[:3]] == [(None, 3), (3, 2), (2,)]


def test_the_reader_imports_neither_keras_nor_tensorflow():
    code = "import sys, tb_scopes_plugin.sources.keras; sys.exit(bool({'keras', 'tensorflow'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
