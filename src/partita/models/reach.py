"""How far a cluster's own rows reach from it."""

import numpy as np

from partita.blocks.kernel import Array

_FENCE_SPREADS = 3.0
_LEAST_ROWS = 20


def fences(distances: Array, labels: Array, k: int) -> Array:
    """Tukey's far fence on each cluster's distances. Small clusters borrow the fence of all."""
    if not (labels >= 0).any():
        return np.zeros(k)
    pooled = _fence(distances[labels >= 0])
    owns = (distances[labels == cluster] for cluster in range(k))
    return np.array(
        [_fence(own) if len(own) >= _LEAST_ROWS else own.max(initial=pooled) for own in owns]
    )


def _fence(distances: Array) -> float:
    low, high, top = np.quantile(distances, [0.25, 0.75, 0.9])
    # Repeated rows can put both quartiles on one value.
    return float(max(high + _FENCE_SPREADS * (high - low), 1.25 * top))
