"""From a table of edges to arrays of row numbers."""
