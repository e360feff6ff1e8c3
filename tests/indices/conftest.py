import numpy as np
import pytest


@pytest.fixture
def overlapping():
    """Three shuffled clusters that overlap, each large enough for every index."""
    rng = np.random.default_rng(1)
    labels = rng.permutation(np.repeat([0, 1, 2], [61, 43, 33]))
    return rng.normal(size=(137, 3)) + 1.5 * np.eye(3)[labels], labels


@pytest.fixture
def grid(overlapping):
    """Whole numbers: many tied distances, and many equal rows."""
    return overlapping[0].round() + 5, overlapping[1]
