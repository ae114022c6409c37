"""A real TensorBoard in a process of its own."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import psutil

T = TypeVar("T")

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    launched: float  # time.time()

    def get(self, route: str) -> bytes:
        with _direct.open(self.url + route, timeout=300) as reply:
            return bytes(reply.read())

    def json(self, route: str) -> Any:
        return json.loads(self.get(route))

    def wait_for_tab(self, plugin: str, timeout: float = 120) -> None:
        wait_for(lambda: self.json("data/plugins_listing")[plugin]["enabled"], f"the {plugin} tab", timeout)

    def wait_until_idle(self, timeout: float) -> None:
        """Returns once TensorBoard and its data server use under a tenth of a core for a second."""

        def idle() -> bool:
            before = self._cpu_seconds()
            time.sleep(1)
            return self._cpu_seconds() - before < 0.1

        with suppress(TimeoutError):
            wait_for(idle, "an idle server", timeout)

    def peak_memory(self) -> int:
        """Of the Python process, where Scopes runs. Outside Linux, this is its present size."""
        status = Path(f"/proc/{self.process.pid}/status")
        peak = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.exists() else None
        return int(peak[1]) * 1024 if peak else self.process.memory_info().rss

    def _cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in [self.process, *self.process.children()])


@contextmanager
def serve(bin: Path, logdir: str | Path, env: Mapping[str, str] | None = None) -> Iterator[Server]:
    """Runs `bin/tensorboard` on a free local port, from an empty working directory."""
    logdir = logdir.absolute() if isinstance(logdir, Path) else logdir
    command = [str(bin / "tensorboard"), "--logdir", str(logdir), "--host", "127.0.0.1", "--port", "0"]
    with tempfile.TemporaryDirectory() as scratch, open(log := Path(scratch, "output"), "wb") as output:
        launched = time.time()
        process = subprocess.Popen(command, cwd=scratch, env=env, stdout=output, stderr=output)

        def url() -> str | None:
            if process.poll() is not None:
                raise RuntimeError(f"TensorBoard exited:\n{log.read_text()}")
            match = re.search(r"TensorBoard \S+ at (http://\S+/)", log.read_text())
            return match[1] if match else None

        try:
            yield Server(wait_for(url, "TensorBoard to start"), psutil.Process(process.pid), launched)
        finally:
            process.kill()  # its data server ends when its standard input closes
            process.wait()


def wait_for(condition: Callable[[], T | None], what: str, timeout: float = 120) -> T:
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout:.0f} s for {what}")
        time.sleep(0.05)
    return result
