"""Iterations that are built on the operations of an engine."""

from propagule.solvers.conjugate import solve
from propagule.solvers.far import settle

__all__ = ["settle", "solve"]
