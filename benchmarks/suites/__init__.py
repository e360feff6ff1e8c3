"""Each module is a suite, with a dictionary `PARTS` of functions that take the data folder."""
