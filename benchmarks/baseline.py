"""The floor for `tb-scopes report`: parse the first GraphDef of each event file and list its nodes."""

import struct
import sys
from pathlib import Path

from tensorboard.compat.proto import event_pb2, graph_pb2


def first_graph(file: Path) -> bytes:
    with file.open("rb") as stream:
        while len(header := stream.read(12)) == 12:
            (length,) = struct.unpack_from("<Q", header)
            if len(data := stream.read(length)) < length:
                break
            if graph := event_pb2.Event.FromString(data).graph_def:
                return bytes(graph)
            stream.read(4)
    return b""


def count_nodes(logdir: Path) -> int:
    graphs = (graph_pb2.GraphDef.FromString(first_graph(file)) for file in logdir.rglob("*tfevents*"))
    return sum(len([(node.name, node.op, list(node.input)) for node in graph.node]) for graph in graphs)


if __name__ == "__main__":
    print(count_nodes(Path(sys.argv[1])))
