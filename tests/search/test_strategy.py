from typing import NamedTuple

import numpy as np
import pytest

from partita.data.rows import as_rows
from partita.search.problem import Problem
from partita.search.sampling import sample_of, thinned
from partita.search.strategy import Plan, explore


class Guess(NamedTuple):
    errors: np.ndarray

    @property
    def cost(self):
        return self.errors.sum()


class Independent:
    """Eight clusters, each with an error of its own, which a relocation draws again."""

    def start(self, rng):
        return Guess(rng.random(8))

    def relocate(self, optimum, count, rng):
        moved = np.isin(np.arange(8), rng.permutation(8)[:count])
        return Guess(np.where(moved, rng.random(8), optimum.errors))

    def separations(self, first, second):
        return 1 - np.eye(8)

    def combine(self, first, kept, second, taken):
        errors = np.full(8, np.nan)
        errors[kept], errors[taken] = first.errors[kept], second.errors[taken]
        return Guess(errors)


def test_walks_and_recombination_each_beat_restarts():
    def best(plan):
        return np.mean([explore(Independent(), plan, seed)[0].cost for seed in range(5)])

    restarts = best(Plan(starts=200))
    assert best(Plan(patience=200, relocations=200, batch=4)) < restarts / 2
    assert best(Plan(starts=20, population=20, generations=9)) < restarts * 0.7


def test_the_population_is_sorted_and_does_not_depend_on_threads():
    plan = Plan(6, 4, 3, 5, 20)
    costs = [optimum.cost for optimum in explore(Independent(), plan, 1)]
    assert costs == sorted(set(costs))
    assert costs == [o.cost for o in explore(Independent(), plan._replace(threaded=False), 1)]


@pytest.mark.parametrize("weighted", [False, True])
def test_samples_estimate_sums_and_keep_far_rows(weighted):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(100_000, 2)) + 3, rng.lognormal(size=100_000) ** weighted
    X[500:510] += 1e4
    large = sample_of(Problem(as_rows(X), 3, "j_w", weights if weighted else None), 20_000)
    assert 10_000 < len(large.values) < 21_000
    for sample in (large, thinned(large, 5000, 0)):
        assert (sample.values[:, 0] > 1e3).sum() == 10
        assert sample.counts.sum() == pytest.approx(len(X), rel=0.1)
        assert sample.weights @ sample.values == pytest.approx(weights @ X, rel=0.05)


@pytest.mark.parametrize(("quorum", "best"), [(2, 1), (3, 0), (0, 0)])
def test_a_quorum_of_fresh_walks_ends_the_search(quorum, best):
    costs = iter([1, 2, 1, 3])

    class Scripted(Independent):
        def start(self, rng):
            return Guess(np.array([next(costs)]))

        def combine(self, *_):
            return Guess(np.zeros(1))

    assert explore(Scripted(), Plan(4, 2, 1, threaded=False, quorum=quorum), 0)[0].cost == best


def test_known_optima_join_the_population():
    known = [Guess(np.full(8, 9.0)), Guess(np.zeros(8))]
    found = explore(Independent(), Plan(starts=1, population=3), 0, known)
    assert [found[0].cost, len(found), found[2].cost] == [0, 3, 72]
