"""Skewness, and the logarithms that are tried against it."""

from partita.blocks.kernel import Array

#: The share of a column that is pulled in at each end before it is measured.
WINSORISED = 0.02
#: In standard deviations, from the mildest logarithm to the strongest.
LOG_UNITS = (2, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)


def skewness(cells: Array, axis: int) -> Array:
    centred = cells - cells.mean(axis=axis, keepdims=True)
    squares = centred * centred
    return (squares * centred).mean(axis=axis) / squares.mean(axis=axis) ** 1.5
