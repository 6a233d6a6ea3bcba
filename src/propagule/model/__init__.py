"""The one fit behind every default method."""
