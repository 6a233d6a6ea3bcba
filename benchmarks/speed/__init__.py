"""Time propagule beside its peers."""
