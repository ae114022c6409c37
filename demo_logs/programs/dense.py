"""Two dense layers inside a name scope, and two slips that notebooks invite."""

from collections.abc import Callable
from typing import Any

import numpy as np
from tf1 import random, tf, train


def model(width: int, names: tuple[str | None, str | None]) -> tuple[Any, Callable[[], dict[Any, Any]]]:
    with tf.name_scope("input"):
        features = tf.placeholder(tf.float32, [None, width], name="features")
        labels = tf.placeholder(tf.float32, [None, 2], name="labels")
    with tf.name_scope("inner_layers"):
        # get_variable ignores name_scope, so the weights are declared outside inner_layers.
        hidden = tf.layers.dense(features, width, tf.nn.relu, name=names[0])
        logits = tf.layers.dense(hidden, 2, name=names[1])
    with tf.name_scope("loss"):
        cost = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=labels, logits=logits))
    tf.summary.scalar("cost", cost)
    with tf.name_scope("trainer"):
        train_op = tf.train.AdamOptimizer(0.1 / width).minimize(cost)

    def batch() -> dict[Any, Any]:
        classes = random.integers(2, size=64)
        return {features: random.normal(size=(64, width)) + 0.4 * classes[:, None], labels: np.eye(2)[classes]}

    return train_op, batch


def in_name_scope(logdir: str) -> None:
    train(logdir, *model(2048, ("first_dense", "second_dense")), step_stats=True)


def built_twice(logdir: str) -> None:
    for _ in range(2):  # the notebook cell is run again, with no reset
        train_op, batch = model(8, (None, None))
        merged = tf.summary.merge_all()
    init = tf.global_variables_initializer()
    with tf.Session() as session, tf.summary.FileWriter(logdir, session.graph) as writer:
        session.run(init)
        for _ in range(30):
            session.run(train_op, batch())
        try:
            writer.add_summary(session.run(merged, batch()))
        except tf.errors.InvalidArgumentError as error:
            print("As expected, the merge needs the first copy's inputs:", error.message.splitlines()[-1])


def empty_after_reset(logdir: str) -> None:
    train(logdir, *model(8, ("first_dense", "second_dense")))
    tf.reset_default_graph()
    tf.summary.FileWriter(logdir, tf.get_default_graph(), filename_suffix=".later").close()
