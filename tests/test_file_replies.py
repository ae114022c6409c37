"""A one-file report answers as the server does, or says that it cannot. The page's own code answers, run by node."""

import json
import random
import re
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest

from tb_scopes_plugin import limits
from tests.support.logs import DEMO, Server
from tests.support.reports import parts_of
from tests.test_sketch import logged_keras, towers

FRONTEND = Path(__file__).parents[1] / "frontend"
BUNDLE = """require("esbuild").buildSync({
  entryPoints: ["tests/printFileReplies.ts"], outfile: process.argv[1], bundle: true, platform: "node", format: "esm",
})"""
VIEWS = ("coupled", "original")
DENSE, TWICE, GAN = "01_dense_in_name_scope", "04_model_built_twice", "07_gan_reuse"
RUNS = [DENSE, TWICE, GAN, "08_tf2_function", "09_keras", "11_torch_resnet", "14_training_sick"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    for run in RUNS:
        shutil.copytree(DEMO / run, logs / run)
    return Server(logs)


@pytest.fixture(scope="module")
def ask_file(tmp_path_factory):
    script = tmp_path_factory.mktemp("file") / "print.mjs"
    subprocess.run(["node", "-e", BUNDLE, script], cwd=FRONTEND, check=True)

    def ask(html, queries):
        given = {"parts": parts_of(html), "queries": [{"route": route, "params": params} for route, params in queries]}
        done = subprocess.run(["node", script], input=json.dumps(given), capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return ask


def sorts_of(server, graph, route):
    """The server names its orders when it is asked for another."""
    return server.get(route, 400, graph=graph, sort="?")["error"].split("one of ")[1].rstrip(".").split(", ")


def picture_queries(server, graph, view, against):
    some = random.Random(0).sample
    containers, items = [""], []
    for path in containers:
        inside = server.get("scope", graph=graph, view=view, path=path)["items"]
        items += inside
        containers += [item["path"] for item in inside if item["name"] is None]
    found = server.get("search", graph=graph, view=view, q=".", regex=1, limit=5000)["matches"]
    names, scopes = [m["name"] for m in found if m["name"]], [m["path"] for m in found if not m["name"]]
    variables = [match["name"] for match in found if match["kind"] == "variable"]
    few_items, few_names = some(items, min(len(items), 30)), some(names, min(len(names), 60))
    metrics = [metric["name"] for metric in server.get("graph", graph=graph)["metrics"]]
    marks = [{"kind": kind} for kind in ("findings", "device", "cluster", *metrics)]
    marks += [{"kind": "diff", "against": against}, *({"kind": "uses", "name": name} for name in variables[:3])]
    marks += [{"kind": "finding", "index": at} for at in range(server.get("findings", graph=graph)["total"])]
    for kind in ("inputs", "outputs"):
        marks += [{"kind": kind, "name": name} for name in few_names[:3]]
        marks += [{"kind": kind, "from": item["path"]} for item in few_items[:3]]
    texts = ["dense", "e", "Relu", "conv", "kernel", "MatMul", "0.weight", "dense / kernel", ".", "no such name", " "]
    texts += [form % name for name in few_names[:2] for form in ("%s", "^%s", "%s:0")] + scopes[-2:] + variables[:1]
    yield from (("scope", {"path": path}) for path in containers[:40])
    yield from (("node", {"path": path}) for path in [*(item["path"] for item in few_items), *scopes[:60]])
    yield from (("node", {"name": name}) for name in few_names + variables[:8])
    yield from (("node", {"name": name, "offset": 1, "limit": 1}) for name in few_names[:3])
    yield from (("marks", {"path": containers[:60], **question}) for question in marks)
    yield from (("treemap", {"path": path, "metric": metric}) for path in containers[:3] for metric in metrics)
    yield from (("search", {"q": text, "limit": 100}) for text in texts)
    if vitals := [vital["name"] for vital in server.get("graph", graph=graph)["vitals"] if vital["logged"]]:
        yield from (("heat_map", {"vital": vital}) for vital in vitals)
        yield from (("charts", {"path": path}) for path in containers[:40])
        yield from (("charts", {"name": name}) for name in variables[:8])
    yield "ghosts", {"against": against}


def table_queries(server, graph, against):
    filters = {
        "layers": [{}, {"depth": 1}, {"depth": 2, "q": "E"}],
        "variables": [{}, {"kind": "parameter,buffer", "q": "E", "only": "trainable"}],
        "summaries": [{"grouped": 1}, {"grouped": 1, "q": "O"}],
        "tags": [{}, {"q": "O"}],
    }
    for route, choices in filters.items():
        orders = [("", "asc"), *product(sorts_of(server, graph, route), ("asc", "desc"))]
        yield from ((route, {**asked, "sort": sort, "order": order}) for asked in choices for sort, order in orders)
        yield route, {**choices[0], "offset": 1, "limit": 2}
    yield from (("variables", {"only": only}) for only in ("frozen", "shared", "trainable,shared"))
    yield from (("collections", {"key": c["key"]}) for c in server.get("collections", graph=graph)["collections"])
    yield from ((route, {}) for route in ("graph", "findings", "collections"))
    yield "diff", {"against": against, "offset": 1, "limit": 20}


def answers(server, ask_file, run):
    """Each question with the file's answer and the server's."""
    graph, against = server.ids()[run], server.ids()[TWICE if run == DENSE else DENSE]
    queries = [(r, {**p, "view": view}) for view in VIEWS for r, p in picture_queries(server, graph, view, against)]
    queries = [(r, {**p, "graph": graph}) for r, p in [*queries, *table_queries(server, graph, against)]]
    html = server.request("html", graph=graph, against=against).text
    for (route, params), reply in zip(queries, ask_file(html, queries), strict=True):
        served = server.get(route, **params)
        for match in (*reply.get("matches", ()), *served.get("matches", ())):
            match["path"] = None if match["name"] else match["path"]  # the page goes to a node by its name
        yield route, params, reply, served


@pytest.mark.parametrize("run", RUNS)
def test_a_whole_file_answers_as_the_server_does(server, ask_file, run):
    for route, params, reply, served in answers(server, ask_file, run):
        assert reply == served, (route, params)


def test_a_file_past_its_limit_answers_the_same_or_says_that_the_scope_is_closed(server, ask_file, monkeypatch):
    monkeypatch.setattr(limits, "report_entries", lambda nodes: 0)
    refused = set()
    for route, params, reply, served in answers(server, ask_file, GAN):
        if set(reply) == {"error"}:
            assert re.search("file leaves (closed|out further charts) to stay small", reply["error"]), (route, params)
            refused.add(route)
        elif route == "marks":
            assert reply["marks"].items() <= served["marks"].items()
            first = server.get("scope", graph=params["graph"], view=params["view"])["items"]
            assert all(reply["marks"].get(item["path"]) == served["marks"].get(item["path"]) for item in first)
        elif route == "treemap":
            for tile in (*reply["children"], *served["children"]):
                tile.pop("children", None)
            assert reply == served
        else:
            assert reply == served, (route, params)
    assert {"scope", "node"} <= refused <= {"scope", "node", "marks", "treemap", "charts"}


def test_a_file_finds_a_stage_as_the_server_does(tmp_path, ask_file):
    logged_keras(towers(image=3, text=2), tmp_path / "run")
    own = Server(tmp_path)
    graph = own.ids()["run"]
    queries = [("search", {"graph": graph, "q": text, "limit": 3}) for text in ("image2", "TEXT1")]
    for (route, params), reply in zip(queries, ask_file(own.request("html", graph=graph).text, queries), strict=True):
        served = own.get(route, **params)
        assert (reply["total"], reply["matches"][0]) == (served["total"], served["matches"][0])
        assert reply["matches"][0]["path"].endswith(f"({params['q'].lower()})")


def test_what_only_the_server_can_do_is_refused(server, ask_file):
    graph, other = server.ids()[DENSE], server.ids()[GAN]
    queries = [
        ("search", {"q": "d.*", "regex": 1}),
        ("collections", {"key": "variables", "scope": "first"}),
        ("diff", {"against": other}),
        ("marks", {"kind": "diff", "against": other}),
        ("explain", {"error": "Variable x already exists"}),
    ]
    html = server.request("html", graph=graph).text
    replies = ask_file(html, [(route, {**params, "graph": graph}) for route, params in queries])
    assert [reply["error"].split()[:3] for reply in replies] == [["This", "file", "cannot"]] * len(queries)
