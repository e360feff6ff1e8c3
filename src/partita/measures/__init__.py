"""Distances and similarities. Each fills a tile and knows nothing of who reduces it."""
