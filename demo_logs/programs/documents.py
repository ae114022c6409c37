"""A document classifier whose word and sentence levels are given the same cell object."""

from typing import Any

from tf1 import random, tf, train

from tb_scopes_plugin.capture import capture

SENTENCES, WORDS, EMBEDDING, UNITS = 3, 5, 200, 80


class Cell(tf.nn.rnn_cell.RNNCell):  # type: ignore[misc]
    """An LSTM cell that calls `get_variable` each time it is applied."""

    state_size = (UNITS, UNITS)
    output_size = UNITS

    def __call__(self, x: Any, state: tuple[Any, Any]) -> tuple[Any, tuple[Any, Any]]:
        with tf.variable_scope("bn_lstm"):
            c, h = state
            w_xh = tf.get_variable("W_xh", [x.shape[1], 4 * UNITS])
            w_hh = tf.get_variable("W_hh", [UNITS, 4 * UNITS])
            bias = tf.get_variable("bias", [4 * UNITS], initializer=tf.zeros_initializer())
            i, j, f, o = tf.split(tf.matmul(x, w_xh) + tf.matmul(h, w_hh) + bias, 4, axis=1)
            c = c * tf.sigmoid(f) + tf.sigmoid(i) * tf.tanh(j)
            h = tf.tanh(c) * tf.sigmoid(o)
            return h, (c, h)


def level(name: str, cell: Any, inputs: Any, width: int) -> Any:
    with tf.variable_scope(name) as scope:
        outputs, _ = tf.nn.bidirectional_dynamic_rnn(cell, cell, inputs, dtype=tf.float32, scope=scope)
        return tf.layers.dense(tf.reduce_mean(tf.concat(outputs, 2), 1), width, name="proj")


def model(sentence_width: int) -> tuple[Any, Any]:
    with tf.variable_scope("tcm"):
        words = tf.placeholder(tf.float32, [None, WORDS, EMBEDDING], name="words")
        cell = tf.nn.rnn_cell.MultiRNNCell([Cell(), Cell()])
        sentences = tf.reshape(level("word", cell, words, sentence_width), [-1, SENTENCES, sentence_width])
        return words, level("sentence", cell, sentences, 2)


def one_cell_two_levels(logdir: str) -> None:
    # Both levels get inputs of one width, so nothing fails, and four RNNs share one set of weights.
    words, logits = model(sentence_width=EMBEDDING)
    labels = tf.placeholder(tf.int32, [None], name="labels")
    with tf.name_scope("loss"):
        cost = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    tf.summary.scalar("cost", cost)

    def batch() -> dict[Any, Any]:
        classes = random.integers(2, size=8)
        shift = 0.2 * classes.repeat(SENTENCES)[:, None, None]
        return {words: random.normal(size=(8 * SENTENCES, WORDS, EMBEDDING)) + shift, labels: classes}

    train(logdir, tf.train.AdamOptimizer().minimize(cost), batch)


def shape_clash(logdir: str) -> None:
    try:
        with capture(logdir):
            model(sentence_width=100)
    except ValueError as error:
        print("As expected, the build fails:", error)
