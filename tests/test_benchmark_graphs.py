from collections import Counter

import numpy as np
import tensorflow as tf

from benchmarks import graphs, stretch

v1 = tf.compat.v1


def structure(meta_graph):
    """Each node with its inputs. A node that TensorFlow names with a counter goes by its inputs instead."""
    counted = {
        node.name: f"{node.op}({node.input[0]})"
        for node in meta_graph.graph_def.node
        if node.name.startswith(("gradients/AddN", "save/Assign"))
    }

    def describe(reference):
        name = reference.lstrip("^")
        return counted.get(name, "save/RestoreV2" if name.startswith("save/RestoreV2:") else name)

    return Counter(
        (describe(node.name), node.op, tuple(sorted(map(describe, node.input)))) for node in meta_graph.graph_def.node
    )


def test_a_stretched_model_is_the_one_that_tensorflow_builds_at_that_depth():
    stretched = stretch.stretch(graphs.meta_graph(graphs.transformer, 3), 6)
    built = graphs.meta_graph(graphs.transformer, 6)
    assert structure(stretched) == structure(built)
    assert stretched.collection_def.keys() == built.collection_def.keys()
    for key, collection in built.collection_def.items():
        kind = collection.WhichOneof("kind")
        assert sorted(getattr(stretched.collection_def[key], kind).value) == sorted(getattr(collection, kind).value)


def test_a_stretched_model_trains_saves_and_restores(tmp_path):
    stretched = stretch.stretch(graphs.meta_graph(graphs.transformer, 3), 4)
    feeds = {"input/features:0": np.ones([8, 16, graphs.WIDTH]), "input/labels:0": np.zeros([8, 16])}
    with tf.Graph().as_default(), v1.Session() as session:
        v1.import_graph_def(stretched.graph_def, name="")
        session.run("init")
        for step in ("save/control_dependency", "save/restore_all"):
            session.run(step, {"save/Const:0": str(tmp_path / "model")})
        summary, _ = session.run(["Merge/MergeSummary:0", "Adam"], feeds)
    assert len({value.tag for value in v1.Summary.FromString(summary).value}) == 4 + 1
