"""Label every node from a few labelled ones."""
