"""What a graph means: the role of each op, variables and their homes, summaries, and differences."""
