"""Iterations that are built on the operations of an engine."""
