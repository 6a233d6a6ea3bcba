"""Ids, edges, table encoding, neighbour search and edge weights."""
