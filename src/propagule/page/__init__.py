"""The labelling page: a local server that shows one item at a time, saves each answer and learns in the background."""
