"""The network, its number formats, its step and its file. NumPy is all that this needs."""
