"""What can be learnt. A target lists its members and owns its likelihood."""
