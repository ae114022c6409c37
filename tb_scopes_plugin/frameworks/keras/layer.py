"""One layer's entry in the JSON, with checked access to its config."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import Any

Dims = tuple[int | None, ...]
Shape = Dims | None  # None when even the rank is unknown

MAX_RANK = 32
_MAX_NAME = 256
_MAX_ATTRS = 64
# ":" and "^" mean something in the name of a tensor, and a lone surrogate cannot be encoded.
_UNUSABLE = re.compile("[:^\ud800-\udfff]")


class Underivable(ValueError):
    """The config or the input shapes do not determine the answer."""


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    class_name: str
    config: dict[str, Any]
    builtin: str | None  # the class name if this is Keras's own class; "Op" for a `keras.ops` call
    built_for: Shape  # the input shape that it was built for
    built_for_each: tuple[Shape, ...]  # the same for each of its arguments; empty if the JSON does not say
    shared_id: int | None  # equal in all entries of one layer object; only some versions of tf.keras write it

    @property
    def trainable(self) -> bool:
        return self.config.get("trainable") is not False

    @cached_property
    def has_frozen_layer(self) -> bool:
        entries = self.config.get("layers")
        configs = (as_dict(as_dict(entry).get("config")) for entry in (entries if isinstance(entries, list) else ()))
        return any(config.get("trainable") is False for config in configs)

    @property
    def channels_first(self) -> bool:
        return self.config.get("data_format") == "channels_first"

    @property
    def policy(self) -> str:
        """The name of its dtype policy, such as `float32` or `mixed_float16`."""
        policy = self.config.get("dtype")
        if isinstance(policy, dict):
            config = as_dict(policy.get("config"))
            policy = f"quantized_{config['mode']}" if isinstance(config.get("mode"), str) else config.get("name")
        return policy if isinstance(policy, str) else "float32"

    def size(self, key: str, default: int | None = None) -> int:
        value = self.config.get(key)
        return _size(default if value is None else value)

    def sizes(self, key: str, rank: int, default: int | None = None) -> tuple[int, ...]:
        """A setting such as `strides`, which is one number or one for each spatial axis."""
        value = self.config.get(key)
        if not isinstance(value, list):
            return (self.size(key, default),) * rank
        if len(value) != rank:
            raise Underivable(key)
        return tuple(map(_size, value))

    def axes(self, key: str, rank: int) -> list[int]:
        """A setting such as `axis`, as sorted indices from 0."""
        value = self.config.get(key, -1)
        axes = value if isinstance(value, list) else [] if value is None else [value]
        if len(axes) > rank or not all(type(axis) is int and -rank <= axis < rank for axis in axes):
            raise Underivable(key)
        return sorted(axis % rank for axis in axes)

    def inner(self, key: str) -> Layer:
        """The layer or cell that this one wraps."""
        return read_layer(self.config.get(key))


class Slot(Enum):
    """How a layer is held by the one around it."""

    MEMBER = auto()  # of a model
    WRAPPED = auto()  # or a cell
    COPY = auto()  # a Bidirectional's own copy of the layer that it was given
    BACKWARD = auto()  # a Bidirectional's `backward_layer`, which it does not copy
    COPY_OR_BACKWARD = auto()  # Keras 3 writes the two alike

    @property
    def is_direction(self) -> bool:
        return self not in (Slot.MEMBER, Slot.WRAPPED)


@dataclass(frozen=True)
class Place:
    layer: Layer
    slot: Slot
    position: int = 0  # among a wrapper's layers


def read_layer(entry: object) -> Layer:
    if not isinstance(entry, dict) or not isinstance(entry.get("class_name"), str):
        raise ValueError("a layer has no class_name")
    config = entry.get("config")
    # Before Keras 2.2.3 a Sequential's config is its list of layers.
    config = {"layers": config} if isinstance(config, list) else as_dict(config)
    class_name = clean_name(entry["class_name"].rpartition(">")[2].replace("/", "_")) or "Layer"
    name = entry.get("name") or config.get("name")

    # Older versions write no module, and a registered class as `package>Class`.
    module = entry.get("module", "keras")
    package = module.split(".")[:_MAX_NAME] if isinstance(module, str) else [""]
    builtin: str | None = None
    if package[0] in ("keras", "tf_keras", "tensorflow") and ">" not in entry["class_name"]:
        builtin = "Op" if "ops" in package else class_name

    shared_id, build_config = entry.get("shared_object_id"), as_dict(entry.get("build_config"))
    return Layer(
        name=name if isinstance(name, str) else class_name,
        class_name=class_name,
        config=config,
        builtin=builtin,
        built_for=as_shape(build_config.get("input_shape", config.get("build_input_shape"))),
        built_for_each=_built_for_each(build_config, config),
        shared_id=shared_id if isinstance(shared_id, int) else None,
    )


def _built_for_each(build_config: dict[str, Any], config: dict[str, Any]) -> tuple[Shape, ...]:
    # Keras 3 names the shapes where `build` takes several, and tf-keras keeps an attention layer's in its config.
    named = as_dict(build_config.get("shapes_dict")) or config
    shapes = [as_shape(named.get(key)) for key in ("sequences_shape", "query_shape", "value_shape", "key_shape")]
    if not any(shapes):
        given = build_config.get("input_shape")
        shapes = [as_shape(given)] if as_shape(given) or not isinstance(given, list) else list(map(as_shape, given))
        return tuple(shapes) if all(shapes) else ()
    return tuple(filter(None, shapes))


def clean_name(name: str) -> str:
    """`name` as part of a node's name. Slashes stay: older models use them as scopes (`conv1/bn`)."""
    return "/".join(filter(None, _UNUSABLE.sub("_", name[:_MAX_NAME]).split("/")))


