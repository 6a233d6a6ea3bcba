"""Find the nearest rows of a table, and turn them into weighted edges."""
