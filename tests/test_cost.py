"""FLOPs and activation bytes of TensorFlow graphs, against TensorFlow's profiler and against arithmetic."""

import pytest
import tensorflow as tf2
import tensorflow.compat.v1 as tf

import tb_scopes_plugin
from tests.support.logs import Server, graph_def, graph_event, write
from tests.support.programs import features, mlp, only_graph, sequence, tf1_graph, train

MLP = 2 * (4 * 8 + 8 * 2)


def weight(*shape):
    return tf.Variable(tf.ones(shape))


def images(*shape):
    return tf.placeholder(tf.float32, shape or (2, 9, 9, 4))


def cost_without_shapes(tmp_path, graph):
    return only_graph(write(tmp_path, graph_event(graph.as_graph_def())))["cost"]


PRODUCTS = {
    "matmul": lambda: tf.matmul(images(5, 3), weight(3, 7)),
    "transposed": lambda: tf.matmul(images(3, 5), weight(7, 3), transpose_a=True, transpose_b=True),
    "batched": lambda: tf.matmul(images(2, 6, 5, 3), images(2, 6, 3, 7)),
    "tensordot": lambda: tf.tensordot(images(), weight(4, 6), 1),
    "conv1d": lambda: tf.nn.conv1d(images(2, 9, 4), weight(3, 4, 6), 2, "VALID"),
    "conv2d": lambda: tf.nn.conv2d(images(), weight(3, 2, 4, 6), 2, "SAME"),
    "grouped": lambda: tf.nn.conv2d(images(), weight(3, 3, 2, 6), 1, "VALID"),
    "dilated": lambda: tf.nn.conv2d(images(), weight(3, 3, 4, 6), 1, "VALID", dilations=2),
    "channels first": lambda: tf.nn.conv2d(images(2, 4, 9, 9), weight(3, 3, 4, 6), 1, "VALID", data_format="NCHW"),
    "conv3d": lambda: tf.nn.conv3d(images(2, 5, 5, 5, 4), weight(2, 2, 2, 4, 6), [1] * 5, "VALID"),
    "separable": lambda: tf.nn.separable_conv2d(images(), weight(3, 3, 4, 2), weight(1, 1, 8, 5), [1] * 4, "SAME"),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_flops_are_those_of_tensorflows_profiler(tmp_path, name):
    with tf1_graph(legacy=True) as graph:
        PRODUCTS[name]()
    options = {**tf.profiler.ProfileOptionBuilder.float_operation(), "output": "none"}
    expected = tf.profiler.profile(graph, options=options).total_float_ops
    cost = cost_without_shapes(tmp_path, graph)
    assert expected > 0 and (cost["flops"], cost["unknown_ops"]) == (expected, 0)
    assert cost["shapes_inferred"] and not cost["batch_assumed"] and cost["notes"] == []


def block_lstm():
    state, peephole = tf.zeros([2, 3]), tf.zeros([3])
    given = {"cs_prev": state, "h_prev": state, "wci": peephole, "wcf": peephole, "wco": peephole, "b": weight(12)}
    tf.raw_ops.BlockLSTMV2(seq_len_max=tf.constant(5, tf.int64), x=images(5, 2, 4), w=weight(7, 12), **given)


@pytest.mark.parametrize(
    ("program", "multiply_adds"),
    [
        (lambda: tf.nn.conv2d_transpose(images(), weight(3, 3, 6, 4), [2, 18, 18, 6], 2), 2 * 9 * 9 * 4 * 3 * 3 * 6),
        (lambda: tf.einsum("bqhd,bkhd->bhqk", images(2, 5, 3, 8), images(2, 7, 3, 8)), 2 * 3 * 5 * 7 * 8),
        (lambda: tf.einsum("...i,ij->...j", images(), weight(4, 6)), 2 * 9 * 9 * 4 * 6),
        (lambda: tf.einsum("i,j->ij", images(3), weight(4)), 0),
        (lambda: tf.matmul(images(1, 5, 3), images(6, 3, 7)), 6 * 5 * 3 * 7),
        (block_lstm, 5 * 2 * 7 * 12),
    ],
)
def test_flops_that_the_profiler_lacks_are_those_of_arithmetic(build_v1, program, multiply_adds):
    cost = build_v1(program)["cost"]
    assert (cost["flops"], cost["unknown_ops"]) == (2 * multiply_adds, 0)


def test_training_adds_no_flops_and_an_unknown_batch_counts_as_one(build):
    cost = build(lambda: train(mlp()))["cost"]
    assert (cost["flops"], cost["unknown_ops"], cost["batch_assumed"]) == (MLP, 0, True)
    assert "counts as 1" in cost["notes"][0]


def test_activations_are_the_tensors_computed_from_the_data(build):
    def program():
        x = tf.matmul(features(), tf.transpose(weight(8, 4) * 2))
        tf.cast(tf.reshape(tf.identity(x), [tf.shape(x)[0], 2, 4]), tf.float16)

    cost = build(program)["cost"]
    assert (cost["activation_bytes"], cost["unknown_activations"]) == (8 * 4 + 8 * 4 + 8 * 2, 0)


def test_a_batch_that_is_folded_into_another_axis_is_still_one_example(build):
    assert build(lambda: tf.matmul(tf.reshape(sequence(), [-1, 4]), weight(4, 3)))["cost"]["flops"] == 2 * 5 * 4 * 3


def test_a_keep_prob_without_a_shape_hides_no_later_layer(build):
    def program():
        mlp(tf.nn.dropout(features(), keep_prob=tf.placeholder(tf.float32)))

    assert build(program)["cost"]["flops"] == MLP


def test_a_size_other_than_the_batch_is_not_assumed(build):
    def program():
        tf.nn.conv2d(images(None, None, None, 4), weight(3, 3, 4, 6), 1, "SAME")
        mlp()

    cost = build(program)["cost"]
    assert (cost["flops"], cost["unknown_ops"], cost["unknown_activations"]) == (MLP, 1, 1)
    assert "Conv2D" in cost["notes"][-1]


def test_an_op_of_unknown_workings_is_not_taken_as_free(tmp_path):
    graph = graph_def(("x", "Placeholder"), ("own", "SomebodysOwnAttention", "x"))
    cost = only_graph(write(tmp_path, graph_event(graph)))["cost"]
    assert (cost["flops"], cost["unknown_ops"]) == (None, 1)


def test_a_tensor_without_a_dtype_counts_as_four_bytes_a_value_and_says_so(tmp_path):
    graph = graph_def(("x", "Placeholder"), ("own", "SomebodysOwnOp", "x"))
    graph.node[1].attr["_output_shapes"].list.shape.add().dim.add(size=5)
    cost = only_graph(write(tmp_path, graph_event(graph)))["cost"]
    assert (cost["activation_bytes"], cost["dtypes_assumed"]) == (20, True) and "4 bytes" in cost["notes"][0]


def test_a_failure_in_the_cost_is_named_and_leaves_the_rest(build_v1, monkeypatch):
    monkeypatch.setattr("tb_scopes_plugin.analysis.cost.find_nesting", lambda graph: 1 / 0)
    report = tb_scopes_plugin.load(build_v1.log(mlp))
    (graph,), (problem,) = report["graphs"], report["problems"]
    assert (graph["cost"]["flops"], graph["weights"]["parameters"]) == (None, 58) and "cost" in problem["message"]


CELL = 2 * (4 + 3) * 4 * 3  # one step of an LSTM of 3 units on 4 features


def recurrent(x, **options):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(3), x, dtype=tf.float32, **options)[0]


