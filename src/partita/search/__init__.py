"""Optimises a criterion for a given k, one family of criteria at a time."""
