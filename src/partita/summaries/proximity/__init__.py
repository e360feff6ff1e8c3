"""Which rows are near which: exact nearest neighbours and minimum spanning trees."""
