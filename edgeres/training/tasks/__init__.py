"""A folder for each task, which fits, scores and describes itself."""
