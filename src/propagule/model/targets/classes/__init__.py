"""One class for each node, learnt from labels of which some are wrong."""
