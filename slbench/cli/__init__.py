"""Thin commands over the Python API. Each imports what is heavy only when it runs."""
