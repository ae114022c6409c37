"""Stacked bidirectional GRUs with a histogram of each layer's forward kernel."""

from collections.abc import Callable
from typing import Any

from tf1 import random, tf, train


def run(logdir: str, histogram: Callable[[Any], Any]) -> None:
    with tf.name_scope("input"):
        sequence = tf.placeholder(tf.float32, [None, 10, 4], name="sequence")
        target = tf.placeholder(tf.float32, [None, 1], name="target")
    hidden = sequence
    for name in ("layer01", "layer02"):
        with tf.variable_scope(name):
            forward, backward = tf.nn.rnn_cell.GRUCell(16), tf.nn.rnn_cell.GRUCell(16)
            outputs, _ = tf.nn.bidirectional_dynamic_rnn(forward, backward, hidden, dtype=tf.float32)
            hidden = tf.concat(outputs, 2)
            histogram(forward.weights[0])
    with tf.name_scope("pool"):
        pooled = tf.reduce_mean(hidden, 1)
    prediction = tf.layers.dense(pooled, 1, name="output")
    with tf.name_scope("loss"):
        cost = tf.reduce_mean(tf.squared_difference(prediction, target))
    tf.summary.scalar("cost", cost)

    def batch() -> dict[Any, Any]:
        values = random.normal(size=(32, 10, 4))
        return {sequence: values, target: values[:, :, :1].sum(axis=1)}

    train(logdir, tf.train.AdamOptimizer(0.01).minimize(cost), batch)


def string_as_collections(logdir: str) -> None:
    # The third argument is `collections`, so these go to the collections "r" and "n".
    run(logdir, lambda kernel: tf.summary.histogram("FwKernel", kernel, "rnn"))


def fixed(logdir: str) -> None:
    run(logdir, lambda kernel: tf.summary.histogram("FwKernel", kernel))
