"""Running an export beside the NumPy reference."""
