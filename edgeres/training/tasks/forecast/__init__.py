"""The next steps of a series."""
