"""Keeping data apart, and scoring on it."""
