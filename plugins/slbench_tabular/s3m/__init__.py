"""S³M, the smooth-step spectral basis for tables (Nagy, "The Structured Latent Basis", 2026, §3)."""

from slbench_tabular.s3m.transformer import S3M

__all__ = ["S3M"]
