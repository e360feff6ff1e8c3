import numpy as np
import pytest

from partita.search.seeding import seeded


def plainly_seeded(rows, k, rng):
    n = len(rows)
    labels, nearest = np.zeros(n, int), np.full(n, np.inf)
    chances = np.arange(1, n + 1)
    for cluster, draws in enumerate(rng.random((k, 4))):
        tried = np.searchsorted(chances, draws * chances[-1], "right")[: 4 if cluster else 1]
        squares = ((rows[tried % n, None] - rows) ** 2).sum(axis=2)
        chosen = squares[np.minimum(squares, nearest).sum(axis=1).argmin()]
        labels[chosen < nearest] = cluster
        nearest = np.minimum(nearest, chosen)
        chances = np.cumsum(np.minimum(nearest, np.sort(nearest)[9 * n // 10] or np.inf))
    return labels


@pytest.mark.parametrize("seed", range(20))
def test_seeds_are_those_of_the_definition(seed):
    rng = np.random.default_rng(seed)
    # Whole numbers make ties and repeated rows, and leave nothing to rounding.
    rows = rng.integers(2 + seed**2, size=(rng.integers(5, 300), 1 + seed % 4)).astype(float)
    found, expected = (f(rows, 6, np.random.default_rng(seed)) for f in (seeded, plainly_seeded))
    np.testing.assert_array_equal(found, expected)
