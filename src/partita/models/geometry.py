"""Planes and spheres: fitting them to rows, and measuring rows against them.

A shape is d + 1 numbers: a plane's unit normal and offset, or a sphere's centre and radius.
Rows come as `columns`, one row per entry of the last axis, so that loops run along the rows.
Leading axes hold separate groups, which are all fitted at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel

# A flatter sphere is too large for distances to its surface to keep their digits.
_LEAST_CURVATURE = 1e-7
_MOST_NEWTON_STEPS = 200


class Geometry(NamedTuple):
    noun: str
    #: How many rows beyond d it takes to fix a shape.
    extra_rows: int
    #: (columns, weights) -> shapes. Quick, and the geometric fit or close to it.
    estimate: Callable[[Array, Array], Array]
    #: (columns, weights, start) -> the nearby shape with the least sum of squared distances.
    refine: Callable[[Array, Array, Array], Array]
    fill: Callable[[Array, Array, Array], None]

    def distances(self, columns: Array, shapes: Array) -> Array:
        """From each shape to each row."""
        out = np.zeros((len(shapes), columns.shape[1]))
        self.fill(frozen(columns, np.float64), frozen(shapes, np.float64), out)
        return out

    def fit(self, columns: Array, weights: Array, start: Array | None = None) -> Array:
        """The shape with the least weighted sum of squared distances, no worse than `start`."""
        starts = np.array([self.estimate(columns, weights), *([] if start is None else [start])])
        closest = (self.distances(columns, starts) ** 2 @ weights).argmin()
        return self.refine(columns, weights, starts[closest])


def _centred(columns: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The centred columns, their means, and weights that sum to one."""
    total = weights.sum(axis=-1, keepdims=True)
    shares = weights / np.where(total > 0, total, 1)
    means = columns @ shares[..., None]
    return columns - means, means[..., 0], shares[..., None, :]


def _thinnest_axis(centred: Array, shares: Array) -> Array:
    return np.linalg.eigh((centred * shares) @ centred.swapaxes(-1, -2))[1][..., 0]


def _fit_planes(columns: Array, weights: Array) -> Array:
    centred, means, shares = _centred(columns, weights)
    normals = _thinnest_axis(centred, shares)
    return np.concatenate([normals, -(normals * means).sum(axis=-1, keepdims=True)], axis=-1)


def _estimate_spheres(columns: Array, weights: Array) -> Array:
    """Taubin's fit: a sphere is a plane among rows that have their squared length appended."""
    centred, means, shares = _centred(columns, weights)
    squares = (centred * centred).sum(axis=-2, keepdims=True)
    variance = (squares * shares).sum(axis=-1, keepdims=True)
    spread = np.sqrt(variance)
    lifted = (squares - variance) / np.where(spread > 0, 2 * spread, 1)
    axes = _thinnest_axis(np.concatenate([centred, lifted], axis=-2), shares)
    curvature = np.copysign(np.maximum(np.abs(axes[..., -1:]), _LEAST_CURVATURE), axes[..., -1:])
    shifts = -axes[..., :-1] * spread[..., 0] / curvature
    radii = np.sqrt((shifts * shifts).sum(axis=-1, keepdims=True) + variance[..., 0])
    return np.concatenate([means + shifts, radii], axis=-1)


class _Shell(NamedTuple):
    """The best sphere around a given centre, whose radius is the mean distance."""

    centre: Array
    radius: float
    directions: Array
    residuals: Array
    cost: float


def _shell(columns: Array, shares: Array, centre: Array) -> _Shell:
    rays = columns - centre[:, None]
    lengths = np.sqrt(np.einsum("ij,ij->j", rays, rays))
    # A row at the very centre gains from a move in any direction, so it is given one.
    rays[0, lengths == 0] = 1
    rays /= np.where(lengths > 0, lengths, 1)
    radius = float(lengths @ shares)
    residuals = lengths - radius
    return _Shell(centre, radius, rays, residuals, float(residuals**2 @ shares))


def _refine_sphere(columns: Array, weights: Array, start: Array) -> Array:
    """Gauss-Newton steps on the centre, halved until they gain."""
    centred, mean, shares = _centred(columns, weights)
    shares = shares[0]
    best = _shell(centred, shares, start[:-1] - mean)
    for _ in range(_MOST_NEWTON_STEPS):
        slopes = best.directions - (best.directions @ shares)[:, None]
        weighted = slopes * shares
        gradient = weighted @ best.residuals
        step = np.linalg.lstsq(weighted @ slopes.T, gradient)[0]
        if step @ gradient <= 1e-15 * best.cost:
            break
        trials = (_shell(centred, shares, best.centre + step / 2**cuts) for cuts in range(8))
        better = next((trial for trial in trials if trial.cost < best.cost), None)
        if better is None:
            break
        best = better
    return np.append(best.centre + mean, best.radius)


@kernel
def _plane_distances(columns: Array, planes: Array, out: Array) -> None:
    d, n = columns.shape
    for plane in range(planes.shape[0]):
        for column in range(d):
            slope = planes[plane, column]
            for row in range(n):
                out[plane, row] += slope * columns[column, row]
        offset = planes[plane, d]
        for row in range(n):
            out[plane, row] = abs(out[plane, row] + offset)


@kernel
def _sphere_distances(columns: Array, spheres: Array, out: Array) -> None:
    d, n = columns.shape
    for sphere in range(spheres.shape[0]):
        for column in range(d):
            centre = spheres[sphere, column]
            for row in range(n):
                gap = columns[column, row] - centre
                out[sphere, row] += gap * gap
        radius = spheres[sphere, d]
        for row in range(n):
            out[sphere, row] = abs(np.sqrt(out[sphere, row]) - radius)


PLANE = Geometry("plane", 0, _fit_planes, lambda _, __, start: start, _plane_distances)
SPHERE = Geometry("sphere", 1, _estimate_spheres, _refine_sphere, _sphere_distances)
GEOMETRIES = {"hyperplane": PLANE, "hypersphere": SPHERE}
