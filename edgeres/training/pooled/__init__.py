"""Learning one answer for each sequence from pooled features: a class, or some numbers."""
