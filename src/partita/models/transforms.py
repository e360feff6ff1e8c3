"""Steps that turn the columns as given into the columns that are clustered."""

from dataclasses import dataclass

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.magnitude import magnified
from partita.data.rows import Matrix, dense, is_sparse
from partita.models.parts import Step, require_positions

# Beyond this many standard deviations a cell grows only as its logarithm.
_TAME_BEYOND = 4.0


def signed_log(values: Array) -> Array:
    """Like the logarithm far from zero, and defined for zeros and refunds too."""
    return np.copysign(np.log1p(np.abs(values)), values)


@dataclass(frozen=True, eq=False)
class Select(Step):
    kind = "select"
    shapes = {"columns": "e"}

    columns: Array

    def apply(self, block: Matrix) -> Matrix:
        return block[:, self.columns]

    def width_after(self, d: int) -> int:
        return len(self.columns)

    def sources(self, wanted: Array | None) -> Array | None:
        return self.columns if wanted is None else self.columns[wanted]

    def check(self, k: int, d: int) -> None:
        super().check(k, d)
        require_positions(self.columns, d)


@dataclass(frozen=True, eq=False)
class Rescale(Step):
    """Standardises each column, after a logarithm where `logged`, and pulls in extreme cells."""

    kind = "rescale"
    shapes = {"origins": "d", "units": "d", "logged": "d", "centres": "d", "scales": "d"}
    masks = ("logged",)

    origins: Array
    units: Array
    logged: Array
    centres: Array
    scales: Array

    def apply(self, block: Matrix) -> Array:
        cells = (dense(block) - self.origins) / self.units
        if self.logged.any():
            cells[:, self.logged] = signed_log(cells[:, self.logged])
            cells -= self.centres
            cells /= self.scales
        extreme = np.abs(cells) > _TAME_BEYOND
        limits = np.copysign(_TAME_BEYOND, cells[extreme])
        cells[extreme] = limits + signed_log(cells[extreme] - limits)
        return cells

    def sources(self, wanted: Array | None) -> Array | None:
        return wanted


@dataclass(frozen=True, eq=False)
class Standardise(Step):
    """Plain z-scores. Sparse rows stay sparse if every centre is 0."""

    kind = "standardise"
    shapes = {"centres": "d", "scales": "d"}

    centres: Array
    scales: Array

    def apply(self, block: Matrix) -> Matrix:
        if is_sparse(block) and not self.centres.any():
            scaled = block.astype(np.float64)
            scaled.data /= self.scales[scaled.indices]
            return scaled
        return frozen((dense(block) - self.centres) / self.scales)


@dataclass(frozen=True, eq=False)
class Project(Step):
    """Scores on a few axes. A row with gaps gets the scores that best fit the cells it has."""

    kind = "project"
    shapes = {"means": "d", "axes": "de"}

    means: Array
    axes: Array

    def apply(self, block: Matrix) -> Array:
        centred = dense(block) - self.means
        scores = centred @ self.axes
        for row in np.flatnonzero(np.isnan(scores[:, 0])):
            known = ~np.isnan(centred[row])
            gram = self.axes[known].T @ self.axes[known]
            # The ridge settles the scores that the known cells say almost nothing about.
            gram += 1e-3 * np.einsum("ca,ca->a", self.axes, self.axes) * np.eye(len(gram))
            fitted = np.linalg.solve(gram, centred[row, known] @ self.axes[known])
            scores[row] = self.axes.T @ (self.axes @ fitted)
        return scores

    def width_after(self, d: int) -> int:
        return int(self.axes.shape[1])


@dataclass(frozen=True, eq=False)
class Magnify(Step):
    """Multiplies by 2 to the power of `exponents`: one for all columns, or one for each."""

    kind = "magnify"
    shapes = {"exponents": "e"}

    exponents: Array

    def apply(self, block: Matrix) -> Matrix:
        return magnified(self.exponents, block)

    def check(self, k: int, d: int) -> None:
        super().check(k, d)
        if self.exponents.dtype.kind != "i" or len(self.exponents) not in (1, d):
            raise ValueError("its exponents do not suit its columns")


@dataclass(frozen=True, eq=False)
class Normalise(Step):
    """Keeps only each row's direction. Its cells get a mean square of 1, as standardised ones."""

    kind = "normalise"

    def apply(self, block: Matrix) -> Array:
        block = dense(block)
        lengths = np.sqrt(np.einsum("ij,ij->i", block, block) / block.shape[1])
        return block / np.where(lengths > 0, lengths, 1)[:, None]
