"""Lays a sample of the rows out in two dimensions."""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Rows, dense, is_sparse
from partita.measures.haversine import coordinates_among
from partita.report.figures import percent
from partita.summaries.moments import moments
from partita.summaries.pca import pca
from partita.summaries.scatter import Scatter

# With fewer rows per column than this, discriminant axes would part any labels.
_ROWS_PER_COLUMN = 10
_MOST_DISCRIMINANT_COLUMNS = 100
_MOST_SPARSE_COLUMNS = 2000
_MOST_INDICATORS = 30


class Projection(NamedTuple):
    points: Array
    labels: Array
    axes: tuple[str, str]
    #: "columns", "logged columns", "three columns", "strip" (one column, spread out at random),
    #: "discriminant", "principal" or "neighbours".
    kind: str
    #: The fitted planes or spheres, when the points are the two columns that they were fitted in.
    shapes: tuple[tuple[Array, float], ...] = ()
    #: For three columns: each one's name, and its direction on the page.
    arrows: tuple[tuple[str, Array], ...] = ()


def as_columns(rows: Rows, labels: Array, rng: np.random.Generator) -> Projection:
    """One or two columns need no projecting."""
    names = [column.name for column in rows.schema.shown_columns]
    values = np.asarray(dense(rows.values), np.float64)
    if rows.d == 2:
        y, x = coordinates_among(names) or (1, 0)
        return Projection(values[:, [x, y]], labels, (names[x], names[y]), "columns")
    spread = np.column_stack([values, rng.uniform(size=rows.n)])
    return Projection(spread, labels, (names[0], ""), "strip")


def projected(values: Array, labels: Array, discriminant: bool) -> Projection:
    """On the axes that part the clusters best if that is honest, else on those of most variance."""
    centred = values - values.mean(axis=0)
    clusters, codes = np.unique(labels[labels >= 0], return_inverse=True)
    spare_rows, d = len(codes) - len(clusters), values.shape[1]
    narrow = d <= min(spare_rows / _ROWS_PER_COLUMN, _MOST_DISCRIMINANT_COLUMNS)
    if discriminant and narrow and len(clusters) > 1:
        members, codes = frozen(centred[labels >= 0]), frozen(codes, np.int32)
        sums = Scatter(members, codes, moments(members, codes, len(clusters)), None)
        axes = sums.discriminants[1]
        if axes.shape[1] > 1:
            points = centred[:, sums.span.columns] @ axes[:, :2]
            if len(clusters) > 2:
                names = _axis_names("discriminant", sums.eigenvalues[:2], sums.eigenvalues.sum())
                return Projection(points, labels, names, "discriminant")
            # Two clusters have one such axis. The other shows the most of what it leaves.
            first, scaled = points[:, :1], standardised(centred)
            rest = scaled - first @ (first.T @ scaled) / (first.T @ first)
            points[:, 1] = _pca_scores(rest)[:, 0]
            names = "Discriminant axis", "Main remaining variation"
            return Projection(points, labels, names, "discriminant")
    centred = centred / (np.abs(centred).max() or 1)
    points = _pca_scores(centred)
    names = _axis_names("principal", points.var(axis=0), centred.var(axis=0).sum())
    return Projection(points, labels, names, "principal")


def _axis_names(kind: str, variances: Array, total: float) -> tuple[str, str]:
    known = 0 < total < np.inf
    first, second = (f" ({percent(each / total)})" if known else "" for each in variances)
    return f"First {kind} axis{first}", f"Second {kind} axis{second}"


def as_numbers(rows: Rows, rescale: bool) -> Array:
    """Dense columns with no gaps, in which a category is a 0/1 column for each level."""
    values = rows.values
    if is_sparse(values):
        mass = np.asarray(values.power(2).sum(axis=0)).ravel()
        values = values[:, np.argsort(-mass, kind="stable")[:_MOST_SPARSE_COLUMNS]]
    values = np.array(dense(values), np.float64)
    categories = rows.schema.categories
    numbers = np.delete(values, categories, axis=1)
    known = ~np.isnan(numbers)
    means = np.nansum(numbers, axis=0) / np.maximum(known.sum(axis=0), 1)
    numbers = np.where(known, numbers - means, 0)
    parts = [standardised(numbers) / 2 if rescale else numbers]
    for at in categories:
        levels, counts = np.unique(values[:, at], return_counts=True)
        commonest = levels[np.argsort(-counts, kind="stable")[:_MOST_INDICATORS]]
        parts.append((values[:, [at]] == commonest) / np.sqrt(2))
    return np.hstack(parts)


def jittered(projection: Projection, rng: np.random.Generator) -> Projection:
    """Spreads out points that would mostly hide each other, as answers to a survey do."""
    points = projection.points
    if 2 * len(np.unique(points.astype(np.float32), axis=0)) > len(points):
        return projection
    return projection._replace(points=points + rng.normal(size=points.shape) * points.std(0) / 20)


def standardised(centred: Array) -> Array:
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1)


def _pca_scores(centred: Array) -> Array:
    centred = centred / (np.abs(centred).max() or 1)
    points = pca(centred, 2).scores(centred)
    return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])
