import math

import numpy as np
import pytest

import partita as pt
from tests.naive import indices as naive


@pytest.fixture
def two():
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=90)
    return first, np.where(rng.random(90) < 0.4, rng.integers(5, size=90), first)


@pytest.mark.parametrize("step", [1, -1])
def test_every_index_matches_its_definition(two, step):
    assert dict(pt.compare(*two[::step], "all")) == pytest.approx(naive.external(*two[::step]))


def test_the_sparse_matching_agrees_with_the_dense(monkeypatch):
    first, second = np.random.default_rng(0).integers([[70], [50]], size=(2, 200))
    dense = dict(pt.compare(first, second, "all"))
    monkeypatch.setattr("partita.summaries.contingency._DENSE_MATCHING_CELLS", 0)
    assert dict(pt.compare(first, second, "all")) == pytest.approx(dense)


def test_pair_counts_do_not_overflow():
    i, names = np.arange(200_000), ["rand", "adjusted_rand", "fowlkes_mallows"]
    values = [*pt.compare(i % 2, i % 4, names).values()]
    assert values == pytest.approx([0.7499987, 0.4999962, 0.7071032])
    heavy = pt.compare(i[:4] % 2, i[:4], names, weights=[1e10] * 4)
    assert [*heavy.values()] == pytest.approx([0.75, 0.5, 0.5**0.5])


@pytest.mark.parametrize("labels", [[0] * 5, range(5), [0, 0, 1, 1, 2]])
def test_identical_partitions_score_one(labels):
    names = [
        "adjusted_rand",
        "fowlkes_mallows",
        "v_measure",
        "adjusted_mutual_info",
        "pair_sets_index",
    ]
    assert set(pt.compare(labels, [str(label) for label in labels], names).values()) == {1}


def test_noise_in_either_labelling_is_left_out(two):
    first, second = (np.r_[-1, 0, two[0]], np.r_[0, -1, two[1]])
    scores = pt.compare(first, second, "all")
    assert dict(scores) == pytest.approx(dict(pt.compare(*two, "all")))
    assert scores.coverage == 90 / 92
    assert pt.compare(first, second, noise="cluster") == pytest.approx(
        pt.compare(first + 1, second + 1)
    )


def test_weights(two):
    weights = np.arange(90) % 4
    repeated = pt.compare(*(labels.repeat(weights) for labels in two), "all")
    assert dict(pt.compare(*two, "all", weights=weights)) == pytest.approx(dict(repeated))
    shares = pt.compare(*two, "all", weights=weights / weights.sum())
    assert shares["v_measure"] == pytest.approx(repeated["v_measure"])
    assert "whole-number" in shares.reasons["adjusted_mutual_info"]


def test_one_row_has_no_scores():
    assert all(map(math.isnan, pt.compare([0], [0], "all").values()))
