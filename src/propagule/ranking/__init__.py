"""Rank every node by how much it resembles a few seeds."""
