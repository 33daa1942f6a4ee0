"""From tables to recordings: columns, labels, time stamps, joining and resampling."""
