"""Which columns are worth clustering. Neither their order nor that of the rows matters."""

import math

import numpy as np
from scipy.special import chdtrc

from partita.blocks.kernel import Array
from partita.summaries.span import REDUNDANT

_HEAVILY_TIED = 0.25
# The chance that some idle column of a table is taken for a telling one.
_FALSE_ALARMS = 0.01
_MOST_CROSSED, _ROWS_PER_CELL, _MOST_BINS = 64, 12, 8
# Between the roots of a histogram's counts, whose standard error is one half.
_VALLEY = 2.6


def standardised(cells: Array) -> Array:
    """For columns that vary. Dividing by the range first keeps the squares in range."""
    scaled = (cells - cells[0]) / np.ptp(cells, axis=0)
    scaled -= scaled.mean(axis=0)
    return scaled / scaled.std(axis=0)


def useful_columns(rows: Array) -> Array:
    """Those that vary, less any copy or total, which would flatten every cluster."""
    useful = np.flatnonzero((rows != rows[0]).any(axis=0))
    if not 1 < len(useful) <= min(_MOST_CROSSED, len(rows) // 2):
        return useful
    scores = standardised(rows[:, useful])
    correlations, skews = scores.T @ scores / len(rows), (scores * scores * scores).mean(axis=0)
    kept = np.arange(len(useful))
    while True:
        variances, axes = np.linalg.eigh(correlations[np.ix_(kept, kept)])
        if variances[0] > REDUNDANT:
            return useful[kept]
        # A total has the largest coefficient in the relation to its parts.
        parts = (axes[:, variances <= REDUNDANT] ** 2).sum(axis=1)
        kept = np.delete(kept, np.lexsort((skews[kept].round(6), parts.round(6)))[-1])


def continuous_columns(ordered: Array) -> Array:
    """Which of these sorted columns have no value that many rows share."""
    run = max(int(_HEAVILY_TIED * len(ordered)), 2)
    return ~(ordered[run:] == ordered[:-run]).any(axis=0)


def telling_columns(cells: Array) -> Array:
    """Which go with another column or have several peaks. All, unless the rest is plain noise.

    A column of noise would blur every neighbourhood, and many would drown the principal axes.
    """
    n, d = cells.shape
    scores = standardised(cells)
    correlations = scores.T @ scores / n
    chances = chdtrc(1, n * np.abs(correlations - np.eye(d)).max(axis=0) ** 2)
    if d <= _MOST_CROSSED:
        chances = np.minimum(chances, _chances_if_independent(cells))
    telling = chances < _FALSE_ALARMS / d / max(1, d / 10)
    ordered = np.sort(cells[:, ~telling], axis=0)
    peaked = np.array([_deepest_valley(column) > _VALLEY for column in ordered.T], bool)
    telling[~telling] = peaked & continuous_columns(ordered)
    idle = correlations[np.ix_(~telling, ~telling)]
    edge = 1.2 * (1 + math.sqrt(len(idle) / n)) ** 2
    return telling | (not telling.any() or np.linalg.eigvalsh(idle).max(initial=0) > edge)


def _chances_if_independent(cells: Array) -> Array:
    """Each column's least p-value, by chi-square tests of its quantiles against another's."""
    n, d = cells.shape
    bins = int(np.clip(math.sqrt(n / _ROWS_PER_CELL), 2, _MOST_BINS))
    edges = np.sort(cells, axis=0)[np.arange(1, bins) * n // bins]
    places = sum(cells >= edge for edge in edges) + bins * np.arange(d)
    marks = np.zeros((n, d * bins), np.float32)
    marks[np.arange(n)[:, None], places] = 1
    counts = marks.T @ marks
    expected = np.outer(counts.diagonal(), counts.diagonal()) / n
    squares = (
        ((counts - expected) ** 2 / (expected + 0.5)).reshape(d, bins, d, bins).sum(axis=(1, 3))
    )
    free = np.maximum((counts.diagonal().reshape(d, bins) > 0).sum(axis=1) - 1, 1)
    return (chdtrc(np.outer(free, free), squares) + np.eye(d)).min(axis=0)


def _deepest_valley(ordered: Array) -> float:
    """How far a bin lies below the highest on both sides, at several widths of bin."""
    cut = len(ordered) // 100
    counts = np.diff(np.searchsorted(ordered, np.linspace(ordered[cut], ordered[-1 - cut], 49)))
    depths = []
    for width in (1, 2, 4, 8):
        roots = np.sqrt(counts.reshape(-1, width).sum(axis=1) + 0.375)
        rims = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
        depths.append((rims - roots).max())
    return float(max(depths))
