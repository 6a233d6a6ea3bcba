"""Each format of file, read into columns, a matrix or a NetworkX graph. No column has a meaning yet."""
