"""Numbers as a target."""
