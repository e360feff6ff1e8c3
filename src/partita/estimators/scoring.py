"""Internal indices as scikit-learn scorers."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from partita.api.score import score
from partita.indices.registry import requested


@dataclass(frozen=True)
class _Scorer:
    index: str
    sign: int
    options: dict[str, Any]

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        while isinstance(estimator, Pipeline):
            X = estimator[:-1].transform(X) if len(estimator) > 1 else X
            estimator = estimator[-1]
        predicts = hasattr(estimator, "predict")
        labels = estimator.predict(X) if predicts else clone(estimator).fit_predict(X)
        scores = score(X, labels, self.index, weights=sample_weight, **self.options)
        return self.sign * scores[self.index]


def make_scorer(index: str, **options: Any) -> _Scorer:
    """A `scoring` argument from any internal index, negated if lower is better.

    It judges the rows as the last step of a pipeline sees them. `options` go to `score`.
    """
    direction = requested(index, (), "internal")[index].direction
    if direction not in ("max", "min"):
        raise ValueError(f"{index} only describes a partition: no value of it is better")
    return _Scorer(index, 1 if direction == "max" else -1, options)
