"""Delimited text: where its rows begin, what separates its cells, and whether it has a header."""
