"""HTML pages: a board's static site, and one run's report."""
