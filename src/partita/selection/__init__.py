"""Which k, which criterion, how stable, and which columns."""
