"""Expands a model and the models inside it into one node for each input, layer call and weight."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tb_scopes_plugin.sources.keras.layer import Layer, Shape, as_shape, clean_name, read_layer
from tb_scopes_plugin.sources.keras.model import Model, Ref, input_shape, is_model, read_model
from tb_scopes_plugin.sources.keras.nodes import Nodes, Tensor
from tb_scopes_plugin.sources.keras.shapes import one_step, output_shapes
from tb_scopes_plugin.sources.keras.weights import weights_of

MAX_JSON_BYTES = 64 << 20
MAX_DEPTH = 64

LOG_OP_GRAPH = (
    "with tf.summary.create_file_writer(logdir).as_default(): "
    "tf.summary.graph(tf.function(lambda x: model(x)).get_concrete_function(batch).graph)"
)


@dataclass(frozen=True)
class KerasGraph:
    graph_def: Any
    notes: tuple[str, ...]  # what the JSON cannot tell


def to_graph_def(model_json: bytes) -> KerasGraph:
    """Converts the text of `model.to_json()`. Raises `ValueError` for anything else."""
    try:
        if len(model_json) > MAX_JSON_BYTES:
            raise ValueError(f"it is over the limit of {MAX_JSON_BYTES >> 20} MB")
        entry = json.loads(model_json)
        if not isinstance(entry, dict) or "class_name" not in entry:
            raise ValueError("it has no class_name")
        return _Expansion(keras3="keras_version" not in entry and "module" in entry).run(read_layer(entry))
    except RecursionError:
        raise ValueError("Cannot read the Keras model's JSON: it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"Cannot read the Keras model's JSON: {error}") from None


@dataclass(frozen=True)
class _Application:
    """A layer or model applied to tensors, whose nodes go into `scope`."""

    layer: Layer
    scope: str
    inputs: list[Tensor] | None  # None for the outermost model, which gets placeholders
    keywords: Sequence[str | None] = ()
    trainable: bool = True


_Outputs = Callable[[int], Tensor]
# Yields each application inside and is sent its outputs: recursion, with the stack kept in `_Expansion.run`.
_Steps = Generator[_Application, _Outputs, _Outputs]


@dataclass
class _Expansion:
    keras3: bool
    nodes: Nodes = field(default_factory=Nodes)
    models: dict[Layer, Model] = field(default_factory=dict)
    wrapped: dict[Layer, Layer] = field(default_factory=dict)
    weights: dict[Layer | int, list[str] | None] = field(default_factory=dict)
    unknown: dict[str, None] = field(default_factory=dict)  # class names
    shapeless: int = 0
    namesakes: Counter[tuple[str, object]] = field(default_factory=Counter)

    def run(self, model: Layer) -> KerasGraph:
        stack = [self._apply(_Application(model, clean_name(model.name) or "model", None))]
        outputs: Any = None
        while stack:
            try:
                stack.append(self._apply(stack[-1].send(outputs)))
                outputs = None
            except StopIteration as done:
                stack.pop()
                outputs = done.value
            if len(stack) > MAX_DEPTH:
                raise ValueError(f"its models are nested more than {MAX_DEPTH} deep")
        return KerasGraph(self.nodes.finish(), tuple(self._notes(model)))

    def _apply(self, call: _Application) -> _Steps:
        layer = call.layer
        if is_model(layer):
            return (yield from self._model(call))
        if layer.builtin == "TimeDistributed" and call.inputs and isinstance(layer.config.get("layer"), dict):
            if layer not in self.wrapped:
                self.wrapped[layer] = layer.inner("layer")
            if is_model(self.wrapped[layer]):
                return (yield from self._model_per_step(call, call.inputs))
        return self._layer(call)

    def _model(self, call: _Application) -> _Steps:
        if call.layer not in self.models:
            self.models[call.layer] = read_model(call.layer)
        model = self.models[call.layer]
        given = call.inputs or []
        self.nodes.spend(1 + len(given) + len(model.inputs) + len(model.outputs))
        # Keras 3 goes by each layer's own flag. In tf-keras, a frozen model freezes all that is in it.
        trainable = self.keras3 or (call.trainable and call.layer.trainable)

        by_keyword = dict(zip(call.keywords, given, strict=False))
        if all(source.name in by_keyword for source in model.inputs):
            given = [by_keyword[source.name] for source in model.inputs]
        results: dict[tuple[str, int], _Outputs] = {}
        for index, source in enumerate(model.inputs):
            if index < len(given):
                tensor = given[index]
                tensor.shape = tensor.shape or input_shape(source)
            else:
                name = f"{call.scope}/{clean_name(source.name) or 'input'}"
                tensor = self.nodes.output(self.nodes.add_input(name, source.policy, input_shape(source)), 0)
            results[source.name, 0] = partial(_pick, [tensor])

        def read(ref: Ref) -> Tensor:
            tensor = results[ref.layer, ref.call](ref.output)
            tensor.shape = _merge(ref.shape, tensor.shape)
            return tensor

        for step in model.calls:
            scope = f"{call.scope}/{clean_name(step.layer.name) or step.layer.class_name}"
            scope += f" (call {step.index + 1})" if step.index else ""
            inputs, keywords = list(map(read, step.inputs)), [ref.keyword for ref in step.inputs]
            results[step.layer.name, step.index] = yield _Application(step.layer, scope, inputs, keywords, trainable)
        outputs = list(map(read, model.outputs))
        if "output_layers" not in call.layer.config:  # a Sequential returns all that its last layer does
            return results[model.outputs[0].layer, model.outputs[0].call]
        return partial(_pick, outputs)

    def _model_per_step(self, call: _Application, inputs: list[Tensor]) -> _Steps:
        """`TimeDistributed(model)`: the model on one time step, then a node that puts the time axis back."""
        inner = self.wrapped[call.layer]
        steps = [Tensor(tensor.name, one_step(tensor.shape)) for tensor in inputs]
        scope = f"{call.scope}/{clean_name(inner.name) or inner.class_name}"
        trainable = call.trainable and call.layer.trainable
        result = (yield replace(call, layer=inner, scope=scope, inputs=steps, trainable=trainable))(0)
        shape = as_shape((*inputs[0].shape[:2], *result.shape[1:])) if inputs[0].shape and result.shape else None
        node = self.nodes.add_call(call.scope, call.layer, [result.name], [shape], weights_known=True)
        return partial(self.nodes.output, node)

    def _layer(self, call: _Application) -> _Outputs:
        layer, inputs = call.layer, call.inputs or []
        identity = layer if layer.shared_id is None else layer.shared_id
        if identity not in self.weights and len(inputs) == 1 and layer.built_for:
            inputs[0].shape = _merge(inputs[0].shape, (None, *layer.built_for[1:]))
        shapes = _argument_shapes(inputs, call.keywords)
        if identity not in self.weights:
            self.weights[identity] = self._add_weights(call, shapes)
        weights = self.weights[identity]
        names = [*(tensor.name for tensor in inputs), *(weights or ())]
        node = self.nodes.add_call(
            call.scope, layer, names, output_shapes(layer, shapes), weights_known=weights is not None
        )
        return partial(self.nodes.output, node)

    def _add_weights(self, call: _Application, shapes: list[Shape]) -> list[str] | None:
        weights = weights_of(call.layer, shapes)
        if weights is None:
            self.unknown[call.layer.class_name] = None
            return None
        self.shapeless += sum(weight.shape is None for weight in weights)
        if weights and call.layer.shared_id is None:
            self.namesakes[clean_name(call.layer.name), tuple(weights)] += 1
        return [self.nodes.add_weight(call.scope, weight, call.trainable) for weight in weights]

    def _notes(self, model: Layer) -> list[str]:
        if not is_model(model):
            return [
                f"{model.class_name} is a subclassed model, and Keras logs none of the layers inside one. "
                f"Log its op graph instead: {LOG_OP_GRAPH}"
            ]
        notes = []
        if self.unknown:
            notes.append(
                f"The model's JSON does not say what weights these layers hold, so totals leave them out: "
                f"{_some(list(self.unknown))}. The op graph has them: {LOG_OP_GRAPH}"
            )
        if self.shapeless:
            notes.append(
                f"The shapes of {self.shapeless} weights are unknown, because the JSON does not give the shapes of "
                "their layers' inputs. Start the model with keras.Input(shape), or build it before fit()."
            )
        if repeated := [name for (name, _), count in self.namesakes.items() if count > 1]:
            notes.append(
                f"Layers named {_some(repeated)} appear in more than one nested model. The JSON does not say whether "
                "they are one shared layer, so each is counted with weights of its own."
            )
        return notes


def _pick(tensors: list[Tensor], index: int) -> Tensor:
    if index >= len(tensors):
        raise ValueError(f"a layer reads output {index} of an input or model that has {len(tensors)}")
    return tensors[index]


def _merge(preferred: Shape, other: Shape) -> Shape:
    if preferred is None or other is None or len(preferred) != len(other):
        return other if preferred is None else preferred
    return tuple(b if a is None else a for a, b in zip(preferred, other, strict=True))


def _argument_shapes(inputs: list[Tensor], keywords: Sequence[str | None]) -> list[Shape]:
    """The shapes in the order of the layer's parameters, without masks."""
    order = {"query": 0, "value": 2, "key": 3, "initial_state": 4}
    pairs = [(key or "", tensor.shape) for key, tensor in zip(keywords, inputs, strict=True)]
    return [shape for key, shape in sorted(pairs, key=lambda pair: order.get(pair[0], 1)) if not key.endswith("mask")]


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
