"""Bundles, boards, verification and the DuckDB store."""
