"""Iterations that are built on the operations of an engine."""

from propagule.solvers.far import settle
from propagule.solvers.linear import solve

__all__ = ["settle", "solve"]
