"""Datasets in memory: their inputs, groups, folds and fingerprints."""
