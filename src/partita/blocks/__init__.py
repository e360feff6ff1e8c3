"""Runs compiled kernels over blocks of rows and merges their results in order."""
