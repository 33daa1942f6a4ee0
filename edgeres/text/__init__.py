"""The one grammar of a line of samples, for files and streams alike. It needs NumPy only."""
