"""A GAN that applies its discriminator twice on purpose, with an optimizer for each half."""

from typing import Any

from tf1 import random, tf, train


def network(name: str, inputs: Any, outputs: int, *, reuse: bool = False) -> Any:
    with tf.variable_scope(name, reuse=reuse):
        return tf.layers.dense(tf.layers.dense(inputs, 16, tf.nn.relu, name="hidden"), outputs, name="out")


def reuse(logdir: str) -> None:
    noise = tf.placeholder(tf.float32, [None, 2], name="noise")
    real = tf.placeholder(tf.float32, [None, 4], name="real")
    fake = network("generator", noise, 4)
    real_score = network("discriminator", real, 1)
    fake_score = network("discriminator", fake, 1, reuse=True)
    with tf.name_scope("discriminator_loss"):
        d_loss = tf.reduce_mean(tf.nn.softplus(-real_score) + tf.nn.softplus(fake_score))
    with tf.name_scope("generator_loss"):
        g_loss = tf.reduce_mean(tf.nn.softplus(-fake_score))
    tf.summary.scalar("d_loss", d_loss)
    tf.summary.scalar("g_loss", g_loss)
    steps = [
        tf.train.AdamOptimizer(0.01).minimize(loss, var_list=tf.trainable_variables(scope))
        for loss, scope in [(d_loss, "discriminator"), (g_loss, "generator")]
    ]
    train(logdir, steps, lambda: {noise: random.normal(size=(64, 2)), real: random.normal(2, 0.5, size=(64, 4))})
