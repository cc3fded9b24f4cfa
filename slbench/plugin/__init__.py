"""Hooks, declarations, discovery, specs and loading."""
