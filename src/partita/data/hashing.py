"""Hashes of whole numbers, for orders of rows that follow from their cells alone."""

import numpy as np

from partita.blocks.kernel import Array

_ROUNDS = (
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
)


def splitmix64(keys: Array, increment: int = 0x9E3779B97F4A7C15) -> Array:
    """SplitMix64's output for each uint64 state. With no `increment`, it is the finaliser alone."""
    keys = keys + np.uint64(increment)
    for shift, factor in _ROUNDS:
        keys ^= keys >> shift
        keys *= factor
    keys ^= keys >> np.uint64(31)
    return keys
