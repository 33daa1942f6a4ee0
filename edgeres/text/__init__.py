"""Lines of samples and the names of columns, as files and streams share them. NumPy only."""
