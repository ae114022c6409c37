"""Writes the event file beside it. Needs PyTorch, which the tests do not."""

import shutil
import tempfile
from pathlib import Path

import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2))
        self.twice = nn.Linear(4, 4)
        self.scale = nn.Parameter(torch.ones(4))
        self.rnn = nn.GRU(4, 4)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.rnn(self.twice(self.twice(self.body(x).flatten(2))) * self.scale)[0]


with tempfile.TemporaryDirectory() as directory:
    with SummaryWriter(directory) as writer:
        writer.add_graph(Net(), torch.zeros(1, 1, 4, 4))
    shutil.copy(next(Path(directory).iterdir()), Path(__file__).with_name("events.out.tfevents.1"))
