"""The model's ops that a sketch of it would leave out: shape arithmetic, masks and metrics.

Only a view sets them aside. In the analysis they stay the model's, so a changed constant is still a difference.
"""

from __future__ import annotations

import numpy as np

from tb_scopes_plugin.analysis.analysis import Analysis
from tb_scopes_plugin.graph.declared import STATE
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.model import CONTROL, Graph, Mask, Nodes, listed
from tb_scopes_plugin.graph.roles import GRADIENT, METRIC, MODEL, OPTIMIZER, PLUMBING, ROLE_CODES, SHAPE
from tb_scopes_plugin.graph.scopes import ROOT
from tb_scopes_plugin.graph.walk import spread

_MODEL, _GRADIENT, _PLUMBING, _SHAPE, _METRIC = (ROLE_CODES[r] for r in (MODEL, GRADIENT, PLUMBING, SHAPE, METRIC))


def drawn_roles(analysis: Analysis) -> Nodes:
    """The code of each node's role in a view."""
    graph = analysis.graph
    roles = analysis.role_codes.copy()
    variables = analysis.variables.values()
    weights = [variable for variable in variables if variable.is_the_models]
    applies_weights = graph.mask([use for v in weights for use in v.uses]) & ~graph.kind_mask(Kind.SHAPE_ONLY)
    if not applies_weights.any() and not graph.types[Kind.LAYER]:  # without layers, the arithmetic is all there is
        return roles
    is_model, is_state = roles == _MODEL, graph.mask([v.node for v in variables if v.kind == STATE])
    is_layer = applies_weights | graph.kind_mask(Kind.LAYER)

    is_minor = is_model & ~_carry_values(analysis, is_model, is_state, is_layer)
    of_state = spread(graph.consumers, is_state & is_minor, is_minor)
    roles[is_minor] = np.where(of_state, _METRIC, _SHAPE)[is_minor]
    is_inner = _cannot_be_results(graph) & ~(is_layer & is_model)
    if (is_inner & graph.kind_mask(Kind.COMPARISON)).any():
        roles[_loose_ends(graph, is_inner & _early_tests(graph, is_layer)) & (roles == _MODEL)] = _SHAPE
    roles[_guards(graph) & (roles == _MODEL)] = _PLUMBING
    _add_what_only_serves_them(analysis, roles, is_layer)
    # Last, so that whatever else is computed in vain stays in view.
    is_idle = graph.kind_mask(Kind.REARRANGES) | np.isin(roles, (_PLUMBING, _SHAPE))
    roles[_loose_ends(graph, is_inner & is_idle) & (roles == _MODEL)] = _SHAPE
    return roles


def _carry_values(analysis: Analysis, is_model: Mask, is_state: Mask, is_layer: Mask) -> Mask:
    """The ops that depend on the values of the data or the weights, and not only on shapes, masks and counters."""
    graph = analysis.graph
    is_leaf = ~graph.mask(graph.dst[graph.port != CONTROL]) & ~graph.kind_mask(Kind.CONSTANT, Kind.PACKING)
    takes_bookkeeping = graph.mask(graph.dst[(graph.port != CONTROL) & ~is_model[graph.src]])
    is_source = graph.kind_mask(Kind.SOURCE, Kind.BOUNDARY, Kind.RANDOM, Kind.CALLBACK) | analysis.is_variable
    starts = (
        is_model
        & ~is_state
        & (is_leaf | is_source | is_layer | (takes_bookkeeping & ~_after_state(analysis, is_state)))
    )
    passes_values = is_model & ~is_state & ~graph.kind_mask(Kind.SHAPE_ONLY)
    return spread(graph.consumers, starts, passes_values & ~_masks(graph, is_model, passes_values, is_layer))


def _masks(graph: Graph, is_model: Mask, passes_values: Mask, is_layer: Mask) -> Mask:
    """The comparisons that only say where a layer should look.

    One that no layer depends on is a result, such as a prediction. One of a layer's output is a gate or a spike, and
    one that is a layer's only way to the data is that layer's input.
    """
    is_mask, is_layer = graph.kind_mask(Kind.COMPARISON), is_layer & is_model
    if not is_mask.any():
        return is_mask
    is_mask &= spread(graph.inputs, is_layer, is_model)
    is_input = graph.kind_mask(Kind.ARGUMENT, Kind.SOURCE, Kind.BOUNDARY) & passes_values
    is_fed = spread(graph.consumers, is_input | is_layer, passes_values) if is_mask.any() else is_mask
    if not (is_mask & is_fed).any():
        return is_mask
    is_mask &= ~spread(graph.consumers, is_layer, passes_values)
    of_inputs = spread(graph.consumers, is_input, passes_values)
    is_cut_off = of_inputs & ~spread(graph.consumers, is_input, passes_values & ~is_mask)
    return is_mask & ~spread(graph.inputs, is_layer & is_cut_off, is_cut_off)


