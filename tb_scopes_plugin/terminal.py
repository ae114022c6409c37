"""The command's results as text for people. Each function takes the JSON that `--json` prints."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from tb_scopes_plugin.graph.values import shape_text
from tb_scopes_plugin.views.document import Json

_WIDTH = 100
_YES_NO = {True: "yes", False: "no", None: "unknown"}


def printable(line: str) -> str:
    """A name from a graph may hold escape sequences or line breaks; they are shown, not obeyed."""
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def heading(graph: Json) -> str:
    copies = f", stored {graph['count']} times" if graph["count"] > 1 else ""
    return f"{graph['run']}: {graph['label']}, {counted(graph['node_count'], 'node')}{copies} [{graph['id']}]"


def _paragraph(text: str, indent: str = "  ") -> list[str]:
    wrapper = textwrap.TextWrapper(_WIDTH, indent, indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(printable(text))


def _table(rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 70) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _size(weights: Json) -> str:
    if weights["unknown"]:
        return f"{weights['parameters']:,} parameters and more" if weights["parameters"] else "parameters unknown"
    return counted(weights["parameters"], "parameter") if weights["variables"] else ""


def tree(graph: Json) -> Iterator[str]:
    for row in graph["tree"]:
        if row["kind"] == "variable":
            facts = [
                shape_text(row["shape"]),
                "shared" * row["shared"],
                f"({row['name']})" * (row["name"] != row["path"]),
            ]
        else:
            facts = [row["op"] or _size(row["weights"]), f"[{row['role']}]" * (row["role"] != "model")]
        label = row["label"] + "/" * (row["kind"] == "scope")
        yield "  " * (row["depth"] + 1) + "  ".join([label, *filter(None, facts)])
    if not graph["tree"]:
        yield "  No scopes or variables; --all lists ops and bookkeeping too."


def variables(graph: Json) -> Iterator[str]:
    rows = [
        (
            variable["name"] + " (name inferred)" * variable["name_inferred"],
            shape_text(variable["shape"]),
            variable["dtype"] or "unknown",
            _YES_NO[variable["trainable"]] + " (inferred)" * variable["trainable_inferred"],
            variable["scope"] or "(root)",
            f"slot of {variable['slot_of']}" if variable["slot_of"] else "shared" * variable["shared"],
        )
        for variable in graph["variables"]
    ]
    yield from _table([("NAME", "SHAPE", "DTYPE", "TRAINABLE", "SCOPE", ""), *rows]) if rows else ["  No variables."]
    if rows:
        yield "  " + _size(graph["weights"])


def summaries(graph: Json) -> Iterator[str]:
    rows = [
        (
            summary["op"],
            summary["type"],
            summary["tag"] or "unknown",
            "unknown" if summary["collections"] is None else ", ".join(summary["collections"]) or "none",
            ", ".join(summary["merged_by"]) or "none",
            ", ".join(summary["feeds"]) or "none",
            _YES_NO[summary["written"]] + (f": {summary['why']}" if summary["why"] else ""),
        )
        for summary in graph["summaries"]
    ]
    header = ("OP", "TYPE", "TAG", "COLLECTIONS", "MERGED BY", "FEEDS", "WRITTEN")
    yield from _table([header, *rows]) if rows else ["  No summary ops."]
    if rows and not graph["has_collections"]:
        yield "  The file holds no collections."
    if graph["unmatched_tags"]:
        yield from _paragraph("Written, but by no summary op of this graph: " + ", ".join(graph["unmatched_tags"]))


def _fix(fix: str | None) -> list[str]:
    return ["    Fix:", *("      " + line for line in fix.split("\n"))] if fix else []


def findings(graph: Json) -> Iterator[str]:
    for finding in graph["findings"]:
        yield f"  {finding['severity']}: {finding['rule']}"
        yield from _paragraph(finding["message"], "    ")
        yield from _fix(finding["fix"])
    if not graph["findings"]:
        yield "  No findings."


def explanation(reply: Json) -> Iterator[str]:
    yield from _paragraph(reply["title"])
    for paragraph in reply["explanation"]:
        yield from _paragraph(paragraph, "    ")
    yield from _fix(reply["fix"])


def diff(reply: Json) -> Iterator[str]:
    rows = [
        (
            change["change"],
            change["kind"],
            " → ".join(dict.fromkeys(filter(None, [change["before"], change["after"]]))),
            change["detail"],
            f"{change['parameters']:+,} parameters" if change["parameters"] else "",
        )
        for change in reply["changes"]
    ]
    yield from _table(rows) if rows else ["  No differences."]
    totals = "{before:,} → {after:,} ({change:+,})".format(**reply["parameters"])
    if reply["sizes_known"]:
        yield f"  Parameters: {totals}"
    else:
        yield f"  Parameters: {totals} of those known" if any(reply["parameters"].values()) else "  Parameters: unknown"
