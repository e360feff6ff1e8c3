"""How far a row is from a set of rows, and how far two sets are from each other."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.rows import Matrix, Rows, dense, is_sparse
from partita.measures.grids import grid_of_rows
from partita.measures.matrix import Grid
from partita.measures.metric import Metric
from partita.measures.registry import metric_class
from partita.models.central import CentrePicker
from partita.models.geometry import GEOMETRIES, SPHERE
from partita.models.members import SUMMARIES
from partita.models.nearest import Targets, nearest, pass_cost
from partita.models.tiles import lens_for
from partita.summaries.moments import Moments, moments
from partita.summaries.space import Space

MODELS = ("min", "max", "average", "mean", "medoid", "median_centre", "hyperplane", "hypersphere")


class Linkage(NamedTuple):
    """A way to measure between two sets of rows, and so to build a hierarchy."""

    name: str
    #: What SciPy and fastcluster call the method that builds its tree.
    scipy_name: str
    #: How it sums up the distances between members. Without one it rests on the sets' means.
    summary: str | None = None
    #: For means: what their distance is multiplied by, from the two sizes.
    stretch: Callable[[int, int], float] | None = None
    #: Whether its tree is that of the squared distances, and whether it is the MST.
    squared: bool = False
    is_mst: bool = False
    #: Whether repeating a row adds nothing to its tree but a merge at height 0.
    blind_to_weights: bool = False
    #: Whether two sets' distance depends on the order in which their members were merged.
    by_merges: bool = False


LINKAGES = {
    linkage.name: linkage
    for linkage in (
        Linkage("nearest", "single", "min", is_mst=True, blind_to_weights=True),
        Linkage("farthest", "complete", "max", blind_to_weights=True),
        Linkage("average", "average", "average"),
        Linkage("weighted", "weighted", "average", blind_to_weights=True, by_merges=True),
        Linkage("rms", "average", "rms", squared=True),
        Linkage("centroid", "centroid", stretch=lambda a, b: 1),
        Linkage("ward", "ward", stretch=lambda a, b: (2 / (1 / a + 1 / b)) ** 0.5),
        Linkage("median", "median", blind_to_weights=True, by_merges=True),
    )
}
METHOD_SYNONYMS = {"single": "nearest", "complete": "farthest"}

_EXACT_MEMBERS = 4096
# The work that repays setting up `nearest`, and the members whose distances it keeps in the cache.
_LEAST_SCREENED, _MOST_SCREENED = 1 << 23, 8192
_ONE_SET = np.zeros(1, np.intp)


def require_euclidean(user: str, metric: str) -> None:
    if not metric_class(metric).is_euclidean:
        raise ValueError(
            f"{user} assumes Euclidean distance between rows, so it cannot take metric={metric!r}"
        )


def distances_to_set(points: Rows, members: Rows, model: str, metric: Metric) -> Array:
    if model in GEOMETRIES:
        return _to_shape(dense(points.values), dense(members.values), model)
    if model in SUMMARIES:
        return _to_members(points.values, members, metric, model)
    centre: Matrix
    if model == "mean":
        centre = _moments(members).means
        metric.check(Rows(centre, members.schema), name="the mean of members")
    else:
        picker = CentrePicker(Space(members, metric), model == "median_centre", _EXACT_MEMBERS)
        centre = members.values[picker.centres(np.arange(members.n), np.array([members.n]))[0]]
    return Grid.of(metric, metric.points(points.values), metric.points(centre)).matrix()[:, 0]


def distance_between_sets(first: Rows, second: Rows, method: Linkage, metric: Metric) -> float:
    if method.by_merges:
        raise ValueError(f"{method.name} depends on the order of merges, so only linkage has it")
    if method.summary:
        each = _to_members(first.values, second, metric, method.summary)
        return SUMMARIES[method.summary](each[None], _ONE_SET).item()
    assert method.stretch
    one, other = _moments(first), _moments(second)
    gap = float(np.linalg.norm((one.anchors - other.anchors) + (one.shifts - other.shifts)))
    return gap * method.stretch(first.n, second.n)


def _moments(rows: Rows) -> Moments:
    return moments(rows.values, np.zeros(rows.n, np.int32), 1)


def _to_members(points: Matrix, members: Rows, metric: Metric, summary: str) -> Array:
    (n, d), values = points.shape, members.values
    worth_screening = n * members.n * (d + 8) > _LEAST_SCREENED and members.n <= _MOST_SCREENED
    both_dense = not (is_sparse(points) or is_sparse(values))
    if summary == "min" and metric.is_euclidean and worth_screening and both_dense:
        return _to_nearest(dense(points), dense(values))
    grid = grid_of_rows(metric, points, values)
    return grid.reduced(lambda gaps: SUMMARIES[summary](gaps, _ONE_SET))[:, 0]


def _to_nearest(points: Array, members: Array) -> Array:
    """Only the nearest member is measured in float64."""
    lens, members = lens_for(members), frozen(members, np.float64)
    targets = Targets.of(lens, lens.seen(members))

    def measure(block: Array) -> Array:
        gaps = members.take(nearest(block, targets)[0], 0)
        gaps -= block
        return np.sqrt(np.einsum("ij,ij->i", gaps, gaps))

    return per_row(measure, [points], pass_cost(*members.shape))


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
