"""Rules that assign a row to the nearest plane or sphere."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, dense
from partita.models.geometry import PLANE, SPHERE
from partita.models.parts import Rule

# A row with gaps can lie on several shapes at once. A trace of a second measure settles the tie.
_TRACE = 1e-9


class Plane(NamedTuple):
    """The points x with normal·x + offset = 0. The normal has length one."""

    normal: Array
    offset: float


class Sphere(NamedTuple):
    centre: Array
    radius: float


@dataclass(frozen=True, eq=False)
class NearestPlane(Rule):
    """A missing cell may take any value within two `spreads` of the cluster's mean."""

    kind = "planes"
    shapes = {"normals": "kd", "offsets": "k", "means": "kd", "spreads": "kd"}

    normals: Array
    offsets: Array
    means: Array
    spreads: Array

    def fitted(self) -> tuple[Plane, ...]:
        return tuple(map(Plane, self.normals, self.offsets.tolist()))

    def distances(self, block: Matrix) -> Array:
        block = dense(block)
        distances = PLANE.distances(block.T, np.column_stack([self.normals, self.offsets])).T
        if (gapped := np.isnan(distances[:, 0])).any():
            distances[gapped] = self._across_gaps(block[gapped])
        return distances

    def _across_gaps(self, block: Array) -> Array:
        rays = np.nan_to_num(block[:, None, :] - self.means)
        slack = np.isnan(block) @ (2 * self.spreads * np.abs(self.normals)).T
        beyond = np.abs((rays * self.normals).sum(axis=2)) - slack
        return np.maximum(beyond, 0) + _TRACE * np.linalg.norm(rays, axis=2)


@dataclass(frozen=True, eq=False)
class NearestSphere(Rule):
    """On the columns that a row with gaps has, a sphere's shadow is a solid ball."""

    kind = "spheres"
    shapes = {"centres": "kd", "radii": "k"}

    centres: Array
    radii: Array

    def fitted(self) -> tuple[Sphere, ...]:
        return tuple(map(Sphere, self.centres, self.radii.tolist()))

    def distances(self, block: Matrix) -> Array:
        block = dense(block)
        distances = SPHERE.distances(block.T, np.column_stack([self.centres, self.radii])).T
        if (gapped := np.isnan(distances[:, 0])).any():
            rays = np.nan_to_num(block[gapped][:, None, :] - self.centres)
            beyond = np.linalg.norm(rays, axis=2) - self.radii
            distances[gapped] = np.maximum(beyond, 0) + _TRACE * self.radii
        return distances
