"""Data only: protocols, suites, pinned datasets and a snapshot of the public board."""
