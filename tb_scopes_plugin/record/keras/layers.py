"""A model's layers and their calls, as entries of a record. Building adds layers, so each is placed when it is met."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import keras

from tb_scopes_plugin.record.model_record import ModelRecord

# What a card or a comparison shows. They are read as attributes, because a custom `get_config` may fail or hold values.
_SETTINGS = (
    *("units", "filters", "input_dim", "output_dim", "depth_multiplier", "kernel_size", "pool_size", "strides"),
    *("padding", "dilation_rate", "groups", "data_format", "activation", "rate", "momentum", "epsilon"),
    *("num_heads", "key_dim"),
)


class Call(NamedTuple):
    layer: Any
    place: int  # in the record's modules
    number: int  # in its calls


class Layers:
    def __init__(self, record: ModelRecord, model: Any) -> None:
        self.record, self.model = record, model
        self.stack: list[Call] = []
        self.all: list[Any] = [model]  # by place; a layer that several others hold has several
        self.paths = [""]
        self.called: set[int] = set()
        self._places: dict[tuple[int, int], int] = {}  # by the holder's place and the layer's id
        self._names: Counter[tuple[int, str]] = Counter()
        record.add_module("", None, type(model).__name__)

    @property
    def call(self) -> int | None:
        return self.stack[-1].number if self.stack else None

    @property
    def place(self) -> int:
        return self.stack[-1].place if self.stack else 0

    def enter(self, layer: Any, args: Any) -> None:
        place = 0 if layer is self.model else self._find(layer)
        if place not in self.called:
            self.called.add(place)
            self.record.modules[place]["settings"] = _settings(layer, args)
        self.stack.append(Call(layer, place, self.record.add_call(place, self.call)))

    def _find(self, layer: Any) -> int:
        """Of a layer's several places, the one by which its caller knows it."""
        for call in reversed(self.stack):
            if way := _way_to(layer, call.layer):
                place: int = call.place
                for inner in way:
                    place = self._place_in(place, inner)
                return place
        return self._place_in(self.place, layer)

    def _place_in(self, holder: int, layer: Any) -> int:
        if (holder, id(layer)) not in self._places:
            # Only a functional model insists that the names of its layers differ.
            self._names[holder, layer.name] += 1
            count = self._names[holder, layer.name]
            name = layer.name if count == 1 else f"{layer.name} ({count})"
            self._places[holder, id(layer)] = self._add(holder, name, layer)
        return self._places[holder, id(layer)]

    def _add(self, holder: int, name: str, layer: Any, **more: Any) -> int:
        self.all.append(layer)
        self.paths.append(self.path_in(holder, name))
        # A wrapper may run its layer without calling it, so settings do not wait for a call.
        return self.record.add_module(name, holder, type(layer).__name__, settings=_settings(layer, ()), **more)

    def path_in(self, place: int, name: str) -> str:
        return f"{self.paths[place]}/{name}" if place else name

    def tree(self, place: int = 0, above: tuple[int, ...] = ()) -> Iterator[int]:
        """Every place of every layer that the model tracks, in the order of its weights."""
        yield place
        above = (*above, id(self.all[place]))
        for inner in {id(one): one for one in self.all[place]._layers if id(one) not in above}.values():
            yield from self.tree(self._place_in(place, inner), above)

    def add_repeats(self, place: int) -> None:
        """Notes a layer that is at several places of a list, as after `[layer] * 3`."""
        for key, items in list(vars(self.all[place]).items()):
            if isinstance(items, list | tuple) and (key == "_layers" or not key.startswith("_")):
                seen = set()
                for at, item in enumerate(items):
                    if id(item) in seen and (first := self._places.get((place, id(item)))):
                        self._add(place, f"{key.lstrip('_')}[{at}]", item, repeats=first)
                    seen.add(id(item))

    def holder_of(self, value: Any) -> tuple[int, str] | None:
        """The running layer that keeps the value, or a Keras variable of it, in an attribute, and its name there."""
        for call in reversed(self.stack):
            for key, held in vars(call.layer).items():
                if held is value or (isinstance(held, keras.Variable) and held._value is value):
                    return call.place, key
        return None


def _way_to(layer: Any, holder: Any) -> list[Any]:
    """The shortest chain of layers from inside the holder down to the layer."""
    ways: list[list[Any]] = [[holder]]
    seen = {id(holder)}
    for way in ways:
        if any(inner is layer for inner in way[-1]._layers):
            return [*way[1:], layer]
        ways += [[*way, inner] for inner in way[-1]._layers if id(inner) not in seen]
        seen.update(map(id, way[-1]._layers))
    return []


def _settings(layer: Any, args: Any) -> dict[str, Any]:
    """Only of Keras's own layers: a custom one may mean something else by these names."""
    if not type(layer).__module__.startswith("keras."):
        return {}
    given = {key: getattr(layer, key, None) for key in _SETTINGS}
    given["activation"] = getattr(given["activation"], "__name__", None)
    if args and keras.ops.is_tensor(args[0]):
        given["input_shape"] = tuple(args[0].shape)
    return {key: value for key, value in given.items() if _is_plain(value)}


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(type(item) is int for item in value)
    return type(value) in (int, str) or (type(value) is float and math.isfinite(value))
