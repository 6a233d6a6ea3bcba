"""Iterations that are built on the operations of an engine."""

from propagule.solvers.far import extend_to_far_nodes
from propagule.solvers.linear import approach, solve

__all__ = ["approach", "extend_to_far_nodes", "solve"]
