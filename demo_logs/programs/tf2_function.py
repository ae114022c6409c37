"""A `tf.function` training step with a nested call and a loop, logged by `trace_export`."""

from typing import Any

import tensorflow as tf


class Dense(tf.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, units: int, name: str) -> None:
        super().__init__(name)
        with self.name_scope:
            self.kernel = tf.Variable(tf.random.normal([inputs, units], stddev=inputs**-0.5), name="kernel")
            self.bias = tf.Variable(tf.zeros([units]), name="bias")

    def __call__(self, x: Any) -> Any:
        with tf.name_scope(self.name):
            return tf.tanh(tf.nn.bias_add(tf.matmul(x, self.kernel), self.bias))


def trace(logdir: str) -> None:
    tf.random.set_seed(0)
    encoder, refiner, decoder = Dense(16, 8, "encoder"), Dense(8, 8, "refiner"), Dense(8, 16, "decoder")
    weights = [*encoder.variables, *refiner.variables, *decoder.variables]
    encode = tf.function(encoder.__call__)

    def step(x: Any, index: Any) -> None:
        with tf.GradientTape() as tape:
            code = encode(x)
            for _ in tf.range(3):
                code = refiner(code)
            decoded = decoder(code)
            with tf.name_scope("loss"):
                loss = tf.reduce_mean(tf.square(decoded - x))
        gradients = tape.gradient(loss, weights)
        with tf.name_scope("sgd"):
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.assign_sub(0.5 * gradient)
        tf.summary.scalar("cost", loss, step=index)

    train_step = tf.function(step)
    batches = [(tf.random.uniform([32, 16]), tf.constant(index, tf.int64)) for index in range(30)]
    writer = tf.summary.create_file_writer(logdir)
    with writer.as_default():
        tf.summary.trace_on()
        train_step(*batches[0])
        tf.summary.trace_export("train_step", step=0)
        for batch in batches[1:]:
            train_step(*batch)
    writer.close()
