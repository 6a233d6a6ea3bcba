"""Turn a table, with whatever columns it has, into points between which Euclidean distance makes sense."""
