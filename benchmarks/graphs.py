"""The generated graphs, built by TensorFlow: `python -m benchmarks.graphs KIND SIZE DIRECTORY`."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow

from benchmarks import stretch

tf: Any = tensorflow.compat.v1

WIDTH = 64


def variable(name: str, shape: list[int], initializer: Any = None) -> Any:
    return tf.get_variable(name, shape, initializer=initializer, use_resource=False)


def dense(x: Any, prefix: str, name: str, units: int) -> Any:
    with tf.name_scope(name):
        kernel = variable(f"{prefix}_{name}/kernel", [x.shape[-1], units])
        bias = variable(f"{prefix}_{name}/bias", [units], tf.zeros_initializer())
        return tf.nn.bias_add(tf.tensordot(x, kernel, 1), bias)


def norm(x: Any, prefix: str) -> Any:
    with tf.name_scope("norm"):
        mean, variance = tf.nn.moments(x, [2], keepdims=True)
        gamma = variable(f"{prefix}_norm/gamma", [WIDTH], tf.ones_initializer())
        beta = variable(f"{prefix}_norm/beta", [WIDTH], tf.zeros_initializer())
        return (x - mean) * tf.rsqrt(variance + 1e-6) * gamma + beta


def transformer(blocks: int) -> None:
    """Stacked blocks with Adam, a Saver and summaries. Every variable is declared outside the scope that uses it."""
    with tf.name_scope("input"):
        features = tf.placeholder(tf.float32, [8, 16, WIDTH], name="features")
        labels = tf.placeholder(tf.int32, [8, 16], name="labels")
    x = dense(features, "model", "embed", WIDTH)
    for index in range(blocks):
        with tf.name_scope(f"encoder/{stretch.block_name(index, '/')}/"):
            with tf.name_scope("attention"):
                prefix = stretch.block_name(index, "_") + "_attention"
                query, key, value = (dense(x, prefix, name, WIDTH) for name in ("query", "key", "value"))
                weights = tf.nn.softmax(tf.matmul(query, key, transpose_b=True) * WIDTH**-0.5)
                x = norm(x + dense(tf.matmul(weights, value), prefix, "output", WIDTH), prefix)
            with tf.name_scope("ffn"):
                prefix = stretch.block_name(index, "_") + "_ffn"
                hidden = tf.nn.relu(dense(x, prefix, "expand", 4 * WIDTH))
                x = norm(x + dense(hidden, prefix, "reduce", WIDTH), prefix)
            tf.summary.histogram("activations", x)
    logits = dense(x, "model", "head", 100)
    with tf.name_scope("loss"):
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    tf.summary.scalar("cost", loss)
    tf.train.AdamOptimizer().minimize(loss)
    tf.summary.merge_all()
    tf.global_variables_initializer()
    tf.train.Saver()


def flat(size: int) -> None:
    rng = random.Random(0)
    tensors = [tf.placeholder(tf.float32, [8, WIDTH]) for _ in range(4)]
    while len(tensors) < size:
        op, arity = rng.choice([(tf.add, 2), (tf.multiply, 2), (tf.subtract, 2), (tf.tanh, 1), (tf.nn.relu, 1)])
        tensors.append(op(*rng.sample(tensors[-20:], arity)))


def chain(size: int) -> Any:
    x = tf.matmul(tf.placeholder(tf.float32, [8, WIDTH]), variable("kernel", [WIDTH, WIDTH]))
    for _ in range(size):
        x = tf.tanh(x)
    return x


def users(size: int) -> None:
    x, kernel = tf.placeholder(tf.float32, [8, WIDTH]), variable("kernel", [WIDTH, WIDTH])
    for index in range(size):
        x = tf.matmul(x, kernel, name=f"step_{index}/MatMul")


def summaries(size: int) -> None:
    x = chain(1)
    for index in range(size):
        with tf.name_scope(f"layer_{index}"):
            x = tf.tanh(x + tf.sigmoid(x))
            tf.summary.histogram("activations", x)
    tf.summary.merge_all()


def siblings(size: int) -> None:
    x = chain(1)
    branches = []
    for index in range(size):
        with tf.name_scope(f"branch_{index}"):
            kernel = tf.raw_ops.VariableV2(shape=[WIDTH, WIDTH], dtype=tf.float32, name="kernel")
            branches.append(tf.tanh(tf.matmul(x, kernel)))
    tf.add_n(branches)


def meta_graph(build: Callable[[int], object], size: int) -> Any:
    with tf.Graph().as_default():
        build(size)
        return tf.train.export_meta_graph()


def write(kind: str, size: int, directory: Path) -> None:
    """Writes what `FileWriter(directory, graph)` would."""
    if kind == "stack":
        template = meta_graph(transformer, 3)
        meta = stretch.stretch(template, stretch.blocks_for(template, size))
    else:
        builders: dict[str, Callable[[int], object]] = {
            build.__name__: build for build in (flat, chain, users, summaries, siblings)
        }
        meta = meta_graph(builders[kind], size)
    with tf.io.TFRecordWriter(str(directory / "events.out.tfevents.1")) as writer:
        writer.write(tf.Event(wall_time=1, file_version="brain.Event:2").SerializeToString())
        writer.write(tf.Event(wall_time=1, graph_def=meta.graph_def.SerializeToString()).SerializeToString())
        writer.write(tf.Event(wall_time=1, meta_graph_def=meta.SerializeToString()).SerializeToString())


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
