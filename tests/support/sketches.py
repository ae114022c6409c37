"""What the coupled view draws, by the titles on its cards."""

from tb_scopes_plugin.views.scope import scope_json


def cards(doc, path=""):
    return [item for item in scope_json(doc, "coupled", path)["items"] if not item["aside"]]


def called(item):
    return item["title"] + (f" #{item['call']}" if item["call"] > 1 else "")


def titles(doc, path=""):
    return [called(item) for item in cards(doc, path)]


def inside(doc, *steps):
    """The path of the card that these titles lead to."""
    path = ""
    for step in steps:
        (path,) = [item["path"] for item in cards(doc, path) if called(item) == step]
    return path


def lines(doc, path=""):
    names = {item["path"]: called(item) for item in cards(doc, path)}
    edges = scope_json(doc, "coupled", path)["edges"]
    return {(names[e["from"]], names[e["to"]]) for e in edges if e["role"] == "model" and not e["minor"]}


def first_picture(doc):
    root = scope_json(doc, "coupled", "", expand=True)
    return [item for reply in [root, *root["opened"]] for item in reply["items"] if not item["aside"]]
