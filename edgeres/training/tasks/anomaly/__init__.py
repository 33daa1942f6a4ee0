"""Anomaly detection, learned from normal data alone."""