def test_a_loop_counts_once_for_each_pass(build):
    cost = build(lambda: train(tf.layers.dense(recurrent(sequence())[:, -1], 2)))["cost"]
    assert (cost["flops"], cost["unknown_ops"]) == (5 * CELL + 2 * 3 * 2, 0)


def test_the_trial_step_of_a_masked_rnn_counts_nothing(tmp_path):
    import tf_keras

    layers = [tf_keras.Input((5,)), tf_keras.layers.Embedding(9, 4, mask_zero=True), tf_keras.layers.LSTM(3)]
    tf_keras.Sequential(layers).save(str(tmp_path))
    assert only_graph(tmp_path)["cost"]["flops"] == 5 * CELL


def test_nested_loops_multiply(build):
    def program():
        kernel = weight(4, 4)

        def repeat(times, body, x):
            return tf.while_loop(lambda i, x: i < times, lambda i, x: (i + 2, body(x)), (0, x))[1]

        repeat(6, lambda x: repeat(3, lambda y: y @ kernel, x), features())

    assert build(program)["cost"]["flops"] == 3 * 2 * (2 * 4 * 4)


def test_a_loop_of_unknown_length_is_left_out_with_the_cost_of_one_pass(build):
    def program():
        states = recurrent(sequence(), sequence_length=tf.placeholder(tf.int32, [None]))
        tf.layers.dense(states[:, -1], 2)

    cost = build(program)["cost"]
    assert (cost["flops"], cost["unknown_ops"]) == (2 * 3 * 2, 1)
    assert "rnn/while" in cost["notes"][-1] and f"{CELL} FLOPs" in cost["notes"][-1]


def test_only_the_costliest_branch_counts(build):
    def program():
        x, small, large, last = features(), weight(4, 2), weight(4, 9), weight(2, 2)

        def inner():
            return tf.cond(tf.placeholder_with_default(True, []), lambda: (x @ large)[:, :2], lambda: x @ small)

        return tf.cond(tf.placeholder(tf.bool, []), lambda: x @ small @ last, inner) @ last

    cost = build(program)["cost"]
    assert cost["flops"] == 2 * 4 * 9 + 2 * 2 * 2 and "branches" in cost["notes"][-1]


def test_only_the_costliest_signature_counts(tmp_path):
    module = tf2.Module()
    module.first, module.second = tf2.Variable(tf2.ones([4, 8])), tf2.Variable(tf2.ones([8, 2]))
    bodies = {"embed": lambda x: x @ module.first, "predict": lambda x: x @ module.first @ module.second}
    spec = tf2.TensorSpec([None, 4])
    signatures = {
        name: tf2.function(body, autograph=False).get_concrete_function(spec) for name, body in bodies.items()
    }
    tf2.saved_model.save(module, str(tmp_path), signatures)
    cost = only_graph(tmp_path)["cost"]
    assert cost["flops"] == MLP and cost["notes"][-1].endswith("predict.")


def test_cards_colours_and_the_treemap_have_the_cost(build_v1):
    server = Server(build_v1.log(lambda: train(mlp())))
    graph = server.ids()["."]
    cards = {item["path"]: item["metrics"] for item in server.get("scope", graph=graph, path="")["items"]}
    assert {metric["name"]: metric["value"] for metric in cards["dense"]} == {"parameters": 40, "flops": 64}
    assert server.get("marks", graph=graph, kind="flops")["marks"] == {"dense": 64, "dense_1": 32}
    tiles = server.get("treemap", graph=graph, metric="activations")["children"]
    assert (tiles[0]["path"], tiles[0]["measure"]["value"]) == ("dense", 3 * 8 * 4)  # product, bias and activation
