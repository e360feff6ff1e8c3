"""What the clusterers share: scikit-learn's protocol around `cluster`."""

import numbers
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from partita.api.cluster import cluster
from partita.api.clustering import Clustering
from partita.blocks.kernel import Array
from partita.data.frames import named_series, plain_names, plain_values
from partita.data.rows import is_frame, refuse_dask
from partita.data.weights import as_weights
from partita.measures.metric import Metric
from partita.measures.registry import metric_class

FLOATS = (np.float64, np.float32)


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def plain_rows(estimator: Any, X: Any, reset: bool, least_rows: int = 2) -> Array | None:
    """`validate_data` for the usual tables of numbers, at a fraction of its cost. Others get None.

    Whether the cells are finite is left to the caller.
    """
    refuse_dask(X)
    if type(X) is np.ndarray:
        values, names = X if X.ndim == 2 and X.dtype in FLOATS else None, []
    else:
        values = plain_values(X, "c" if reset else "fortran")
        names = plain_names(X) or []
    if values is None or not values.size or (reset and len(values) < least_rows):
        return None
    known = list(getattr(estimator, "feature_names_in_", ()))
    if reset or names != known or values.shape[1] != getattr(estimator, "n_features_in_", 0):
        # Any y will do: scikit-learn only asks whether there is one.
        validate_data(estimator, X, (), reset=reset, skip_check_array=True)
    return values


def checked_weights(sample_weight: Any, n: int) -> Array | None:
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n, sample_weight)
    weights = as_weights(sample_weight, n)
    if weights is not None and not weights.any():
        raise ValueError("sample_weight is zero for every row")
    return weights


def _has_words(X: Any) -> bool:
    return is_frame(X) and not all(cells.dtype.is_numeric() for cells in named_series(X).values())


class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """After `fit`: `labels_`, `cluster_centers_`, `value_`, `n_iter_`, and `result_` in full."""

    _takes_sparse = _takes_words = False
    random_state: Any

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows, or their distances under the metric "precomputed". Planes, spheres and the
            scatter criteria take no sparse matrix.
        y : None
            Ignored. It is there for pipelines.
        sample_weight : array of shape (n_samples,), optional
            A row of weight 2 counts as two equal rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        X = self._checked(X, reset=True)
        result = self._cluster(X, checked_weights(sample_weight, X.shape[0]))
        # A pickled estimator should not carry the data along.
        self.result_ = result.without_rows()
        self.labels_ = result.labels
        self.cluster_centers_ = result.centres
        self.value_ = result.value
        self.n_iter_ = max(len(result.history), 1)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Cluster the rows of X, and give their labels.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The same as `labels_`.
        """
        return self.fit(X, y, sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Cluster the rows of X, and give their distances to the clusters.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The same as `transform(X)`.
        """
        return self.fit(X, y, sample_weight).transform(X)

    def predict(self, X: Any) -> Array:
        """Assign rows to the clusters.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that were fitted. Under "precomputed", each holds its distances
            to the fitted rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each row's cluster, or -1 for an outlier or a row with no values.
        """
        check_is_fitted(self)
        return self.result_.predict(self._checked(X, reset=False))

    def transform(self, X: Any) -> Array:
        """Give the distance from each row to each cluster.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The distances, on the model's own scale: Mahalanobis distances for a mixture, say.
        """
        check_is_fitted(self)
        return self.result_.distances(self._checked(X, reset=False))

    def _cluster(self, X: Any, weights: Array | None) -> Clustering:
        arguments = self.get_params(deep=False)
        arguments |= arguments.pop("metric_params", None) or {}
        k, seed = arguments.pop("n_clusters"), seed_from(arguments.pop("random_state"))
        if hasattr(self, "_criterion"):
            arguments["criterion"] = self._criterion
        return cluster(X, k, weights=weights, seed=seed, **arguments)

    def _checked(self, X: Any, reset: bool, least_rows: int = 2) -> Any:
        mixed = self._metric.takes_mixed and is_frame(X)
        if not mixed and (values := plain_rows(self, X, reset, least_rows)) is not None:
            return values
        if mixed or (self._takes_words and _has_words(X)):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr" if self._takes_sparse else False,
            dtype=FLOATS,
            ensure_all_finite=False,  # `as_rows` checks that, and names the cell.
            ensure_min_samples=least_rows if reset else 1,
        )

    @property
    def _metric(self) -> type[Metric]:
        return metric_class(getattr(self, "metric", "euclidean"))

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        with suppress(ValueError, TypeError):  # It is for `fit` to refuse an unknown metric.
            tags.input_tags.pairwise = self._metric.is_matrix
            places = getattr(self, "missing", None) == "place"
            tags.input_tags.allow_nan = places or self._metric.takes_mixed
        return tags
