"""A `KMeans` that takes scikit-learn's arguments and has its attributes."""

import numbers
import warnings
from collections.abc import Callable
from functools import reduce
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
from partita.data.rows import Rows, as_rows, dense, is_sparse
from partita.estimators.base import Clusterer, checked_weights, seed_from
from partita.measures.geometric import Euclidean
from partita.measures.grids import grid_of_rows
from partita.models.centres import NearestCentre
from partita.search.kmeans.lloyd import Fit, inertia, lloyd
from partita.summaries.moments import moments

_USUAL_PASSES, _LONG_ROW = 300, 32
# One search at normal effort does better than this many of scikit-learn's starts.
_STARTS_PER_SEARCH = 10
# Laying the centres out takes longer than placing a few hundred rows. The layout is kept apart from
# the estimator, which `predict` must not change, and whose pickle must suit other processors.
_PREPARED: WeakKeyDictionary["KMeans", NearestCentre] = WeakKeyDictionary()


class KMeans(Clusterer):
    """k-means, with the arguments and attributes of `sklearn.cluster.KMeans`.

    By default it runs partita's search, which finds lower optima than restarts do. From any other
    `init` it takes Lloyd's steps, as scikit-learn does.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features) or callable
        "k-means++", the default, runs the search. The others give the centres from which Lloyd's
        algorithm starts: random rows, these, or `init(X, n_clusters, random_state=...)`.
    n_init : "auto" or int, default="auto"
        For the search, 1 is quick effort, "auto" and 2 to 10 are normal effort, and each further
        ten add a search. For Lloyd's algorithm it is the number of starts: "auto" is ten, and
        given centres are tried once.
    max_iter : int, default=300
        The most Lloyd steps in a start or, if it is not 300, the most passes in a descent.
    tol : float, default=1e-4
        Lloyd's algorithm stops once the centres' squared shifts sum to at most this times the
        columns' mean variance. The search does not use it.
    verbose : int, default=0
        If it is not 0, the inertia of each step is printed.
    random_state : int, RandomState or None, default=None
        An int fixes the result, on any number of threads.
    copy_x : bool, default=True
        Has no effect: X is never modified.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both give the same result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres, in the precision of X. `predict` follows any edit to them.
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    inertia_ : float
        The weighted sum of squared distances from rows to their centres.
    n_iter_ : int
        The Lloyd steps, or the passes, of the best start.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a frame.

    References
    ----------
    Gribel and Vidal (2019), "HG-means: A scalable hybrid genetic algorithm for minimum
    sum-of-squares clustering", Pattern Recognition.

    Examples
    --------
    >>> from partita import KMeans
    >>> model = KMeans(2, random_state=0).fit([[0], [1], [2], [10], [12]])
    >>> model.labels_.tolist(), model.inertia_
    ([0, 0, 0, 1, 1], 4.0)
    >>> model.predict([[9]]).tolist()
    [1]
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
        """Cluster the rows of X.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored. It is there for pipelines.
        sample_weight : array of shape (n_samples,), optional
            A row of weight 2 counts as two equal rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows = as_rows(self._checked(X, reset=True, least_rows=1))
        weights = checked_weights(sample_weight, rows.n)
        self._check_arguments(rows.n)
        weighty = rows if weights is None or weights.all() else rows.take(np.flatnonzero(weights))
        k = distinct_rows(weighty, self.n_clusters)
        if k < self.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({k}) found smaller than n_clusters "
                f"({self.n_clusters}), because X has no more distinct rows.",
                ConvergenceWarning,
                stacklevel=2,
            )
        if not isinstance(self.init, str) or (self.init == "random" and k == self.n_clusters):
            best = self._by_lloyd(rows, weights)
        elif weighty.n == 1:
            best = Fit(dense(weighty.values), np.zeros(rows.n, np.int32), 0.0, 1)
        else:
            best = self._by_search(rows, k, weights)
        spare = np.repeat(best.centres[-1:], self.n_clusters - len(best.centres), axis=0)
        self.cluster_centers_ = np.concatenate([best.centres, spare]).astype(rows.values.dtype)
        self.labels_, self.inertia_, self.n_iter_ = best.labels, best.inertia, best.steps
        return self

    def predict(self, X: Any) -> Array:
        """Assign rows to the clusters.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_samples,)
            The number of each row's nearest centre.
        """
        X, rule = self._new(X), self._rule()
        out = np.empty(X.shape[0], np.int32)
        return _filled(out, lambda rows: rule.assign(rows.values), X, _placing_cost(rule))

    def transform(self, X: Any) -> Array:
        """Give the distance from each row to each centre.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Euclidean distances, in the precision of X.
        """
        X, rule = self._new(X), self._rule()
        if isinstance(X, np.ndarray) and X.dtype == np.float32 and X.shape[1] >= _LONG_ROW:
            # A bad cell shows in its row's distances, which saves a pass.
            rows, centres = as_rows(X, check=False), rule.centres.astype(np.float32)
            out = grid_of_rows(Euclidean(), rows.values, centres, np.float32).matrix()
            if not np.isfinite(out[:, 0]).all():
                rows.require_finite()
            return out
        out = np.empty((X.shape[0], len(rule.centres)), X.dtype)
        cost = min(rule.row_cost() / 4, 4096)
        return _filled(out, lambda rows: rule.distances(rows.values), X, cost)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Say how well the centres fit these rows. Higher is better.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that were fitted.
        y : None
            Ignored. It is there for pipelines.
        sample_weight : array of shape (n_samples,), optional
            A row of weight 2 counts as two equal rows.

        Returns
        -------
        float
            Minus the weighted sum of squared distances to the nearest centres.
        """
        X, rule = self._new(X), self._rule()
        weights, cost = checked_weights(sample_weight, X.shape[0]), _placing_cost(rule)

        def measure(span: slice) -> float:
            values = as_rows(X[span], check=False).values
            labels = per_row(rule.assign, [values], cost)
            with np.errstate(invalid="ignore", over="ignore"):
                own = None if weights is None else weights[span]
                return inertia(values, own, labels, rule.centres)

        # Sparse rows are summed up in tables as large as the centres, so they go in one piece.
        total = sum(run(measure, [slice(None)] if is_sparse(X) else spans(X.shape[0], cost)))
        if weights is not None or not np.isfinite(total):
            as_rows(X)  # Otherwise a bad cell would have shown in the total.
        return -total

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

    def _by_search(self, rows: Rows, k: int, weights: Array | None) -> Fit:
        passes = None if self.max_iter == _USUAL_PASSES else self.max_iter
        effort, first = "quick" if self._starts == 1 else "normal", seed_from(self.random_state)
        results = (
            cluster(
                rows, k, "j_w", weights=weights, effort=effort, seed=first + turn, max_passes=passes
            )
            for turn in range(-(-self._starts // _STARTS_PER_SEARCH))
        )
        best = min(results, key=lambda result: result.value)
        for step, value in enumerate(best.history if self.verbose else ()):
            print(f"Iteration {step}, inertia {value}.")
        return Fit(best.centres, best.labels, best.value, min(len(best.history), self.max_iter))

    def _by_lloyd(self, rows: Rows, weights: Array | None) -> Fit:
        starts, rng = self._starts, check_random_state(self.random_state)
        if not (isinstance(self.init, str) or callable(self.init)):
            if self.n_init not in ("auto", 1):
                warnings.warn(
                    "Explicit initial center position passed: performing only one init, "
                    f"not n_init={self.n_init}.",
                    RuntimeWarning,
                    stacklevel=3,
                )
            starts = 1
        variance = moments(rows.values, frozen(np.zeros(rows.n, np.int32)), 1).within_ss / rows.n
        limits = self.max_iter, self.tol * variance / rows.d, print if self.verbose else None
        fits = (
            lloyd(rows.values, weights, self._first_centres(rows, weights, rng), *limits)
            for _ in range(starts)
        )
        # Starts that reach one optimum differ only by rounding, and the first of them is kept.
        return reduce(lambda a, b: b if b.inertia < a.inertia * (1 - 1e-12) else a, fits)

    def _first_centres(self, rows: Rows, weights: Array | None, rng: Any) -> Array:
        centres, k = self.init, self.n_clusters
        if isinstance(centres, str):
            chances = np.ones(rows.n) if weights is None else weights
            centres = rows.values[rng.choice(rows.n, k, replace=False, p=chances / chances.sum())]
        elif callable(centres):
            centres = centres(rows.values, k, random_state=rng)
        if np.shape(centres) != (k, rows.d):
            raise ValueError(
                f"init has shape {np.shape(centres)}, but must have one row for each of the "
                f"{k} clusters and {rows.d} columns"
            )
        return np.array(dense(as_rows(centres, name="init").values), np.float64)

    @property
    def _starts(self) -> int:
        return _STARTS_PER_SEARCH if self.n_init == "auto" else int(self.n_init)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _placing_cost(rule: NearestCentre) -> float:
    """A row's cost. With few centres, that of reading it."""
    return max(rule.row_cost() / 48, 2.5 * min(rule.centres.shape[1], 1024))


def _filled(out: Array, task: Callable[[Rows], Array], X: Any, row_cost: float) -> Array:
    """Each block of X is converted and checked just before the task reads it, from the cache."""
    blocks = spans(len(out), row_cost)
    try:
        run(lambda span: np.copyto(out[span], task(as_rows(X[span]))), blocks)
    except ValueError:
        as_rows(X)  # Names the bad cell by its place in all of X.
        raise
    return out
