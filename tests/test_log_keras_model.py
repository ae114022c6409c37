"""`log_model` on Keras 3. One process has one backend, so the last test runs this file again on PyTorch."""

import importlib.util
import math
import operator
import os
import random
import subprocess
import sys
import threading

import keras
import numpy as np
import pytest
from keras import layers, ops

from tb_scopes_plugin import load, log_model
from tests.support import keras_models
from tests.support.keras_models import floats
from tests.support.logs import Server, document
from tests.support.sketches import cards, first_picture, inside, lines, titles

ON_TORCH = keras.backend.backend() == "torch"
on_tensorflow = pytest.mark.skipif(ON_TORCH, reason="needs the TensorFlow backend")


def reported(path):
    found = load(path)
    assert found["problems"] == []
    return found["graphs"][0]


def variables_in(path):
    return {variable["name"]: variable for variable in reported(path)["variables"]}


def stored(path):
    return b"".join(file.read_bytes() for file in path.iterdir())


def subclassed(call, **parts):
    made = type("Net", (keras.Model,), {"call": call})(name="net")
    for name, part in parts.items():
        setattr(made, name, part)
    return made


def values(variables):
    return [ops.convert_to_numpy(variable).tolist() for variable in variables]


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("make", keras_models.ALL)
def test_weights_are_those_that_keras_lists(tmp_path, make, training, caplog):
    model, x = make()
    log_model(tmp_path, model, x, training=training)
    found = reported(tmp_path)
    trainable = sum(math.prod(weight.shape) for weight in model.trainable_weights)
    assert (found["weights"]["parameters"], found["weights"]["trainable"]) == (model.count_params(), trainable)
    weights = [variable for variable in found["variables"] if variable["kind"] != "state"]
    assert sorted(v["shape"] for v in weights) == sorted(list(weight.shape) for weight in model.weights)
    assert len({variable["name"] for variable in found["variables"]}) == len(found["variables"])
    if make in (keras_models.convnet, keras_models.convolutions, keras_models.mixed, keras_models.low_rank):
        assert [variable["name"] for variable in weights if variable["shared"]] == []
    assert (found["findings"], found["cost"]["unknown_ops"], caplog.text) == ([], 0, "")


@pytest.mark.parametrize("make", keras_models.ALL)
def test_a_training_call_leaves_no_trace(tmp_path, make):
    model, x = make()
    model(x, training=True)

    def state():
        held = [
            *model.variables,
            *model.metrics_variables,
            keras.src.random.seed_generator.global_seed_generator().state,
        ]
        held += [state for layer in model.layers if getattr(layer, "stateful", False) for state in layer.states]
        losses = [id(loss) for layer in model._flatten_layers() for loss in layer._losses]
        return values(held), losses, random.getstate(), np.random.get_state()[1].tolist(), id(vars(model).get("last"))

    before, call = state(), keras.Layer.__call__
    log_model(tmp_path, model, x, training=True)
    assert state() == before
    assert keras.Layer.__call__ is call
    assert reported(tmp_path)["weights"]["parameters"] == model.count_params()


def test_the_backends_own_random_numbers_go_on_as_without_it(tmp_path):
    draw = sys.modules["torch"].rand if ON_TORCH else sys.modules["tensorflow"].random.uniform
    model, results = subclassed(lambda self, x: x + draw((3,))), []
    model(floats(3))
    for logs in (False, True):
        keras.utils.set_random_seed(1)
        if logs:
            log_model(tmp_path, model, floats(3))
        results.append(values([model(floats(3))]))
    assert results[0] == results[1]


def test_an_unbuilt_model_is_built_and_not_trained(tmp_path):
    model = keras.Sequential([layers.Dense(3), layers.BatchNormalization(), keras_models.Scale()])
    log_model(tmp_path, model, floats(4, 2) + 5, training=True)
    assert reported(tmp_path)["weights"]["parameters"] == 9 + 12 + 22
    assert values([model.layers[1].moving_mean, model.layers[2].seen]) == [[0, 0, 0], 0]
    assert not [op for op in document(tmp_path).graph.ops if "rand" in op.lower()]
    assert model(floats(4, 2)).shape == (4, 7)


def test_flops_are_two_for_each_multiply_add(tmp_path):
    log_model(tmp_path / "a", *keras_models.convnet())
    assert reported(tmp_path / "a")["cost"]["flops"] == 2 * 2 * (4 * 4 * 4 * 27 + 16 * 5 + 5 * 7)
    log_model(tmp_path / "b", *keras_models.convolutions())
    counts = [16 * 6 * 18, 9 * 6 * 4, 4 * 6 * 4 + 4 * 6 * 4, 16 * 4 * 2, 8 * 2 * 2]
    assert reported(tmp_path / "b")["cost"]["flops"] == 2 * sum(counts)
    log_model(tmp_path / "c", *keras_models.transformer())
    block = 4 * 8 * 8 + 2 * 5 * 8 + 2 * 8 * 16  # for one token: projections, attention, the two dense layers
    assert reported(tmp_path / "c")["cost"]["flops"] == 2 * 10 * (2 * block + 8 * 20)


