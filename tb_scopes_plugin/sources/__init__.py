"""Files to stored graphs: log directories, event files, model files and checkpoints."""
