"""Read what the user knows of some nodes, and check it: seeds, labels, values and tags."""
