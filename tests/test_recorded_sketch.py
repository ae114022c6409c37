"""The picture of what `log_model` records of PyTorch models."""

import pytest

from tb_scopes_plugin import log_model
from tests.support.logs import document
from tests.support.sketches import cards, first_picture, inside, lines, titles
from tests.support.torch_models import module, nn, torch
from tests.test_views import assert_nothing_is_lost

X = torch.ones(2, 4)


def drawn(path, model, *args):
    log_model(path, model, *args)
    doc = document(path)
    assert_nothing_is_lost(doc, "coupled")
    return doc


def test_an_lstm_starts_closed_and_opens_to_its_op_with_its_weights_in_one_box(tmp_path):
    model = module(lambda self, x: self.rnn(x)[0], rnn=nn.LSTM(4, 3, 2, bidirectional=True))
    doc = drawn(tmp_path, model, X[None])
    assert [item["title"] for item in first_picture(doc)] == ["x", "rnn", "output"]
    weights, op = cards(doc, "rnn")
    assert (weights["weights"]["variables"], op["title"], op["link_count"]) == (16, "lstm", 0)
    assert len(titles(doc, inside(doc, "rnn", "weights of lstm"))) == 16


def test_a_test_of_the_mask_that_only_python_reads_goes_aside(tmp_path):
    def forward(self, x, mask):
        assert mask.view(-1).float().sum() == mask.numel()
        return self.last(self.first(x))

    doc = drawn(tmp_path, module(forward, first=nn.Linear(4, 4), last=nn.Linear(4, 2)), X, X > 0)
    assert titles(doc) == ["x", "mask", "first", "last", "output"]


def test_a_result_that_is_dropped_stays_in_view_but_for_its_reshaping(tmp_path):
    def forward(self, x):
        y = self.first(x)
        y.relu().view(-1)
        return y

    doc = drawn(tmp_path, module(forward, first=nn.Linear(4, 4)), X)
    assert lines(doc) == {("x", "first"), ("first", "relu"), ("first", "output")}


def test_many_outputs_are_not_boxed_away(tmp_path):
    def forward(self, x):
        y = self.last(self.first(x))
        return {name: y[:, at].exp() for at, name in enumerate("abcdef")}

    doc = drawn(tmp_path, module(forward, first=nn.Linear(4, 4), last=nn.Linear(4, 6)), X)
    assert titles(doc) == ["x", "first", "last", "after the layers", *"abcdef"]


def test_the_ops_before_two_towers_share_no_box(tmp_path):
    def forward(self, image, wave):
        return self.eyes(image.abs().log().sin().exp().cos()) + self.ears(wave.sin().exp().cos().abs().log())

    doc = drawn(tmp_path, module(forward, eyes=nn.Linear(4, 2), ears=nn.Linear(4, 2)), X, X + 1)
    boxes = [item["path"] for item in cards(doc) if item["title"] == "before the layers"]
    assert [titles(doc, box)[0].partition("_")[0] for box in boxes] == ["abs", "sin"]


def test_a_loop_is_named_after_its_layers_and_opens_to_its_steps(tmp_path):
    def forward(self, x):
        state = self.start(x)
        for _ in range(6):
            state = self.mix(self.grow(state.sin()).tanh() + state).cos()
        return state

    parts = {name: nn.Linear(4, 4) for name in ("start", "grow", "mix")}
    doc = drawn(tmp_path, module(forward, **parts), X)
    assert titles(doc) == ["x", "start", "grow … mix", "output"]
    steps = cards(doc, inside(doc, "grow … mix"))
    assert {(step["title"], step["caption"]) for step in steps} == {("grow … mix", "Linear")}
    assert [step["call"] for step in steps] == [1, 2, 3, 4, 5, 6]


def test_a_cell_says_its_sizes_and_a_sequential_what_it_holds(tmp_path):
    parts = {"body": nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 4)), "cell": nn.GRUCell(4, 3)}
    doc = drawn(tmp_path, module(lambda self, x: self.cell(self.body(x)), **parts), X)
    assert [item["caption"] for item in cards(doc)[1:3]] == ["Sequential of Linear · ReLU", "GRUCell 4→3"]


def traced(path, model, *args):
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(path) as writer:
        writer.add_graph(model, args)
    return document(path)


@pytest.mark.parametrize("kind", ["GRU", "LSTM"])
def test_a_trace_of_a_packed_sequence_has_the_rnns_own_settings(tmp_path, kind):
    def forward(self, x, lengths):
        return self.rnn(nn.utils.rnn.pack_padded_sequence(x, lengths))[0].data

    rnn = getattr(nn, kind)(4, 3, 2, bidirectional=True)
    doc = traced(tmp_path, module(forward, rnn=rnn), torch.ones(5, 2, 4), torch.tensor([5, 3]))
    (card,) = [item for item in cards(doc, "Net") if item["title"] == "rnn"]
    assert card["caption"] == f"{kind} 4→3, 2 layers, bidirectional"
    assert card["weights"]["parameters"] == sum(weight.numel() for weight in rnn.parameters())


def test_a_trace_that_is_one_loop_starts_open(tmp_path):
    def forward(self, x):
        for _ in range(9):
            x = self.cell(x).tanh()
        return x

    doc = traced(tmp_path, module(forward, cell=nn.Linear(4, 4)), X)
    assert [item["count"] for item in first_picture(doc) if item["title"] == "cell + ops"] == [9]


def test_each_taker_of_a_traced_split_has_its_own_output(tmp_path):
    graph = traced(tmp_path, module(lambda self, x: torch.add(*x.split(2, 1))), X).graph
    assert sorted(graph.ports(node)[0] for node in graph.of_type({"prim::ListUnpack"})) == [0, 1]
