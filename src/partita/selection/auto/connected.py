"""Whether the rows fall apart, or are one bent shape that a mixture would only slice."""

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.selection.auto.borders import Borders
from partita.selection.auto.survey import Scene
from partita.summaries.moments import moments
from partita.summaries.proximity.graph import FEW_COLUMNS
from partita.summaries.proximity.mst import mst

_LEAST_SHARE, _LEAST_ROWS = 0.02, 20
_CLOSEST_PAIRS, _PATCH = 24, 11
# A Mahalanobis distance from a patch of neighbours, which a chance gap in one curve seldom reaches.
_OFF_A_CURVE = 6.0
# Links to other clusters, in rows' worth: a cut through a thin curve still leaves half of one.
_NO_LINK = 0.12
# Where two clusters lie side by side, many far neighbours are of the other, and no near ones.
_NEAR_RANKS, _FAR_CONTACTS_PER_CLUSTER, _NEAR_PER_FAR = 3, 200, 0.002
# The gain in log-likelihood per row, over one Gaussian, that shows a curve and a sheet to be bent,
# and up to which a curve is thick.
_BENT_CURVE, _BENT_SHEET, _THICK = 0.25, 0.55, 1.8
_PIECES, _FEW_PIECES, _NO_DIP, _ONE_CUT = 6, 4, 0.7, 1.25
_FLAT, _THIN_GROUND, _NO_VALLEY, _STEP = 0.25, 6.0, 0.1, 1.6
# Slices of an evenly filled shape lie √12 deviations apart, or a little more at a fold, and their
# densities differ by less than this logarithm.
_APART, _MANY_APART, _CONTRAST = 6.0, 5.0, 0.9
_INTERLOCKED, _VALLEY, _DEEP_VALLEY = 3.0, 0.3, 0.75
_ENDS_OF_A_CROSS = 4


def has_gap(scene: Scene, labels: Array) -> bool:
    """Whether next to nothing joins some cluster to the rest."""
    if not scene.view.continuous.all():
        return False
    k, graph = int(labels.max()) + 1, scene.graph(wide=True)
    clusters, foreign = graph.coarsened(labels, k), labels[scene.knn.indices] != labels[:, None]
    near, far = foreign[:, :_NEAR_RANKS].sum(), foreign.sum()
    if far > _FAR_CONTACTS_PER_CLUSTER * k and near <= _NEAR_PER_FAR * far:
        return True
    apart = clusters.volumes - clusters.inner < _NO_LINK * graph.volumes.mean()
    shares = np.bincount(labels) / len(labels)
    lesser = np.minimum(shares, 1 - shares)
    if (apart & (lesser > _LEAST_SHARE)).any():
        return True
    touched = np.bincount(labels, foreign[:, :2].any(axis=1), k) > 0
    large = (lesser > _LEAST_SHARE) & (lesser * len(labels) >= _LEAST_ROWS)
    return any(_lies_beside(scene, labels == j) for j in np.flatnonzero(large & ~touched))


def _lies_beside(scene: Scene, inside: Array) -> bool:
    """Whether, wherever the cluster comes near the rest, the step across leads off the curve.

    Among few rows, chance leaves gaps in a curve that are as wide. But those lie along the curve.
    It is for the plane alone: a thinly filled sheet has such steps by chance.
    """
    indices, distances, d = scene.knn.indices, scene.knn.distances, scene.view.d
    across = inside[indices] != inside[:, None]
    if d != 2 or across[:, :2].any() or not across.any():
        return False
    rows, ranks = np.nonzero(across)
    closest = np.argsort(distances[rows, ranks], kind="stable")[:_CLOSEST_PAIRS]
    pairs = np.stack([rows[closest], indices[rows, ranks][closest]])
    nearest_own = np.argsort(across[pairs], axis=2, kind="stable")[..., :_PATCH]
    patches = np.dstack([pairs, np.take_along_axis(indices[pairs], nearest_own, axis=2)])
    centres = scene.cells[patches].mean(axis=2, keepdims=True)
    offsets, steps = scene.cells[patches] - centres, scene.cells[pairs[::-1], None] - centres
    covariances = offsets.mT @ offsets / _PATCH
    # Even a curve without width bends.
    covariances += 0.03 * np.einsum("spaa->sp", covariances)[..., None, None] * np.eye(d)
    squares = (steps @ np.linalg.solve(covariances + 1e-300 * np.eye(d), steps.mT))[..., 0, 0]
    return bool(squares.max(axis=0).min() > _OFF_A_CURVE**2)


def is_one_bent_shape(scene: Scene, labels: Array, borders: Borders, entry: int) -> bool:
    """A ring, an arc or a sheet. `labels` and `entry` in the borders are the best partition's."""
    d = scene.view.d
    if not 1 < d <= FEW_COLUMNS or len(scene.cells) < 10 * _PIECES:
        return False
    link, thinness, contrast, dip, separation = (
        borders.by_partition(borders.sign(name))[entry]
        for name in ("link", "thinness", "contrast", "dip", "separation")
    )
    k = int(labels.max()) + 1
    if separation > np.log(_APART if k < _PIECES else _MANY_APART) or contrast > _CONTRAST:
        return False
    # Slices of a curve can be parted by straight lines, and two shapes that interlock cannot.
    interlocked = d == 2 and separation < np.log(_INTERLOCKED)
    if thinness > (_VALLEY if interlocked else _DEEP_VALLEY):
        return False
    gain = borders.full.max() + np.linalg.slogdet(np.cov(scene.cells.T))[1] / 2
    # Like a z-score: how thin the ground is, by the root of how many links show it.
    thin = borders.by_partition(borders.sign("thinness") * np.exp(borders.sign("contact") / 2))
    # A single cut was made where the ground is thinnest, so chance gives it more.
    thin = thin[entry] / (_ONE_CUT if k == 2 else 1)
    # Chance makes deep dips only in a thin curve, and never a step in density at a weak link.
    if gain < max(_BENT_CURVE, dip / 2) or thin > _THIN_GROUND or contrast - link > _STEP:
        return False
    seamless = dip < _NO_DIP / 2 and thinness < _NO_VALLEY and contrast < _STEP / 2
    if seamless and gain < _THICK and _ends(scene.cells, labels, k) < _ENDS_OF_A_CROSS:
        return True
    # A thick curve may be cut along its length too, unless the pieces are few.
    pieces = _FEW_PIECES if dip < _NO_DIP and gain < _THICK else _PIECES
    return _is_string(scene, pieces) or bool(d > 2 and gain > _BENT_SHEET and _is_flat(scene))


def _ends(cells: Array, labels: Array, k: int) -> int:
    """The leaves of the spanning tree of the clusters' means. A curve has two."""
    edges = mst(frozen(moments(cells, frozen(labels, np.int32), k, None).means)).edges
    return int((np.bincount(edges.ravel()) == 1).sum())


def _is_string(scene: Scene, count: int) -> bool:
    """Whether, cut into a few pieces, none has more than two neighbours."""
    pieces = scene.communities(True, count).cut(count)
    graph = scene.graph(wide=False).coarsened(pieces, count)
    solid = graph.weights > 0.1 * np.median(graph.weights) if len(graph.weights) else []
    return bool(np.bincount(graph.sources()[solid], minlength=1).max() <= 2)


def _is_flat(scene: Scene) -> bool:
    patches = scene.cells[scene.knn.indices[:400]]
    patches = patches - patches.mean(axis=1, keepdims=True)
    variances = np.linalg.eigvalsh(patches.mT @ patches)
    return bool(np.mean(variances[:, 0] <= _FLAT * variances[:, -1]) > 0.5)
