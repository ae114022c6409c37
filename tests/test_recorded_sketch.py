"""The picture of what `log_model` records of PyTorch models."""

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
