"""One registry of validity indices, each a short formula over summaries."""
