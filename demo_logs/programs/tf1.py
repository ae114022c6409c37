"""TensorFlow in its version 1 forms, and the training loop that the version 1 programs share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow

tf: Any = tensorflow.compat.v1
tf.disable_eager_execution()
tf.disable_resource_variables()
tf.disable_control_flow_v2()
tf.set_random_seed(0)

random = np.random.default_rng(0)


def train(logdir: str, train_op: Any, batch: Callable[[], dict[Any, Any]], *, step_stats: bool = False) -> None:
    merged = tf.summary.merge_all()
    init = tf.global_variables_initializer()
    tf.train.Saver()
    with tf.Session() as session, tf.summary.FileWriter(logdir, session.graph) as writer:
        session.run(init)
        for step in range(30):
            traced = step_stats and step == 10
            options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE) if traced else None
            metadata = tf.RunMetadata()
            summary, _ = session.run([merged, train_op], batch(), options=options, run_metadata=metadata)
            writer.add_summary(summary, step)
            if traced:
                writer.add_run_metadata(metadata, f"step_{step}", step)
