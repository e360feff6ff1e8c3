"""Column transforms, cluster models, assigning rows to them, and saving."""
