"""Hooks, discovery, specs and conformance checks."""
