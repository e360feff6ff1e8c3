"""Models of rows that mix numbers, scales and categories."""

from dataclasses import dataclass

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, dense
from partita.models.coding import Levels, Numbers, summed
from partita.models.mixture import Mixture, Posterior
from partita.models.parts import Step


@dataclass(frozen=True, eq=False)
class MixedMixture(Posterior):
    """Within a cluster the numbers follow Student's t, and each other column has its own odds.

    It takes rows as they are given, and reads only the columns that tell the clusters apart.
    A cell that is missing, or a level that it has not seen, counts for no cluster.
    """

    kind = "mixed_mixture"
    shapes = {"log_probabilities": "kl"}

    numbers: Numbers
    levels: Levels
    #: The clusters in `numbers`, which may be no columns, and their shares of the rows.
    mixture: Mixture
    log_probabilities: Array
    embedding: "MixedEmbedding | None" = None

    @property
    def space(self) -> Step | None:
        return self.embedding

    def sources(self) -> Array:
        return np.union1d(self.numbers.columns, self.levels.columns)

    def log_odds(self, block: Matrix) -> Array:
        block = dense(block)
        odds = summed(self.levels.of(block), self.log_probabilities.T)
        return odds + self.mixture.log_odds(self.numbers.of(block))

    def distances(self, block: Matrix) -> Array:
        """Mahalanobis distances, to whose squares a level adds twice its surprise.

        That is the log of how much rarer it is in the cluster than its column's commonest.
        """
        block, table = dense(block), self.log_probabilities.T
        surprises = np.zeros_like(table)
        for line in self.levels.lookup:
            own = line[line > 0]
            surprises[own] = table[own].max(axis=0) - table[own]
        squares = 2 * summed(self.levels.of(block), surprises)
        return np.sqrt(squares + self.mixture.distances(self.numbers.of(block)) ** 2)

    def row_cost(self) -> float:
        return self.mixture.row_cost() + 16 * (len(self.numbers.columns) + len(self.levels.columns))

    def check(self, k: int, d: int) -> None:
        table = self.log_probabilities
        if table.ndim != 2 or len(table) != k or not table.size or table.dtype.kind != "f":
            raise ValueError(f"{self.kind}.log_probabilities has the wrong shape, {table.shape}")
        self.numbers.check_within(d)
        self.levels.check_within(d, table.shape[1])
        self.mixture.check(k, len(self.numbers.columns))
        if self.embedding is not None:
            self.embedding.check(k, d)


@dataclass(frozen=True, eq=False)
class MixedEmbedding(Step):
    """Places mixed rows in a Euclidean space. A missing cell lies at its column's mean."""

    kind = "mixed_embedding"
    spans_gaps = True
    shapes = {"number_axes": "pe", "level_scores": "le"}

    numbers: Numbers
    levels: Levels
    number_axes: Array
    level_scores: Array

    def apply(self, block: Matrix) -> Array:
        block = dense(block)
        cells = self.numbers.of(block)
        cells[np.isnan(cells)] = 0
        return cells @ self.number_axes + summed(self.levels.of(block), self.level_scores)

    def width_after(self, d: int) -> int:
        return int(self.number_axes.shape[1])

    def sources(self, wanted: Array | None) -> Array:
        return np.union1d(self.numbers.columns, self.levels.columns)

    def check(self, k: int, d: int) -> None:
        axes, scores = self.number_axes.shape, self.level_scores.shape
        if len(scores) != 2 or not scores[0] or axes != (len(self.numbers.columns), scores[1]):
            raise ValueError(f"{self.kind} has the wrong shapes, {axes} and {scores}")
        self.numbers.check_within(d)
        self.levels.check_within(d, len(self.level_scores))
