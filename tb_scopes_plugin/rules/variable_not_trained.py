"""A trainable variable is used by the model, the graph has an optimizer, and nothing updates the variable.

## Why it matters

`minimize` silently skips a variable that has no gradient: one behind `stop_gradient` or `argmax`, one that the loss
does not depend on, or one made after the optimizer. It keeps its random initial value.

Variables that are assigned in any other way, and the untrained mirror of a trained network, are left alone.

## Example

```python
hidden = tf.stop_gradient(tf.layers.dense(x, 8))
train = optimizer.minimize(loss_of(hidden))
```

## Use instead

```python
hidden = tf.layers.dense(x, 8)  # or, if it is meant to stay fixed, trainable=False
train = optimizer.minimize(loss_of(hidden))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tb_scopes_plugin.analysis.analysis import Evidence
from tb_scopes_plugin.analysis.training import copied_from, twins_of_trained
from tb_scopes_plugin.rules.base import WARNING, Rule, Seen, agree, listed


def check(evidence: Evidence, explained: set[int]) -> Iterator[Seen]:
    analysis = evidence.analysis
    variables = analysis.variables.values()
    if not any(variable.optimized for variable in variables):
        return
    nodes = [
        variable.node
        for variable in variables
        if variable.trainable and variable.uses and not variable.updates and "float" in (variable.dtype or "")
        if variable.node not in explained
    ]
    if nodes:
        copies = copied_from(analysis).keys() | twins_of_trained(analysis)
        nodes = [node for node in nodes if node not in copies]
    if nodes:
        yield Seen(
            nodes,
            f"{listed(analysis, nodes)} {agree(nodes, 'is', 'are')} trainable, but no optimizer in this graph updates "
            f"{agree(nodes, 'it', 'them')}. Either no gradient gets there from the loss, or `var_list` leaves "
            f"{agree(nodes, 'it', 'them')} out.",
            "print([v.name for g, v in optimizer.compute_gradients(loss) if g is None])\n"
            "# Remove the stop_gradient between these and the loss, or if they are meant to stay fixed:\n"
            "tf.layers.dense(x, units, trainable=False)",
        )


RULE = Rule("variable-not-trained", WARNING, check, yields_to=("model-built-twice",))
