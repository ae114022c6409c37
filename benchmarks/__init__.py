"""Times Scopes beside the Graphs tab. Run `python -m benchmarks --help`."""
