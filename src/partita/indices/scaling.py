"""Indices of rows whose squares, or the squares of those, would overflow or vanish.

Every index is a power of the rows' scale times a constant, or linear in its logarithm. So its
values at two safe scales give that at the true one.
"""

import math

import numpy as np

from partita.blocks.kernel import Array
from partita.data.magnitude import exponents_for
from partita.indices.scores import Scores
from partita.summaries.partition import Partition

_SAFE = 2.0**-200, 2.0**200


def safe_exponent(partition: Partition) -> Array | None:
    """The power of two that the rows need, if any."""
    space = partition.space
    return (
        None
        if space.metric.takes_categories
        else exponents_for(space.rows, partition.glimpse(), _SAFE)
    )


def at_true_scale(near: Scores, doubled: Scores, exponent: Array) -> Scores:
    """From the scores of the rows times 2**exponent, and of twice those rows."""
    values = {name: _carried(near[name], doubled[name], -int(exponent[0])) for name in near}
    return Scores(values, near.reasons, near.coverage, near.intervals)


def _carried(value: float, doubled: float, doublings: int) -> float:
    if not math.isfinite(value) or math.isclose(value, doubled, rel_tol=1e-9):
        return value
    power = math.log2(doubled / value) if value and doubled / value > 0 else 0.5
    if not math.isclose(power, round(power), abs_tol=1e-9):
        return value + (doubled - value) * doublings
    with np.errstate(over="ignore"):
        return float(np.ldexp(value, round(power) * doublings))
