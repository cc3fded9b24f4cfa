"""Thin commands over the Python API. Each module imports what is heavy only when it runs."""