def snake_case(class_name: str) -> str:
    """As Keras names a layer after its class: `Conv2DTranspose` is `conv2d_transpose`."""
    words = re.sub("(.)([A-Z][a-z]+)", r"\1_\2", re.sub(r"\W+", "", class_name[:_MAX_NAME]))
    return re.sub("([a-z])([A-Z])", r"\1_\2", words).lower()


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_shape(value: object) -> Shape:
    """`value` if it is a shape of sane rank and sizes, or else None."""
    if isinstance(value, dict):  # {"class_name": "TensorShape" or "__tuple__", ...}
        value = value.get("items", as_dict(value.get("config")).get("value"))
    if not isinstance(value, list | tuple) or len(value) > MAX_RANK:
        return None
    return tuple(value) if all(dim is None or (type(dim) is int and 0 <= dim < 2**63) for dim in value) else None


def known(shape: Shape) -> Dims:
    if shape is None:
        raise Underivable("rank")
    return shape


def _size(value: object) -> int:
    if type(value) is not int or not 0 < value < 2**63:
        raise Underivable("size")
    return value


def settings_of(layer: Layer) -> dict[str, Any]:
    """Plain values only: initializers, regularizers and the like would bury them."""
    return {
        key: plain
        for key, value in islice(layer.config.items(), _MAX_ATTRS)
        if key.isidentifier() and len(key) < 64 and not key.startswith("_") and key not in ("name", "dtype")
        if (plain := _plain(key, value)) is not None
    }


def _plain(key: str, value: object) -> object:
    if key in ("layer", "cell") and isinstance(name := as_dict(value).get("class_name"), str):
        value = clean_name(name)
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, str) and len(value) <= 256:
        return value.encode(errors="replace").decode()
    if isinstance(value, list) and 0 < len(value) <= MAX_RANK:
        # Padding and cropping are a pair for each axis.
        flat = [item for part in value for item in (part if isinstance(part, list) and len(part) == 2 else [part])]
        if all(type(item) is int and abs(item) < 2**63 for item in flat):
            return flat
    return None
