"""What a framework tells the rest of the package about its graphs. Every default suits a log of the forward model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from tb_scopes_plugin.graph.declared import Subject, Summary, VariableKind
from tb_scopes_plugin.graph.example import Example, first_axis_as_batch
from tb_scopes_plugin.graph.flows import Flows, find_uses
from tb_scopes_plugin.graph.kinds import Kind
from tb_scopes_plugin.graph.roles import MODEL, Role
from tb_scopes_plugin.graph.shapes import Output, Shape

if TYPE_CHECKING:
    from tb_scopes_plugin.graph.model import Graph

Clash = Literal["shapes", "dtypes", "devices"]  # what did not fit in an op


@dataclass(frozen=True)
class Bookkeeping:
    """Which ops are not the model, and what they do to each variable. The mappings are by variable."""

    roles: list[Role]  # by node
    uses: Mapping[int, list[int]]
    from_gradients: Collection[int] = ()  # ops that are computed from gradients
    initializers: Mapping[int, int] = field(default_factory=dict)
    updates: Mapping[int, list[int]] = field(default_factory=dict)  # writes other than initializers and restores
    also_written_by: Mapping[int, list[int]] = field(default_factory=dict)  # as a slot is, by its variable's update
    optimized: Container[int] = ()  # variables with a write that is computed from gradients
    trained: Container[int] = ()  # those of them that are weights, not the optimizer's own
    slots: Mapping[int, int] = field(default_factory=dict)  # the variable that each slot shadows
    kinds: Mapping[int, VariableKind] = field(default_factory=dict)  # where the log does not state it
    keepers: Mapping[int, int] = field(default_factory=dict)  # the scope that keeps a statistic up to date
    names: Mapping[int, str] = field(default_factory=dict)  # readable ones, where the log holds none
    doubts: Mapping[int, str] = field(default_factory=dict)  # why a kind may be wrong, as a sentence


@dataclass(frozen=True)
class Window:
    """How a convolution or pool slides over its input. Each list has an entry for each spatial axis."""

    mode: str  # "SAME", "VALID" or "EXPLICIT"
    sizes: Sequence[Any]
    windows: Sequence[Any]
    strides: Sequence[Any]
    dilations: Sequence[Any]
    explicit: Sequence[Sequence[Any]] = ()  # the padding before and after


def window_over(shape: Shape | None, mode: str, channels_first: bool, *settings: Any) -> Window | None:
    """The settings are window, stride and dilation: each one number, or one for every axis or every spatial axis."""
    if shape is None or len(shape) < 3:
        return None
    sizes, windows, strides, dilations = (
        spatial(given, len(shape) - 2, channels_first) for given in (shape, *settings)
    )
    return Window(mode.upper(), sizes, windows, strides, dilations)


def spatial(given: Any, rank: int, channels_first: bool) -> list[Any]:
    """One value for each of `rank` spatial axes. A list that has the batch and the channels too loses those."""
    listed = list(given) if isinstance(given, list | tuple) else [given] * rank
    first = 2 if channels_first else 1
    return listed[first : first + rank] if len(listed) == rank + 2 else listed


@dataclass(frozen=True)
class Layer:
    """What is worth writing on an op's card. A setting is as logged: one value, or one for each spatial axis."""

    name: str
    takes: int | None = None  # channels or features
    gives: int | None = None
    windows: Sequence[Any] = ()  # at most one; on an axis where the log leaves its size open, a range
    strides: Any = None
    padding: Any = None
    dilations: Any = None
    groups: Any = None
    more: Sequence[str] = ()
    wraps: str = ""  # the class of the layer inside a wrapper, whose settings these are


@dataclass(frozen=True)
class IdleLayer:
    """A layer that was called and ran no op, as dropout does outside training. It has no scope of its own."""

    scope: int  # the nearest around it
    label: str  # its dotted name from there
    cls: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Timings:
    """What each node took in one step of a run."""

    micros: Mapping[int, int] = field(default_factory=dict)
    bytes: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Restore:
    """A tensor that one of the graph's own ops reads from a checkpoint."""

    key: str
    variable: int | None  # None where it goes elsewhere, as into a lookup table
    whole: Shape | None  # of the saved tensor, if only a slice is read


def forward_only(graph: Graph, flows: Flows) -> Bookkeeping:
    roles: list[Role] = [MODEL] * len(graph)
    return Bookkeeping(roles, find_uses(graph, flows, roles))


