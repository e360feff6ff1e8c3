"""Small inputs on which clustering tools commonly go wrong, through the public calls alone."""

import pytest

import partita as pt


@pytest.mark.parametrize("criterion", ["auto", "j_w", "j1", "j4", "j5", "medoid"])
@pytest.mark.parametrize("seed", range(4))
def test_numbering_is_by_size_then_first_row_whatever_the_seed(criterion, seed):
    X = [20, 21, 0, 1, 2, 40, 41]
    result = pt.cluster(X, 3, criterion, seed=seed)
    assert result.labels.tolist() == [1, 1, 0, 0, 0, 2, 2]
    assert result.predict(X).tolist() == [1, 1, 0, 0, 0, 2, 2]
    assert result.centres[0, 0] == pytest.approx(1)
