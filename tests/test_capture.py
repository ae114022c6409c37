import json
import subprocess
import sys
import threading
import traceback
from dataclasses import dataclass
from pathlib import Path

import pytest
import tensorflow as tf
import tf_keras
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tb_scopes_plugin.capture import capture

v1 = tf.compat.v1


@dataclass
class Written:
    graph_def: object
    meta_graph: object
    payload: dict

    @property
    def names(self):
        return [node.name for node in self.graph_def.node]

    def frame(self, node):
        return self.payload["frames"][self.payload["nodes"][node]]

    def function_lines(self):
        frames = self.payload["frames"]
        return {frames[index]["text"] for nodes in self.payload["functions"].values() for index in nodes.values()}


def read(logdir):
    """The graphs in the one event file of `logdir`, as TensorFlow reads them."""
    (file,) = Path(logdir).iterdir()
    header, *events = v1.train.summary_iterator(str(file))
    assert header.file_version == "brain.Event:2"
    written = []
    for graph, meta_graph, summary in zip(events[::3], events[1::3], events[2::3], strict=True):
        (value,) = summary.summary.value
        assert (value.tag, value.metadata.plugin_data.plugin_name) == ("scopes/capture", "scopes_capture")
        written.append(
            Written(
                v1.GraphDef.FromString(graph.graph_def),
                v1.MetaGraphDef.FromString(meta_graph.meta_graph_def),
                json.loads(tf.make_ndarray(value.tensor).item()),
            )
        )
    return written


def build(name="x"):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3], name=name)
        w = v1.get_variable("w", [3, 2])
        v1.summary.histogram("y", tf.matmul(x, w, name="product"))
    return graph


def clash():
    with tf.Graph().as_default():
        v1.get_variable("w", [3])
        with v1.variable_scope("", reuse=True):
            v1.get_variable("w", [4])


def test_a_graph_built_inside_a_function_is_written_with_shapes_and_its_own_collections(tmp_path):
    with capture(tmp_path / "new" / "run"):
        graph = build()
    (written,) = read(tmp_path / "new" / "run")
    assert written.graph_def == graph.as_graph_def(add_shapes=True) == written.meta_graph.graph_def
    assert written.meta_graph.collection_def["summaries"].node_list.value == ["y:0"]
    assert len(written.meta_graph.collection_def["trainable_variables"].bytes_list.value) == 1
    assert (written.payload["version"], written.payload["error"]) == (1, None)


def test_every_node_points_at_the_line_of_user_code_that_made_it(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parent.parent)
    with capture(tmp_path):
        build()
    (written,) = read(tmp_path)
    assert set(written.payload["nodes"]) == set(written.names)
    assert written.frame("w") == {
        "file": "tests/test_capture.py",
        "line": build.__code__.co_firstlineno + 3,
        "text": 'w = v1.get_variable("w", [3, 2])',
    }


def test_keras_frames_are_passed_over(tmp_path):
    with capture(tmp_path), tf.Graph().as_default():
        tf_keras.layers.Dense(3, name="layer")(tf.ones([1, 2]))
    (written,) = read(tmp_path)
    assert written.frame("layer/MatMul")["text"].startswith("tf_keras.layers.Dense(")


def test_an_exception_is_written_and_goes_on_untouched(tmp_path):
    with pytest.raises(ValueError) as plain:
        clash()
    with pytest.raises(ValueError) as captured, capture(tmp_path):
        clash()
    stacks = [[frame.name for frame in traceback.extract_tb(info.tb)] for info in (plain, captured)]
    assert stacks[0] == stacks[1]
    (written,) = read(tmp_path)
    error = written.payload["error"]
    assert "w" in written.names
    assert (error["type"], error["message"]) == ("ValueError", str(plain.value))
    assert 'v1.get_variable("w", [4])' in error["traceback"]


def test_the_error_belongs_to_the_graph_that_grew_last_which_is_written_last(tmp_path):
    with pytest.raises(KeyError), capture(tmp_path):
        first, _ = build("first"), build("second")
        with first.as_default():
            tf.no_op()
        raise KeyError("lost")
    assert [(w.names[0], w.payload["error"] is not None) for w in read(tmp_path)] == [
        ("second", False),
        ("first", True),
    ]


def feed_nothing():
    graph = build()
    with v1.Session(graph=graph) as session:
        session.run("x:0")


def fail_in_autograph():
    @tf.function
    def step():
        return tf.ones([2]) + tf.ones([3])  # private remark

    step()


@pytest.mark.parametrize("program", [clash, feed_nothing, fail_in_autograph])
@pytest.mark.parametrize("source_lines", [True, False])
def test_no_absolute_path_is_written_and_source_text_only_when_asked(tmp_path, monkeypatch, program, source_lines):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError)), capture("run", source_lines=source_lines):
        program()
    (written,) = read("run")
    assert {frame["file"] for frame in written.payload["frames"]} == {"test_capture.py"}
    assert (written.payload["error"]["traceback"] is not None) == source_lines
    content = next(Path("run").iterdir()).read_bytes()
    for directory in (Path(__file__).parent, sys.prefix, sys.base_prefix):
        assert f"{directory}/".encode() not in content
    assert (b"v1.get_variable(" in content or b"private remark" in content) == source_lines


