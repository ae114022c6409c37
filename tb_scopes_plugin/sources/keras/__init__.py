"""Keras model JSON, which is all that the default TensorBoard callback logs, as a GraphDef.

`model` reads the JSON of Keras 3, tf-keras and older `tf.keras` into one form. `weights` and `shapes` say what each
built-in `layer` holds and returns. `convert` expands nested models into nodes, which `nodes` writes.
"""

from tb_scopes_plugin.sources.keras.convert import KerasGraph, to_graph_def

__all__ = ["KerasGraph", "to_graph_def"]
