"""Iterations that are built on the operations of an engine."""

from propagule.solvers.far import settle
from propagule.solvers.linear import approach, solve

__all__ = ["approach", "settle", "solve"]
