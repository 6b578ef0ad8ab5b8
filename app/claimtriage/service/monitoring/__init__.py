"""Reports on what was decided, read from the store."""
