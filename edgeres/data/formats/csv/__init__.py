"""Text tables, whatever their separator."""
