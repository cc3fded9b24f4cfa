"""Terminal tables, exports and the static site."""
