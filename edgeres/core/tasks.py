"""The names of the tasks. This imports nothing, so that `--help` can list them at once."""

TASKS = ("classify", "regress", "forecast", "anomaly")
