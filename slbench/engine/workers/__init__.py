"""Where tasks run: local processes, or Dask."""
