"""What differs between two graphs, or between a graph and a checkpoint."""
