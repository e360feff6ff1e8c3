"""Whether the columns are coordinates of one space, or measurements with units of their own."""

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, Rows, dense, is_sparse
from partita.models.parts import Step
from partita.search.problem import Problem
from partita.selection.auto import only_directions
from partita.selection.auto.columns import continuous_columns, standardised
from partita.selection.units import standardiser

_LEAST_COLUMNS, _LEAST_LEARNT_COLUMNS, _LEAST_ROWS = 16, 96, 30
_GLANCE_ROWS, _GLANCE_COLUMNS = 1000, 384
# Codes and answers on a scale have fewer, and one-hot rows have equal lengths too.
_MANY_VALUES = 30
# The spread of the squared lengths, over what independent columns would give.
_EQUAL = 0.15
_FALLING, _UNCORRELATED, _CENTRED = -0.97, 1.5, 0.25
_LEAST_FACTORS, _MOST_LEADING_SHARE, _BELL, _MOST_COLUMNS = 12, 0.2, (2.3, 4.5), 0.9


def steps_to_directions(problem: Problem) -> tuple[Step, ...] | None:
    """What to do to the rows before only their directions count. None for an ordinary table."""
    rows = problem.rows
    if only_directions(rows, problem.metric):
        return ()
    if rows.d < _LEAST_COLUMNS or rows.n < _LEAST_ROWS or problem.mixed:
        return None
    cells = _glance(rows)
    if np.isnan(cells).any():
        return None
    if _have_equal_lengths(cells) or _are_principal_scores(cells):
        return ()
    if rows.d >= _LEAST_LEARNT_COLUMNS and _are_learnt(cells[:, :_GLANCE_COLUMNS]):
        step = standardiser(rows, problem.weights, problem.metric_class)
        return (step,) if step else ()
    return None


def has_many_values(cells: Matrix) -> bool:
    return not is_sparse(cells) and len(np.unique(cells[:: 1 + len(cells) // 64])) > _MANY_VALUES


def _glance(rows: Rows) -> Array:
    cells = np.asarray(dense(rows.sample(_GLANCE_ROWS).values), np.float64)
    return cells / (np.abs(cells).max() or 1)


def _have_equal_lengths(cells: Array) -> bool:
    """An empty document, as a row of zeros, does not count."""
    squares = cells[cells.any(axis=1)] ** 2
    if 2 * len(squares) < len(cells):
        return False
    lengths = squares.sum(axis=1)
    by_chance = min(np.sqrt(squares.var(axis=0).sum()), 0.1 * lengths.mean())
    return bool(lengths.std() < _EQUAL * by_chance) and has_many_values(cells)


def _are_principal_scores(cells: Array) -> bool:
    """Centred, uncorrelated and of falling spread. Standardising would blow up their noise."""
    (n, d), spreads = cells.shape, cells.std(axis=0)
    if not (np.abs(cells.mean(axis=0)) < _CENTRED * spreads).all():
        return False
    if np.corrcoef(spreads.argsort().argsort(), np.arange(d))[0, 1] > _FALLING:
        return False
    correlations = np.corrcoef(cells[:, :_GLANCE_COLUMNS].T)
    # A sample's columns go together a little by chance, and those of all the rows not at all.
    allowed = _UNCORRELATED if n == _GLANCE_ROWS else 0.5
    return bool(n * np.mean(np.triu(correlations, 1) ** 2) * 2 < allowed)


def _are_learnt(cells: Array) -> bool:
    """Bell-shaped columns that mix many factors, as a network's do. Units have no part in this."""
    cells = cells[:, np.ptp(cells, axis=0) > 0]
    if cells.shape[1] < _LEAST_LEARNT_COLUMNS:
        return False
    scores, (n, d) = standardised(cells), cells.shape
    kurtoses = np.square(scores * scores).mean(axis=0)
    if np.mean((_BELL[0] < kurtoses) & (kurtoses < _BELL[1])) < _MOST_COLUMNS:
        return False
    if continuous_columns(np.sort(cells, axis=0)).mean() < _MOST_COLUMNS:
        return False
    variances = np.linalg.eigvalsh(scores.T @ scores / n)
    # Noise reaches no further than the Marchenko-Pastur edge.
    factors = (variances > (1 + np.sqrt(d / n)) ** 2).sum()
    return bool(factors >= _LEAST_FACTORS and variances[-1] < _MOST_LEADING_SHARE * d)
