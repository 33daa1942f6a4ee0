"""Solving readouts, and quantizing them."""
