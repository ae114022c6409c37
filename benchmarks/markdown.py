"""Figures as Markdown, and the setting that they were measured in."""

from __future__ import annotations

import os
import platform
import re
import subprocess
from pathlib import Path

import psutil

from benchmarks.browser import chromium

_VERSIONS = """
import importlib.metadata as m, importlib.util as u, platform
print(f"Python {platform.python_version()}, TensorBoard {m.version('tensorboard')}",
      "with" if u.find_spec("tensorflow") else "without", "TensorFlow")
"""


def setting(bin: Path, repeats: int) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    versions = subprocess.check_output([bin / "python", "-c", _VERSIONS], text=True).strip()
    with chromium() as browser:
        return (
            f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
            f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}. {versions}, "
            f"headless Chromium {browser.version}. Medians of {repeats}."
        )


def head(title: str, method: str, *columns: str) -> str:
    return "\n".join([f"\n## {title}\n\n{method}\n", row(*columns), "|" + "---|" * len(columns)])


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def figure(value: float | None, unit: str, digits: int = 2) -> str:
    return "n/a" if value is None else f"{value:,.{digits}f}{unit}"


def seconds(value: float | None) -> str:
    return figure(value, " s")


def megabytes(value: float | None) -> str:
    return figure(value and value / 1e6, " MB", 0)


def ratio(value: float | None, base: float | None) -> str:
    return figure(value / base if value and base else None, "×", 1)