def test_layers_and_their_calls_are_scopes(tmp_path):
    log_model(tmp_path, *keras_models.siamese())
    graph, variables = document(tmp_path).graph, variables_in(tmp_path)
    assert {"tower/a", "tower (call 2)/b", "head"} <= set(graph.scopes.path)
    assert {"left", "right", "output"} <= set(graph.names)
    assert {name for name, one in variables.items() if one["shared"]} == {
        f"tower/{layer}/{weight}" for layer in "ab" for weight in ("kernel", "bias")
    }


def test_a_tied_weight_has_both_its_uses(tmp_path):
    model, batch = keras_models.transformer()
    log_model(tmp_path, model, batch)
    variables = variables_in(tmp_path)
    assert [name for name, one in variables.items() if one["shared"]] == [model.embed.embeddings.path]
    assert variables[model.embed.embeddings.path]["scope"] == "embed"
    assert {"tokens", "offset", "logits"} <= set(document(tmp_path).graph.names)


def test_a_card_has_the_layers_settings_and_an_op_its_line(tmp_path):
    log_model(tmp_path, *keras_models.convnet())
    server, graph = Server(tmp_path), document(tmp_path).graph
    captions = {item["label"]: item["caption"] for item in server.get("scope", graph=server.ids()["."])["items"]}
    assert captions["conv"] == "Conv2D 3→4, 3×3, stride 2, padding same, relu"
    assert captions["dense"] == "Dense 16→5"
    lines = {line.text for (_, name), line in graph.captured.lines.items() if name.lower() == "scale/matmul"}
    assert lines == {"return ops.matmul(x, self.mix)"}


def test_only_the_branch_taken_is_recorded(tmp_path):
    def call(self, x):
        return self.a(x) if ops.sum(x) > 0 else self.b(x)

    model = subclassed(call, a=layers.Dense(2, name="a"), b=layers.Dense(2, name="b"))
    model.b.build((1, 3))
    log_model(tmp_path, model, np.ones((1, 3), "float32"))
    assert "another path" in document(tmp_path).graph.notes[0]
    assert [finding["rule"] for finding in reported(tmp_path)["findings"]] == ["variable-unused"]


def test_a_variable_of_the_backend_that_keras_does_not_track_is_found(tmp_path):
    ones = np.ones(3, "float32")
    backend = sys.modules["torch" if ON_TORCH else "tensorflow"]
    gain = backend.nn.Parameter(backend.ones(3)) if ON_TORCH else backend.Variable(ones)
    log_model(tmp_path, subclassed(lambda self, x: self.dense(x * gain), dense=layers.Dense(2)), floats(1, 3))
    assert [finding["rule"] for finding in reported(tmp_path)["findings"]] == ["variable-not-registered"]
    assert reported(tmp_path)["weights"]["parameters"] == 8


def test_one_layer_at_several_places_of_a_list_is_found(tmp_path):
    model = subclassed(lambda self, x: self.stack[1](self.stack[0](x)), stack=[layers.Dense(3)] * 2)
    log_model(tmp_path, model, floats(1, 3))
    assert [finding["rule"] for finding in reported(tmp_path)["findings"]] == ["layers-share-weights"]


def test_a_failed_op_is_logged_and_its_error_goes_on(tmp_path):
    model = subclassed(lambda self, x: self.scale(x[:, :2]), scale=keras_models.Scale(name="scale"))
    model.scale.build((1, 3))
    model.build((1, 3))
    with pytest.raises(Exception) as plain:
        model(floats(1, 3))
    seen = values([model.scale.seen])
    with pytest.raises(plain.type) as raised:
        log_model(tmp_path, model, floats(1, 3))
    assert (str(raised.value), values([model.scale.seen])) == (str(plain.value), seen)
    graph = document(tmp_path).graph
    assert graph.names[graph.failed].lower() == "scale/matmul"
    assert [graph.input_shape(graph.failed, at) for at in (0, 1)] == [(1, 2), (3, 7)]


