"""Arrays, frames and files become checked rows, weights and label codes, once."""