def test_the_body_of_a_functional_loop_has_lines_and_is_no_graph_of_its_own(tmp_path):
    def body(x):
        return tf.tanh(x) * v1.get_variable("gain", [])

    with capture(tmp_path), tf.Graph().as_default():
        (y,) = tf.while_loop(lambda x: x < 3, body, [tf.constant(0.0)])
        tf.gradients(y, v1.trainable_variables())
    (written,) = read(tmp_path)
    assert 'return tf.tanh(x) * v1.get_variable("gain", [])' in written.function_lines()
    for function in written.graph_def.library.function:
        assert set(written.payload["functions"][function.signature.name]) == {n.name for n in function.node_def}


def test_a_traced_function_is_written_once_with_the_lines_autograph_rewrote(tmp_path):
    weights = []

    @tf.function
    def inner(x):
        return tf.sin(x)

    @tf.function
    def step(x):
        if not weights:
            weights.append(tf.Variable(2.0))
        for _ in tf.range(3):
            x = inner(x) * weights[0]
        return tf.cos(x, name="result")

    with capture(tmp_path), tf.GradientTape() as tape:
        tape.gradient(step(tf.constant(1.0)), weights)
    (written,) = read(tmp_path)
    assert written.frame("result")["text"] == 'return tf.cos(x, name="result")'
    assert {"x = inner(x) * weights[0]", "return tf.sin(x)"} <= written.function_lines()


@pytest.mark.parametrize("as_graph", [True, False])
def test_a_function_traced_earlier_can_be_given(tmp_path, as_graph):
    scale = tf.Variable(2.0)

    @tf.function
    def step(x):
        return tf.multiply(x, scale, name="scaled")

    concrete = step.get_concrete_function(tf.TensorSpec([4]))
    with capture(tmp_path, graph=concrete.graph if as_graph else concrete):
        pass
    (written,) = read(tmp_path)
    assert written.frame("scaled")["text"] == 'return tf.multiply(x, scale, name="scaled")'


def test_a_given_graph_that_also_grows_is_written_once(tmp_path):
    graph = build()
    with capture(tmp_path, graph=graph), graph.as_default():
        tf.no_op(name="late")
    (written,) = read(tmp_path)
    assert {"x", "late"} <= set(written.payload["nodes"])


def test_an_imported_graph_is_written(tmp_path):
    graph_def = build().as_graph_def()
    with capture(tmp_path), tf.Graph().as_default():
        tf.import_graph_def(graph_def)
    (written,) = read(tmp_path)
    assert "import/product" in written.names


def test_a_block_that_only_runs_the_default_graph_writes_that_graph(tmp_path):
    with build().as_default(), v1.Session() as session:
        with pytest.raises(tf.errors.InvalidArgumentError), capture(tmp_path):
            session.run("x:0")
        (written,) = read(tmp_path)
    assert "x" in written.names
    assert "You must feed a value" in written.payload["error"]["message"]


def test_eager_code_writes_nothing_and_says_so(tmp_path, caplog):
    v1.reset_default_graph()
    with capture(tmp_path):
        tf.ones([2]) + 1
    assert not list(tmp_path.iterdir())
    assert "no graph was built" in caplog.text


def test_something_that_is_no_graph_is_refused_before_the_block(tmp_path):
    with pytest.raises(TypeError, match="get_concrete_function"):
        capture(tmp_path, graph=tf.function(lambda: 1))


def test_nested_blocks_each_write_what_was_built_inside_them(tmp_path):
    methods = dict(vars(tf.Graph))
    with capture(tmp_path / "outer"):
        build("before")
        with capture(tmp_path / "inner"):
            build("inside")
        build("after")
    assert [w.names[0] for w in read(tmp_path / "outer")] == ["before", "inside", "after"]
    assert [w.names[0] for w in read(tmp_path / "inner")] == ["inside"]
    assert dict(vars(tf.Graph)) == methods


def test_a_graph_built_by_a_worker_thread_is_written(tmp_path):
    with capture(tmp_path):
        worker = threading.Thread(target=build)
        worker.start()
        worker.join()
    assert [w.names[0] for w in read(tmp_path)] == ["x"]


def test_blocks_on_two_threads_keep_their_graphs_apart(tmp_path):
    both_open = threading.Barrier(2, timeout=60)

    def work(name):
        with capture(tmp_path / name):
            both_open.wait()
            build(name)
            both_open.wait()

    threads = [threading.Thread(target=work, args=[name]) for name in "ab"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [[w.names[0] for w in read(tmp_path / name)] for name in "ab"] == [["a"], ["b"]]


def test_a_failure_to_write_never_masks_the_exception(tmp_path, caplog):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match="Trying to share variable"), capture(tmp_path / "file" / "run"):
        clash()
    assert "could not write" in caplog.text


def test_a_failure_to_write_is_raised_when_the_block_succeeded(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(tf.errors.OpError), capture(tmp_path / "file" / "run"):
        build()


def test_each_block_writes_a_new_file(tmp_path):
    with capture(tmp_path):
        build()
    (first,) = tmp_path.iterdir()
    content = first.read_bytes()
    with capture(tmp_path):
        build()
    assert len(list(tmp_path.iterdir())) == 2
    assert first.read_bytes() == content


def test_tensorboard_reads_the_graph(tmp_path):
    with capture(tmp_path):
        graph = build()
    nodes = EventAccumulator(str(tmp_path)).Reload().Graph().node
    assert [node.name for node in nodes] == [op.name for op in graph.get_operations()]


def test_importing_capture_does_not_import_tensorflow():
    code = "import sys, tb_scopes_plugin.capture; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
