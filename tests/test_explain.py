"""Each error is raised by TensorFlow and explained from its whole traceback."""

import traceback

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from tests.support.logs import DATA, DEMO, Server
from tests.support.programs import OwnCell, features, loss_of, mlp, sequence, train


def two_levels(cell):
    tf.nn.dynamic_rnn(cell, sequence(7), dtype=tf.float32, scope="word")
    tf.nn.dynamic_rnn(cell, sequence(2), dtype=tf.float32, scope="sentence")


def own_cell_for_two_widths():
    two_levels(tf.nn.rnn_cell.MultiRNNCell([OwnCell()]))


def builtin_cell_for_two_widths():
    two_levels(tf.nn.rnn_cell.BasicLSTMCell(3))


def builtin_cell_stacked():
    tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.GRUCell(3)] * 2), sequence(7), dtype=tf.float32)


def plain_mismatch():
    tf.matmul(mlp(), tf.ones([5, 5]))


def other_dtype():
    with tf.variable_scope("net", reuse=tf.AUTO_REUSE):
        tf.get_variable("w", [2])
        tf.get_variable("w", [2], tf.float64)


def same_name_twice():
    tf.layers.dense(tf.layers.dense(features(), 4, name="fc"), 4, name="fc")


def misspelled_reuse():
    with tf.variable_scope("critic"):
        tf.get_variable("w", [2])
    with tf.variable_scope("critics", reuse=True):
        tf.get_variable("w", [2])


def optimizer_under_reuse():
    output = mlp()
    tf.get_variable_scope().reuse_variables()
    train(output)


def stale_placeholder():
    for _ in range(2):
        x = features()
        tf.summary.scalar("cost", loss_of(x))
    with tf.Session() as session:
        session.run(tf.summary.merge_all(), {x: np.ones((1, 4))})


def two_graphs():
    with tf.Graph().as_default():
        stale = features(name="stale")
    tf.add(features(), stale)


def two_graphs_in_a_group():
    with tf.Graph().as_default():
        stale = tf.no_op("stale")
    tf.group(tf.no_op("x"), stale)


def initializer_too_early():
    init = tf.variables_initializer([tf.Variable(1.0, name="early")], name="init")
    late = tf.Variable(1.0, name="late")
    with tf.Session() as session:
        session.run(init)
        session.run(late * 2)


def local_variable():
    value, _ = tf.metrics.mean(tf.ones([2]))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.run(value)


ERRORS = [
    (own_cell_for_two_widths, "share-variable", ["exists as 7×3", "an input 7 wide", "an input 2 wide", "own cell"]),
    (builtin_cell_for_two_widths, "dimensions", ["basic_lstm_cell/kernel, 10×12", "together 5 wide", "own cell"]),
    (builtin_cell_stacked, "dimensions", ["gates/kernel, 10×6", "together 6 wide", "own cell"]),
    (plain_mismatch, "dimensions", ["?×2 and 5×5", "no shared cell"]),
    (other_dtype, "share-variable", ["net/w exists as float32", "float64"]),
    (same_name_twice, "variable-exists", ["fc/kernel exists as 4×4", "fc/MatMul"]),
    (misspelled_reuse, "variable-missing", ["closest are critic/w"]),
    (optimizer_under_reuse, "variable-missing", ["slot of dense/kernel"]),
    (stale_placeholder, "unfed-placeholder", ["Merge/MergeSummary cannot run", "a later x_1"]),
    (two_graphs, "different-graphs", ["x is in this graph and stale is not"]),
    (two_graphs_in_a_group, "different-graphs", ["x is in this graph and stale is not"]),
    (initializer_too_early, "uninitialized", ["made after the initializer op init"]),
    (local_variable, "uninitialized", ["local variable"]),
]


@pytest.mark.parametrize(("program", "kind", "phrases"), ERRORS, ids=[row[0].__name__ for row in ERRORS])
def test_an_error_is_found_in_the_graph(build, program, kind, phrases):
    printed = []

    def failing():
        with pytest.raises((ValueError, tf.errors.OpError)) as caught:
            program()
        printed.extend(traceback.format_exception(caught.value))

    server = Server(build.log(failing))
    graph = server.ids()["."]
    reply = server.get("explain", data="".join(printed), graph=graph)
    assert (reply["recognised"], reply["kind"]) == (True, kind), printed[-1]
    for phrase in phrases:
        assert phrase in " ".join(reply["explanation"])
    for name in reply["nodes"]:
        assert server.get("node", graph=graph, name=name)["name"] == name


def test_an_unknown_error_is_not_recognised():
    server = Server(DEMO / "01_dense_in_name_scope")
    reply = server.get("explain", data="ResourceExhaustedError: OOM", graph=server.ids()["."])
    assert (reply["recognised"], reply["nodes"], reply["fix"]) == (False, [], None)


def test_an_error_about_another_graph_says_so():
    server = Server(DEMO / "01_dense_in_name_scope")
    reply = server.get("explain", error="Variable nowhere/w already exists, disallowed.", graph=server.ids()["."])
    assert reply["nodes"] == [] and "holds no nowhere/w" in reply["explanation"][0]


def test_a_captured_error_is_explained_without_being_pasted():
    server = Server(DEMO / "10_shape_clash_captured")
    reply = server.get("explain", graph=server.ids()["."])
    source = server.get("node", graph=server.ids()["."], name=reply["nodes"][0])["source"]
    assert reply["kind"] == "share-variable" and 'get_variable("W_xh"' in source["text"]


def test_a_capture_of_version_1_still_opens_whole():
    server = Server(DATA / "capture_v1")
    graph = server.ids()["."]
    assert "Trying to share variable w" in server.get("graph", graph=graph)["error"]["message"]
    (inner,) = [m["name"] for m in server.get("search", graph=graph, q="/scaled_0$", regex=1)["matches"] if m["name"]]
    sources = [server.get("node", graph=graph, name=name)["source"] for name in ("x", "w", inner)]
    assert [(source["file"], source["line"]) for source in sources] == [
        ("model.py", 5),
        ("model.py", 6),
        ("model.py", 8),
    ]
