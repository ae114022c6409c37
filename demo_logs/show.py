"""Serves the demo runs and opens the Scopes tab: `python -m demo_logs.show [TENSORBOARD FLAGS]`."""

import contextlib
import sys
import threading
import webbrowser
from pathlib import Path

from tensorboard import program


def main() -> None:
    tensorboard = program.TensorBoard()
    tensorboard.configure(["tensorboard", "--logdir", str(Path(__file__).resolve().parent), *sys.argv[1:]])
    url = f"{tensorboard.launch()}#scopes"
    print(f"Scopes is at {url} (press Ctrl+C to quit)", flush=True)
    webbrowser.open(url)
    with contextlib.suppress(KeyboardInterrupt):
        threading.Event().wait()


if __name__ == "__main__":
    main()
