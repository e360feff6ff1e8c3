"""`score`: judges any labels, from any clusterer, on X as given."""

from collections.abc import Iterable
from typing import Any

from partita.blocks.blas import single_threaded_blas
from partita.data.arguments import one_of
from partita.data.labels import as_labels
from partita.data.rows import as_rows
from partita.data.weights import as_weights
from partita.indices.evaluate import evaluate
from partita.indices.registry import requested
from partita.indices.scores import Scores
from partita.summaries.noise import NOISE_RULES, settle_noise
from partita.summaries.partition import Partition


def score(
    X: Any,
    labels: Any,
    indices: str | Iterable[str] | None = None,
    *,
    metric: str = "euclidean",
    weights: Any = None,
    noise: str = "drop",
) -> Scores:
    """Internal indices of one partition."""
    chosen = requested(indices, ("calinski_harabasz", "j_w"), "internal")
    one_of("metric", metric, ["euclidean"])
    rows = as_rows(X)
    weights = as_weights(weights, rows.n)
    kept = settle_noise(as_labels(labels, rows.n), weights, one_of("noise", noise, NOISE_RULES))
    with single_threaded_blas():
        return evaluate(Partition(rows, kept.codes, kept.k, weights, kept.coverage), chosen)
