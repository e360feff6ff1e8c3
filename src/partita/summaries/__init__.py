"""The few passes over the data that everything else is computed from."""
