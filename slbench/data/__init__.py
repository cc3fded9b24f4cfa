"""Datasets, users' files, folds and fingerprints."""
