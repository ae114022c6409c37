"""The names and shapes in a TF1 checkpoint. Reading one needs TensorFlow."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass

from tb_scopes_plugin.limits import Unreadable
from tb_scopes_plugin.sources import files

_PART = re.compile(r"\.(index|data-\d+-of-\d+)$")


@dataclass(frozen=True)
class Checkpoint:
    run: str
    file: str
    prefix: str  # the path that `Saver.restore` takes

    @property
    def id(self) -> str:
        return "ckpt-" + hashlib.sha256(self.file.encode(errors="replace")).hexdigest()[:16]


def checkpoint_at(path: str) -> Checkpoint | None:
    """The checkpoint that a prefix, or one of its files, names."""
    prefix = _PART.sub("", path)
    return Checkpoint(".", prefix, prefix) if files.exists(prefix + ".index") else None


def read_shapes(checkpoint: Checkpoint) -> dict[str, tuple[int, ...]]:
    try:
        import tensorflow as tf
    except ImportError as error:
        raise Unreadable("is a checkpoint, which needs TensorFlow: install the `tensorflow` extra") from error
    try:
        shapes = {name: tuple(shape) for name, shape in tf.train.list_variables(checkpoint.prefix)}
    except (tf.errors.OpError, ValueError, RuntimeError, IndexError) as error:
        raise Unreadable(f"is not a readable checkpoint: {str(error)[:200]}") from error
    if "_CHECKPOINTABLE_OBJECT_GRAPH" in shapes:
        raise Unreadable("is a TF2 checkpoint, which restores by object and not by name; only TF1 ones can be compared")
    return shapes
