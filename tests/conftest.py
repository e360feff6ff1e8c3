from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout. Tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no reference data beside the checkout")
    return folder


@pytest.fixture
def blobs():
    """120 rows in three clusters of unequal size, and their labels."""
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [55, 40, 25])
    centres = np.array([[0, 0, 0], [9, 1, 0], [2, 10, 3]])
    return centres[labels] + rng.normal(size=(120, 3)), labels


@pytest.fixture(scope="session")
def iris():
    from sklearn.datasets import load_iris

    return load_iris(return_X_y=True)


@pytest.fixture(scope="session")
def wine():
    from sklearn.datasets import load_wine

    return load_wine(return_X_y=True)
