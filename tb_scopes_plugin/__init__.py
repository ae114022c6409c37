"""Scopes for TensorBoard."""
