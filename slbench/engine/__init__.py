"""Plans a run as tasks, executes them and caches their results."""
