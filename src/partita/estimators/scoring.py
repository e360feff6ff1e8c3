"""Internal indices as scikit-learn scorers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRequest

from partita.api.score import score
from partita.blocks.kernel import Array
from partita.data.labels import NOISE
from partita.indices.registry import requested


@dataclass
class _Scorer:
    index: str
    sign: int
    options: dict[str, Any]
    weights_request: bool | str | None = None

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        while isinstance(estimator, Pipeline):
            X = estimator[:-1].transform(X) if len(estimator) > 1 else X
            estimator = estimator[-1]
        options = self.options
        # Not every estimator that takes distances has the tag.
        named = getattr(estimator, "metric", None) == "precomputed"
        if named or get_tags(estimator).input_tags.pairwise:
            X, options = np.asarray(X), options | {"metric": "precomputed"}
            if X.shape[0] != X.shape[1] or X.diagonal().any():
                return self._held_out(estimator, X, sample_weight)
        predicts = hasattr(estimator, "predict")
        labels = estimator.predict(X) if predicts else clone(estimator).fit_predict(X)
        scores = score(X, labels, self.index, weights=sample_weight, **options)
        return self.sign * scores[self.index]

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Says whether, or under what name, metadata routing is to pass the weights."""
        self.weights_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=f"make_scorer({self.index!r})")
        request.score.add_request(param="sample_weight", alias=self.weights_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn asks this of each scorer in a mapping."""
        return True

    def _held_out(self, estimator: Any, distances: Array, weights: Any) -> float:
        """The mean silhouette width of new rows, from their distances to the fitted ones."""
        if self.index != "silhouette":
            raise ValueError(
                f"{self.index} needs the distances among the scored rows, but a held-out fold of a "
                "precomputed matrix has only their distances to the fitted rows. Use 'silhouette'"
            )
        fitted = np.asarray(estimator.labels_)
        predicts = hasattr(estimator, "predict")
        labels = estimator.predict(distances) if predicts else fitted[distances.argmin(axis=1)]
        clusters, placed = np.setdiff1d(fitted, NOISE), labels != NOISE
        if len(clusters) < 2 or not placed.any():
            return np.nan
        members, own = fitted[:, None] == clusters, labels[placed, None] == clusters
        means = distances[placed] @ (members / members.sum(axis=0))
        a, b = means[own], np.where(own, np.inf, means).min(axis=1)
        widths = (b - a) / np.maximum(np.maximum(a, b), np.finfo(float).tiny)
        weights = None if weights is None else np.asarray(weights)[placed]
        return float(np.average(widths, weights=weights))


def make_scorer(index: str, **options: Any) -> _Scorer:
    """Make a scikit-learn `scoring` argument from an internal index.

    The scorer labels the rows by the estimator's `predict`, or else by fitting a copy to them, and
    judges them as the last step of a pipeline sees them.

    Parameters
    ----------
    index : str
        An internal index that has a better direction, such as "silhouette" or "davies_bouldin".
    **options
        Passed to `score`, such as `metric` or `noise`.

    Returns
    -------
    callable
        `scorer(estimator, X, y=None, sample_weight=None)`, which is negated where a lower index is
        better. Under metadata routing, `scorer.set_score_request(sample_weight=True)` asks for
        the weights.

    Notes
    -----
    For an estimator that takes precomputed distances, a held-out fold has only its distances to the
    fitted rows. "silhouette" then measures it against the fitted clusters; other indices refuse.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.model_selection import GridSearchCV
    >>> from partita import KMeans, make_scorer
    >>> X, _ = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> scoring = make_scorer("silhouette")
    >>> GridSearchCV(KMeans(), {"n_clusters": [2, 3, 4]}, scoring=scoring).fit(X).best_params_
    {'n_clusters': 3}
    """
    direction = requested(index, (), "internal")[index].direction
    if direction not in ("max", "min"):
        raise ValueError(f"{index} only describes a partition: no value of it is better")
    return _Scorer(index, 1 if direction == "max" else -1, options)