def _early_tests(graph: Graph, is_layer: Mask) -> Mask:
    """The comparisons before any layer, and what follows from them. A program may only ask them which way to go."""
    is_test = graph.kind_mask(Kind.COMPARISON)
    is_early = ~spread(graph.consumers, is_layer, np.ones_like(is_layer))
    return spread(graph.consumers, is_test & is_early, is_early)


def _loose_ends(graph: Graph, among: Mask) -> Mask:
    """Those of these ops that lead to nothing but each other."""
    is_needed = graph.mask(graph.src[~among[graph.dst]]) & among
    return among & ~spread(graph.inputs, is_needed, among)


def _cannot_be_results(graph: Graph) -> Mask:
    """Only a function, or a log that names its outputs, tells what the results are. Elsewhere any op may be fetched."""
    is_boundary = graph.kind_mask(Kind.BOUNDARY)
    names_outputs = is_boundary[graph.dst].any()
    return ~is_boundary if names_outputs else graph.mask(graph.bodies) & ~graph.kind_mask(Kind.PASS)


def _writes_to(analysis: Analysis, is_state: Mask) -> Mask:
    return analysis.graph.mask([write for state in listed(is_state) for write in analysis.flows.of[state].writes])


def _after_state(analysis: Analysis, is_state: Mask) -> Mask:
    """The ops that take the new value of a counter, straight from its update."""
    graph = analysis.graph
    return graph.mask(graph.dst[_writes_to(analysis, is_state)[graph.src]])


def _guards(graph: Graph) -> Mask:
    """Copies that nothing takes. Other ops only wait for them, as for the end of an assertion or a branch's pivot."""
    data = graph.port != CONTROL
    is_waited_for = graph.mask(graph.src[~data]) | graph.mask(graph.dst[graph.kind_mask(Kind.SWITCH)[graph.src]])
    follows_assertion = graph.mask(graph.dst[graph.kind_mask(Kind.ASSERT)[graph.src]])
    ends_assertion = graph.kind_mask(Kind.JOIN) & graph.mask(graph.dst[follows_assertion[graph.src]])
    return (graph.kind_mask(Kind.PASS) & is_waited_for | ends_assertion) & ~graph.mask(graph.src[data])


def _served(analysis: Analysis, roles: Nodes) -> Nodes:
    """For each node, the role that it hands on to the ops that exist only for its sake; the model's for none."""
    graph = analysis.graph
    trains = bool((roles == _GRADIENT).any())  # then what nothing reads may be a running average of the loss
    counters = graph.mask([v.node for v in analysis.variables.values() if v.kind == STATE and (v.uses or not trains)])
    # A counter's update may be spelled out in arithmetic, which is bookkeeping like the write.
    is_arithmetic = (roles == ROLE_CODES[OPTIMIZER]) & ~graph.mask(analysis.bookkeeping.from_gradients)
    served = np.where(np.isin(roles, (_SHAPE, _METRIC)), roles, _MODEL)
    served[graph.kind_mask(Kind.ASSERT) | (_guards(graph) & (roles == _PLUMBING))] = _PLUMBING
    served[spread(graph.inputs, _writes_to(analysis, counters) & is_arithmetic, is_arithmetic)] = _METRIC
    return served


def _add_what_only_serves_them(analysis: Analysis, roles: Nodes, is_layer: Mask) -> None:
    """Such as the lengths behind a mask, or the thresholds behind a metric. It stops at whatever is part of a layer."""
    graph, data, served = analysis.graph, analysis.graph.port != CONTROL, _served(analysis, roles)
    is_differentiated = graph.mask(
        graph.src[data & ((roles == _GRADIENT) & ~graph.kind_mask(Kind.SHAPE_ONLY))[graph.dst]]
    )
    is_kept = is_layer | is_differentiated | graph.mask(analysis.flows.variable_at)
    is_kept |= graph.kind_mask(Kind.SOURCE, Kind.BOUNDARY)
    # The model's last ops feed nothing but the metrics, if anything does.
    may_end_the_model = graph.kind_mask(Kind.TELLING) | (
        np.isin(graph.scope, graph.scope[is_layer]) & (graph.scope != ROOT)
    )

    waiting = np.bincount(graph.src[data & (roles[graph.dst] == _MODEL)], minlength=len(graph)).tolist()
    queue = listed(graph.mask(graph.src[data & (served[graph.dst] != _MODEL)]) & (roles == _MODEL) & ~is_kept)
    for node in queue:
        if waiting[node] or roles[node] != _MODEL or is_kept[node]:
            continue
        role = served[graph.consumers[node]].max()
        # An input is worth seeing even if only a mask needs it, unlike the labels of a metric.
        if not (graph.is_a(node, Kind.ARGUMENT) if role == _SHAPE else may_end_the_model[node]):
            roles[node] = served[node] = role
            for source in graph.inputs[node]:
                waiting[source] -= 1
                queue.append(source)