def test_a_layers_own_check_is_placed_in_that_layer(tmp_path):
    model = subclassed(lambda self, x: self.dense(x), dense=layers.Dense(2, name="dense"))
    model(floats(1, 3))
    with pytest.raises(ValueError, match="incompatible"):
        log_model(tmp_path, model, floats(1, 4))
    graph = document(tmp_path).graph
    assert (graph.names[graph.failed], graph.input_shape(graph.failed, 0)) == ("dense/Raise", (1, 4))
    server = Server(tmp_path)
    assert server.get("explain", graph=server.ids()["."])["title"] == "dense cannot take 1×4"


def test_no_value_is_stored_even_by_an_error_that_prints_it(tmp_path):
    def call(self, x):
        y = x * float(ops.convert_to_numpy(x)[0, 0])
        raise ValueError(f"{x} {y!r}" if ON_TORCH else f"{[x]} {y!s}")

    with pytest.raises(ValueError, match="731"):
        log_model(tmp_path, subclassed(call), np.full((1, 2), 731.5, "float32"))
    assert b"731." not in stored(tmp_path)
    assert b"535092" not in stored(tmp_path)


def test_a_models_own_inputs_stand_for_zeros(tmp_path):
    model, _ = keras_models.siamese()
    log_model(tmp_path, model, model.input)
    assert reported(tmp_path)["cost"]["flops"] == 2 * (2 * (24 + 18) + 3)


def test_another_threads_model_is_not_recorded(tmp_path):
    other = layers.Dense(2, name="other")

    def call(self, x):
        thread = threading.Thread(target=other, args=[floats(1, 3)])
        thread.start()
        thread.join()
        return x + 1

    log_model(tmp_path, subclassed(call), floats(1, 3))
    assert other.built and variables_in(tmp_path) == {}


