"""A run from options to answer: what the commands do, as functions."""
