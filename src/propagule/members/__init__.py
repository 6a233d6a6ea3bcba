"""Simple models, each of which turns one view of a graph and the visible labels into scores."""
