"""Row weights."""

from typing import Any

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.positions import row_at


def as_weights(weights: Any, n: int) -> Array | None:
    """One finite, non-negative float64 per row, or None when rows are not weighted."""
    if weights is None:
        return None
    try:
        values = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"weights must be numbers: {error}") from None
    if values.shape != (n,):
        raise ValueError(f"weights has shape {values.shape}, but X has {n} rows: give one per row")
    valid = np.isfinite(values) & (values >= 0)
    if not valid.all():
        row = int(valid.argmin())
        found = f"{row_at(row)} has {values[row]}"
        raise ValueError(f"weights must be finite and not negative; {found}")
    return frozen(values)