def test_a_fault_of_ours_is_a_warning_and_still_leaves_no_trace(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("tb_scopes_plugin.record.keras.layers._settings", None)
    model, x = keras_models.convnet()
    before = values(model.variables)
    log_model(tmp_path, model, x, training=True)
    assert "wrote nothing" in caplog.text and values(model.variables) == before


@on_tensorflow
def test_a_tf_function_inside_shows_its_ops(tmp_path):
    import tensorflow as tf

    double = tf.function(lambda x: tf.matmul(x, x))
    log_model(tmp_path, subclassed(lambda self, x: double(x)), floats(3, 3))
    assert reported(tmp_path)["cost"]["flops"] == 54 and not tf.config.functions_run_eagerly()


@on_tensorflow
def test_a_compiled_function_is_of_unknown_cost(tmp_path):
    import tensorflow as tf

    double = tf.function(lambda x: tf.matmul(x, x)).get_concrete_function(tf.TensorSpec((3, 3)))
    log_model(tmp_path, subclassed(lambda self, x: double(x)), floats(3, 3))
    assert reported(tmp_path)["cost"]["unknown_ops"] == 1


@on_tensorflow
def test_a_layer_that_is_an_argument_is_an_input(tmp_path):
    teacher = keras.Sequential([keras.Input((3,)), layers.Dense(2)])
    model = subclassed(lambda self, x, teacher=None: self.fc(x) - teacher(x), fc=layers.Dense(2))
    log_model(tmp_path, model, floats(1, 3), teacher=teacher)
    found = reported(tmp_path)
    assert (len(found["variables"]), found["findings"]) == (len(model.weights), [])
    assert "teacher" in document(tmp_path).graph.names


def test_a_way_through_numpy_is_said_to_be_missing(tmp_path):
    log_model(tmp_path / "cut", subclassed(lambda _, x: ops.exp(ops.convert_to_numpy(x))), floats(1, 3))
    log_model(tmp_path / "whole", subclassed(lambda _, x: ops.exp(x)), floats(1, 3))
    assert "No line leads" in document(tmp_path / "cut").graph.notes[-1]
    assert document(tmp_path / "whole").graph.notes == []


def test_on_another_backend_it_warns_and_calls_nothing(tmp_path, monkeypatch, caplog):
    model = layers.Dense(2)
    monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    log_model(tmp_path, model, floats(1, 3))
    assert "not on jax" in caplog.text and not model.built and not list(tmp_path.iterdir())


@on_tensorflow
def test_inside_a_tf_function_it_warns_and_the_function_goes_on(tmp_path, caplog):
    import tensorflow as tf

    model, x = keras.Sequential([keras.Input((3,)), layers.Dense(2)]), floats(1, 3)

    @tf.function
    def step(x):
        log_model(tmp_path, model, x)
        return model(x)

    np.testing.assert_allclose(step(x), model(x), rtol=1e-5)
    assert "outside tf.function" in caplog.text and not list(tmp_path.iterdir())


class Applies(layers.Layer):
    def __init__(self, apply, **options):
        super().__init__(**options)
        self.apply = apply

    def build(self, shape):
        self.w = self.add_weight(shape=(4, 4), name="w")

    def call(self, x):
        return self.apply(x, self.w)


@pytest.mark.parametrize("policy", ["float32", "mixed_float16"])
@pytest.mark.parametrize("apply", [operator.matmul, operator.mul, operator.sub, operator.pow])
def test_a_weight_on_the_right_of_an_operator_is_used(tmp_path, apply, policy):
    model = keras.Sequential([keras.Input((4,), batch_size=4), Applies(apply, dtype=policy)])
    log_model(tmp_path, model, floats(4, 4))
    found = reported(tmp_path)
    assert ([variable["use_count"] for variable in found["variables"]], found["findings"]) == ([1], [])


def flops_in(path):
    return sum(document(path).analysis.cost.flops.values())


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("steps", [1, 6])
@pytest.mark.parametrize(
    ("make", "per_step"),
    [
        (lambda: layers.SimpleRNN(4), (8 + 4) * 4),
        (lambda: layers.LSTM(4), (8 + 4) * 16),
        (lambda: layers.LSTM(4, unroll=True), (8 + 4) * 16),
        (lambda: layers.Bidirectional(layers.GRU(4, return_sequences=True)), 2 * (8 + 4) * 12),
        (lambda: layers.RNN([layers.GRUCell(4), layers.LSTMCell(3)]), (8 + 4) * 12 + (4 + 3) * 12),
    ],
)
def test_an_rnn_costs_its_steps_and_not_the_trial_of_its_cell(tmp_path, make, per_step, steps, masked):
    mask = {"mask": np.ones((2, steps), bool)} if masked else {}
    log_model(tmp_path, make(), floats(2, steps, 8), **mask)
    assert flops_in(tmp_path) == 2 * 2 * steps * per_step
    assert reported(tmp_path)["findings"] == []


def test_an_rnn_opens_to_one_series_of_steps_that_holds_its_weights(tmp_path):
    rnn = layers.Bidirectional(layers.SimpleRNN(4, name="rnn"), name="both")
    log_model(tmp_path, keras.Sequential([keras.Input((6, 8)), rnn, layers.Dense(2)]), floats(2, 6, 8))
    doc = document(tmp_path)
    captions = {item["title"]: item["caption"] for item in first_picture(doc)}
    assert (captions["both"], captions["forward_rnn"]) == ("Bidirectional SimpleRNN 8→4", "SimpleRNN 8→4")
    assert "simple_rnn_cell" not in captions
    path = inside(doc, "both", "backward_rnn")
    (steps,) = [item for item in cards(doc, path) if item["kind"] != "op"]
    assert (steps["count"], steps["weights"]["variables"]) == (6, 3)
    assert len(set(titles(doc, path)) - {source for source, _ in lines(doc, path)}) == 1


def test_the_steps_of_an_lstm_fold_however_the_backend_runs_them(tmp_path):
    log_model(tmp_path, keras.Sequential([keras.Input((7, 8)), layers.LSTM(4, name="lstm")]), floats(2, 7, 8))
    assert [item["count"] for item in cards(document(tmp_path), "lstm") if item["name"] is None] == [7]


def test_a_card_has_the_layers_settings_and_no_op_has_anothers(tmp_path):
    parts = [layers.SeparableConv2D(5, 3, name="separable"), layers.Activation("tanh"), layers.Reshape((4, 5))]
    model = keras.Sequential([keras.Input((4, 4, 2)), *parts, layers.TimeDistributed(layers.Dense(3))])
    log_model(tmp_path, model, floats(1, 4, 4, 2))
    doc = document(tmp_path)
    captions = [item["caption"] for item in cards(doc) if item["name"] is None]
    assert captions == ["SeparableConv2D 2→5, 3×3", "Activation tanh", "Reshape", "TimeDistributed Dense 5→3"]
    assert {item["caption"] for item in cards(doc, "separable")} == {None}


def test_a_layer_whose_first_result_the_program_drops_still_costs(tmp_path):
    model = subclassed(lambda self, x: (self.dense(x), self.dense(x))[1], dense=layers.Dense(3))
    log_model(tmp_path, model, floats(2, 4))
    assert flops_in(tmp_path) == 2 * (2 * 2 * 4 * 3)


def test_a_model_of_keras_2_is_refused(tmp_path):
    import tf_keras

    with pytest.raises(TypeError, match="Keras 2"):
        log_model(tmp_path, tf_keras.Sequential([tf_keras.layers.Dense(1)]), floats(1, 2))


@on_tensorflow
def test_all_of_this_holds_on_pytorch():
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", __file__]
    run = subprocess.run(command, env={**os.environ, "KERAS_BACKEND": "torch"}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
