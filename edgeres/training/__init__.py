"""Reservoir families, readouts, the search and the estimators."""
