"""How far a row is from a set of rows, and how far two sets are from each other."""

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, Rows, dense
from partita.measures.matrix import Grid
from partita.measures.metric import Metric
from partita.models.central import CentrePicker
from partita.models.geometry import GEOMETRIES, SPHERE
from partita.models.members import SUMMARIES
from partita.summaries.moments import moments
from partita.summaries.space import Space

MODELS = ("min", "max", "average", "mean", "medoid", "median_centre", "hyperplane", "hypersphere")
#: The methods that summarise the distances between members, and the summary of each.
MEMBERWISE = {"nearest": "min", "farthest": "max", "average": "average", "rms": "rms"}
METHODS = (*MEMBERWISE, "centroid", "ward", "median")
METHOD_SYNONYMS = {"single": "nearest", "complete": "farthest"}

_EXACT_MEMBERS = 4096
_ONE_SET = np.zeros(1, np.intp)


def require_euclidean(user: str, metric: str) -> None:
    if metric not in ("euclidean", "l2"):
        raise ValueError(
            f"{user} assumes Euclidean distance between rows, so it cannot take metric={metric!r}"
        )


def distances_to_set(points: Rows, members: Rows, model: str, metric: Metric) -> Array:
    if model in GEOMETRIES:
        return _to_shape(dense(points.values), dense(members.values), model)
    if model in SUMMARIES:
        return _to_members(points.values, members, metric, model)
    if model == "mean":
        centre = _mean(members)
        metric.check(Rows(centre, members.schema), name="the mean of members")
    else:
        picker = CentrePicker(Space(members, metric), model == "median_centre", _EXACT_MEMBERS)
        centre = members.values[picker.centres(np.arange(members.n), np.array([members.n]))[0]]
    return Grid.of(metric, metric.points(points.values), metric.points(centre)).matrix()[:, 0]


def distance_between_sets(first: Rows, second: Rows, method: str, metric: Metric) -> float:
    if method in MEMBERWISE:
        each = _to_members(first.values, second, metric, MEMBERWISE[method])
        return SUMMARIES[MEMBERWISE[method]](each[None], _ONE_SET).item()
    one, other = (moments(rows.values, np.zeros(rows.n, np.int32), 1) for rows in (first, second))
    gap = float(np.linalg.norm((one.anchors - other.anchors) + (one.shifts - other.shifts)))
    return gap if method == "centroid" else gap * (2 / (1 / first.n + 1 / second.n)) ** 0.5


def _mean(rows: Rows) -> Array:
    return moments(rows.values, np.zeros(rows.n, np.int32), 1).means


def _to_members(points: Matrix, members: Rows, metric: Metric, summary: str) -> Array:
    grid = Grid.of(metric, metric.points(points), metric.points(members.values))
    return grid.reduced(lambda gaps: SUMMARIES[summary](gaps, _ONE_SET))[:, 0]


def _to_shape(points: Array, members: Array, model: str) -> Array:
    geometry, origin = GEOMETRIES[model], members[0].astype(np.float64)
    columns, weights = (members - origin).T, np.ones(len(members))
    spreads = np.linalg.svd(columns - columns.mean(axis=1, keepdims=True), compute_uv=False)
    rounding = 4 * np.finfo(members.dtype).eps * np.abs(members).max() * np.sqrt(members.size)
    span, needed = int((spreads > rounding).sum()), len(columns) - 1 + geometry.extra_rows
    if span < needed:
        place = ["at one point", "on a line", "in a plane", f"in {span} dimensions"][min(span, 3)]
        noun = "circle" if geometry is SPHERE and len(columns) == 2 else geometry.noun
        raise ValueError(f"the members lie {place}, so they fix no {noun} ({model})")
    return geometry.distances((points - origin).T, geometry.fit(columns, weights)[None])[0]
