"""Selects or extracts the features that best separate given classes."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from partita.api.features import select_features
from partita.api.scatter import scatter
from partita.blocks.kernel import Array
from partita.blocks.runner import spans, write_in_strips
from partita.data.arguments import whole_number
from partita.data.labels import as_labels
from partita.data.rows import as_rows
from partita.estimators.base import FLOATS, checked_weights, plain_rows


class _Supervised(BaseEstimator):
    def _checked(self, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array, Array | None]:
        values = plain_rows(self, X, reset=True)
        if values is not None and getattr(y, "shape", None) == (len(values),):
            X = values
        else:
            X, y = validate_data(self, X, y, dtype=FLOATS, ensure_min_samples=2)
        # To scikit-learn -1 is a class like any other.
        classes = as_labels(y, noise=False, name="y")
        weights = checked_weights(sample_weight, len(X))
        if np.count_nonzero(np.bincount(classes.codes, weights)) < 2:
            raise ValueError("y has only one class, so there is nothing to separate")
        self.classes_ = np.array(classes.names)
        return X, classes.codes, weights

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class ScatterSelector(SelectorMixin, _Supervised):
    """Keep the columns that together best separate given classes.

    The search is floating forward selection, and then branch and bound where that is cheap.

    Parameters
    ----------
    n_features_to_select : int or None, default=None
        How many columns to keep. None keeps half.
    criterion : {"j1", "j2", "j3", "j4", "j5", "j6"}, default="j1"
        The scatter criterion that judges a set of columns.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        Whether each column is kept.
    value_ : float
        The criterion in those columns.
    classes_ : ndarray of shape (n_classes,)
        The classes in y.
    result_ : object
        What `partita.select_features` returned.

    References
    ----------
    Pudil, Novovičová and Kittler (1994), "Floating search methods in feature selection", Pattern
    Recognition Letters 15 (11), 1119-1125.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from partita import ScatterSelector
    >>> X, y = load_iris(return_X_y=True)
    >>> ScatterSelector(1).fit(X, y).support_.tolist()
    [False, False, True, False]
    """

    def __init__(self, n_features_to_select: int | None = None, *, criterion: str = "j1") -> None:
        self.n_features_to_select = n_features_to_select
        self.criterion = criterion

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The rows.
        y : array of shape (n_samples,)
            Their classes, of which there must be two or more. -1 is a class like any other.
        sample_weight : array of shape (n_samples,), optional
            A row of weight 2 counts as two equal rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        X, codes, weights = self._checked(X, y, sample_weight)
        wanted = self.n_features_to_select
        count = max(X.shape[1] // 2, 1) if wanted is None else wanted
        self.result_ = select_features(X, codes, count, self.criterion, weights=weights)
        self.support_ = np.isin(np.arange(X.shape[1]), self.result_.positions)
        self.value_ = self.result_.value
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_


class ScatterProjection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Supervised):
    """Project rows on the axes that best separate given classes, as in discriminant analysis.

    The axes are the leading eigenvectors of W⁻¹B, for the scatter within and between classes.

    Parameters
    ----------
    n_components : int or None, default=None
        How many axes. None takes all: at most one fewer than there are classes.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The axes.
    eigenvalues_ : ndarray of shape (n_components,)
        The scatter between classes over that within them, along each axis.
    mean_ : ndarray of shape (n_features,)
        The point that is projected to the origin.
    classes_ : ndarray of shape (n_classes,)
        The classes in y.

    References
    ----------
    Fisher (1936), "The use of multiple measurements in taxonomic problems", Annals of Eugenics 7,
    179-188.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from partita import ScatterProjection
    >>> X, y = load_iris(return_X_y=True)
    >>> ScatterProjection().fit(X, y).eigenvalues_.round(2).tolist()
    [32.19, 0.29]
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the axes.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The rows.
        y : array of shape (n_samples,)
            Their classes, of which there must be two or more. -1 is a class like any other.
        sample_weight : array of shape (n_samples,), optional
            A row of weight 2 counts as two equal rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        X, codes, weights = self._checked(X, y, sample_weight)
        matrices = scatter(X, codes, weights=weights)
        most = min(len(self.classes_) - 1, len(matrices.eigenvalues))
        count = most if self.n_components is None else self.n_components
        if whole_number("n_components", count, 1) > most:
            raise ValueError(
                f"n_components={count}, but these classes differ along only {most} axes"
            )
        self.mean_ = matrices.mean
        self.components_ = matrices.axes[:, :count].T.copy()
        self.eigenvalues_ = matrices.eigenvalues[:count]
        return self

    def transform(self, X: Any) -> Array:
        """Project rows on the axes.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Rows with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Each row's place along the axes.
        """
        check_is_fitted(self)
        if (values := plain_rows(self, X, reset=False)) is None:
            values = validate_data(self, X, dtype=FLOATS, reset=False)
        projected = np.empty((len(values), len(self.components_)))

        def project(span: slice) -> None:
            with np.errstate(invalid="ignore"):
                block = np.matmul(values[span] - self.mean_, self.components_.T, projected[span])
            if not np.isfinite(block[:, 0]).all():
                as_rows(values)  # Names the bad cell.

        write_in_strips(project, spans(len(values), 16 * values.shape[1]), projected)
        return projected

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)
