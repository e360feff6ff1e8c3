"""A `KMeans` that takes scikit-learn's arguments and has its attributes."""

import numbers
import warnings
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from partita.api.cluster import cluster
from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.blocks.runner import per_row, spans
from partita.data.arguments import one_of, whole_number
from partita.data.distinct import distinct_rows
from partita.data.rows import Rows, as_rows, dense
from partita.estimators.base import Clusterer, checked_weights, seed_from
from partita.models.centres import NearestCentre
from partita.summaries.moments import moments

_USUAL_PASSES = 300
# One search at normal effort does better than this many of scikit-learn's starts.
_STARTS_PER_SEARCH = 10
# Laying the centres out takes longer than placing a few hundred rows. The layout is kept apart from
# the estimator, which `predict` must not change, and whose pickle must suit other processors.
_PREPARED: WeakKeyDictionary["KMeans", NearestCentre] = WeakKeyDictionary()


class KMeans(Clusterer):
    """k-means by partita's search.

    `n_init="auto"` runs the normal search and `n_init=1` the quick one; each further ten starts
    add a search. With `init` as "random", a function or centres, those starts are refined instead.
    `tol` is met or bettered. `algorithm` and `copy_x` change no result, and X is never modified.
    """

    _takes_sparse = True
    _algorithms: ClassVar = ("lloyd", "elkan")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = _USUAL_PASSES,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        rows = as_rows(self._checked(X, reset=True, least_rows=1))
        weights = checked_weights(sample_weight, rows.n)
        self._check_arguments(rows.n)
        weighty = rows if weights is None or weights.all() else rows.take(np.flatnonzero(weights))
        k = distinct_rows(weighty, self.n_clusters)
        if k < self.n_clusters:
            message = f"Number of distinct clusters ({k}) found smaller than n_clusters"
            warnings.warn(f"{message} ({self.n_clusters}).", ConvergenceWarning, stacklevel=2)
        history: tuple[float, ...]
        if weighty.n == 1:
            centres, labels, history = dense(weighty.values), np.zeros(rows.n, np.int32), (0.0,)
        else:
            centres, labels, history = self._search(rows, k, weights)
        spare = np.repeat(centres[-1:], self.n_clusters - k, axis=0)
        self.cluster_centers_ = np.concatenate([centres, spare]).astype(rows.values.dtype)
        self.labels_, self.inertia_, self.n_iter_ = labels, history[-1], len(history)
        self.n_iter_ = min(self.n_iter_, self.max_iter)
        if self.verbose:
            print(
                *(f"Iteration {at}, inertia {value}." for at, value in enumerate(history)), sep="\n"
            )
        return self

    def predict(self, X: Any) -> Array:
        X, rule = self._new(X), self._rule()
        out = np.empty(X.shape[0], np.int32)
        return _filled(out, lambda rows: rule.assign(rows.values), X, rule.row_cost() / 16)

    def transform(self, X: Any) -> Array:
        """The distance from each row to each centre."""
        X, rule = self._new(X), self._rule()
        out = np.empty((X.shape[0], len(rule.centres)), X.dtype)
        cost = min(rule.row_cost() / 4, 4096)
        return _filled(out, lambda rows: rule.distances(rows.values), X, cost)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances to the nearest centres."""
        X, rule = self._new(X), self._rule()
        rows, weights = as_rows(X), checked_weights(sample_weight, X.shape[0])
        labels = per_row(rule.assign, [rows.values], rule.row_cost() / 16)
        summary = moments(rows.values, frozen(labels), len(rule.centres), weights)
        shifts = np.where(summary.sizes[:, None] > 0, summary.means - rule.centres, 0)
        return -float(summary.within_ss + summary.sizes @ (shifts**2).sum(axis=1))

    def _new(self, X: Any) -> Any:
        if not hasattr(self, "cluster_centers_"):
            check_is_fitted(self)
        return self._checked(X, reset=False)

    def _rule(self) -> NearestCentre:
        # From the attribute, which users edit to reorder or replace clusters.
        rule = _PREPARED.get(self)
        if rule is None or not np.array_equal(rule.centres, self.cluster_centers_):
            centres = frozen(np.array(self.cluster_centers_, np.float64))
            rule = _PREPARED[self] = NearestCentre(centres)
        return rule

    def _check_arguments(self, n: int) -> None:
        if n < whole_number("n_clusters", self.n_clusters, 1):
            raise ValueError(f"n_samples={n} should be >= n_clusters={self.n_clusters}.")
        whole_number("max_iter", self.max_iter, 1)
        one_of("algorithm", self.algorithm, self._algorithms)
        if self.n_init != "auto":
            whole_number("n_init", self.n_init, 1)
        if isinstance(self.init, str):
            one_of("init", self.init, ("k-means++", "random"))
        if not isinstance(self.tol, numbers.Real) or self.tol < 0:
            raise ValueError(f"tol must be a number that is not negative, not {self.tol!r}")

    def _search(
        self, rows: Rows, k: int, weights: Array | None
    ) -> tuple[Array, Array, tuple[float, ...]]:
        passes = None if self.max_iter == _USUAL_PASSES else self.max_iter
        results = (
            cluster(rows, k, "j_w", weights=weights, max_passes=passes, **start)
            for start in self._starts(rows, k, weights)
        )
        best = min(results, key=lambda result: result.value)
        centres, labels = best.centres, best.labels
        if not isinstance(self.init, str) and best.search_order is not None:
            # Cluster j is the one that started from centre j.
            order = best.search_order
            centres, labels = centres[order.argsort()], order.astype(np.int32)[labels]
        return centres, labels, (*best.history[:-1], best.value)

    def _starts(self, rows: Rows, k: int, weights: Array | None) -> Iterator[dict[str, Any]]:
        init, count = self.init, _STARTS_PER_SEARCH if self.n_init == "auto" else int(self.n_init)
        if isinstance(init, str) and (init == "k-means++" or k < self.n_clusters):
            seed, effort = seed_from(self.random_state), "quick" if count == 1 else "normal"
            for search in range(-(-count // _STARTS_PER_SEARCH)):
                yield {"seed": seed + search, "effort": effort}
            return
        rng = check_random_state(self.random_state)
        for _ in range(count if isinstance(init, str) or callable(init) else 1):
            if isinstance(init, str):
                chances = None if weights is None else weights / weights.sum()
                centres = rows.values[rng.choice(rows.n, k, replace=False, p=chances)]
            else:
                centres = (
                    init(rows.values, self.n_clusters, random_state=rng) if callable(init) else init
                )
            if np.shape(centres) != (self.n_clusters, rows.d):
                raise ValueError(
                    f"init has shape {np.shape(centres)}, but must have one row for each of the "
                    f"{self.n_clusters} clusters and {rows.d} columns"
                )
            yield {"init": as_rows(centres, name="init").values[:k]}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _filled(out: Array, task: Callable[[Rows], Array], X: Any, row_cost: float) -> Array:
    """Each block of X is converted and checked just before the task reads it, from the cache."""
    blocks = spans(len(out), row_cost)
    try:
        run(lambda span: np.copyto(out[span], task(as_rows(X[span]))), blocks)
    except ValueError:
        as_rows(X)  # Names the bad cell by its place in all of X.
        raise
    return out
