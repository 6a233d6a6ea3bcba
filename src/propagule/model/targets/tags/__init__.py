"""Tags as a target: any number of them on each node."""
