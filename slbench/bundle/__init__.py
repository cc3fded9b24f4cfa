"""Results as files: their schema, scoring and verification."""
