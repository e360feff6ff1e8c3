"""What the automatic rule needs for a table with categories, scales or yes/no columns."""
