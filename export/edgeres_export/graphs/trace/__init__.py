"""Tracing the step into a graph that both formats are written from."""
