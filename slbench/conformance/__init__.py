"""What a reviewer would check of a plugin, on small made-up data."""
