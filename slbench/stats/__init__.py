"""Metrics, Δ with its interval, and ranking."""
