import numpy as np
import pytest


@pytest.fixture(scope="session")
def groups():
    """Makes rows in overlapping, correlated clusters of unequal size, and their labels."""

    def make(n, d=4, k=3, spread=3.0, far=0, seed=0):
        rng = np.random.default_rng(seed)
        labels = rng.choice(k, n, p=np.arange(2, k + 2) / np.arange(2, k + 2).sum())
        X = rng.normal(size=(n, d)) + spread * rng.normal(size=(k, d))[labels]
        if far:
            rare = rng.choice(n, n // 10_000, replace=False)
            X[rare], labels[rare] = far + rng.normal(size=(len(rare), d)), k
        return X @ (np.eye(d) + 0.2 * np.tri(d)), labels

    return make