@dataclass(frozen=True)
class Dialect:
    name: str  # for replies alone: no code outside `frameworks/` may depend on which it is
    title: str
    kinds_of: Callable[[str], Collection[Kind]]  # of an op type
    label_of: Callable[[str], str] = str  # an op type as the framework's users write it
    form: str = ""  # tells apart kinds of log that have the same ops, and name or list weights differently
    is_connected: bool = True  # false: its ops only stand for layers that hold weights
    # Whether it leaves out a weight that another kind of log has, given the class of its layer and its name there.
    omits: Callable[[str, str], bool] = lambda cls, name: False
    folds_constants: bool = False  # it may lack buffers, and weights whose uses do not depend on the inputs
    counts_buffers: bool = True  # among its parameters
    accumulates: bool = False  # a program adds ops to its graph over time, and repeated names get a number
    numbers_ops: bool = False  # an op's name is only a number, which changes from one log to the next
    marks_calls: bool = False  # its reader has given each call a scope, so what repeats inside one is a loop
    keeps_unused: bool = False  # its log is of one whole model, and holds the variables that no op uses too
    may_drop_unused: bool = False  # the tool that wrote its log may have left out such variables
    bookkeeping: Callable[[Graph, Flows], Bookkeeping] = forward_only
    settings: Callable[[Graph, int], Mapping[str, Any]] = lambda graph, node: graph.details.options(node)  # to compare
    idle_layers: Callable[[Graph], list[IdleLayer]] = lambda graph: []  # those whose settings the log holds
    # Given the op that initializes a variable: the kind of its first value, and that value's scale.
    initializer: Callable[[Graph, int], tuple[str, str]] = lambda graph, write: ("", "")
    # What no comparison of its graphs can show, in sentences.
    unseen: Callable[[Graph, Bookkeeping], list[str]] = lambda graph, bookkeeping: ["The values of weights."]
    restores: Callable[[Graph, Flows], list[Restore]] | None = None  # None if it has no checkpoints by name
    window: Callable[[Graph, int], Window | None] = lambda graph, node: None
    layer: Callable[[Graph, int], Layer | None] = lambda graph, node: None
    scope_layer: Callable[[Graph, int], Layer | None] = lambda graph, scope: None  # where no one op is the layer
    # The name and value of each of an op's constant inputs, by position.
    arguments: Callable[[Graph, int], dict[int, tuple[str, Any]]] = lambda graph, node: {}
    function_title: Callable[[str], str] = str  # a function's name as the program wrote it
    summaries: Callable[[Graph], list[Summary]] = lambda graph: []
    subject: Callable[[Graph, Flows, Bookkeeping, int], Subject | None] = lambda graph, flows, bookkeeping, op: None
    weight_op: str | None = None  # the op type for weights that its log may leave out, and histograms tell of
    feeds: Callable[[Graph, list[int]], dict[int, list[int]]] = lambda graph, targets: {node: [] for node in targets}
    # Of the forward pass, by node: None where unknown, and nothing for an op that counts 0. None: it cannot tell.
    flops: Callable[[Graph], Mapping[int, int | None] | None] = lambda graph: None
    # By node, the tensors that it takes new memory for, where the log tells that these are not just its outputs.
    allocated: Callable[[Graph], Mapping[int, Sequence[Output]]] = lambda graph: {}
    example: Callable[[Graph], Example] = first_axis_as_batch  # the pass that `flops` is for, one trip of each loop
    remedy: Callable[[Graph, int, Clash], str | None] = lambda graph, node, clash: None  # code, for an op that failed
    timings: Callable[[Graph, bytes], Timings] = lambda graph, logged: Timings()

    def has_ops_of(self, other: Dialect) -> bool:
        """Whether they spell a model out in the same op types. A model and its export do not."""
        return self.kinds_of is other.kinds_of and self.is_connected and other.is_connected

    def is_kind_of(self, other: Dialect) -> bool:
        """Whether their logs of one model would be the same."""
        return (self.kinds_of, self.form, self.is_connected) == (other.kinds_of, other.form, other.is_connected)


def kinds_from(table: Mapping[Kind, Container[str]]) -> Callable[[str], list[Kind]]:
    """`Dialect.kinds_of`, from the op types of each kind."""
    return lambda op: [kind for kind, types in table.items() if op in types]
