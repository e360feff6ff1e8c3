"""A rule that leaves out the rows that are far from every cluster."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import NOISE
from partita.data.rows import Matrix, Rows
from partita.models.parts import Rule, Step


@dataclass(frozen=True, eq=False)
class Trimmed(Rule):
    """A row is an outlier if it lies beyond the limit of the cluster that `rule` gives it."""

    kind = "trimmed"
    shapes = {"limits": "k"}

    rule: Rule
    limits: Array

    @property
    def holds_rows(self) -> bool:  # type: ignore[override]
        return self.rule.holds_rows

    @property
    def space(self) -> Step | None:
        return self.rule.space

    @property
    def untrimmed(self) -> Rule:
        return self.rule

    def sources(self) -> Array | None:
        return self.rule.sources()

    def fitted(self) -> tuple[Any, ...]:
        return self.rule.fitted()

    def require_measurable(self, rows: Rows) -> None:
        self.rule.require_measurable(rows)

    def distances(self, block: Matrix) -> Array:
        return self.rule.distances(block)

    def own_distances(self, block: Matrix, labels: Array) -> Array:
        return self.rule.own_distances(block, labels)

    def assign(self, block: Matrix) -> Array:
        labels = self.rule.assign(block)
        distances = self.rule.own_distances(block, labels)
        return np.where(distances > self.limits[labels], NOISE, labels).astype(np.int32)

    def certainty(self, block: Matrix, labels: Array) -> Array:
        return self.rule.certainty(block, labels)

    def probabilities(self, block: Matrix) -> Array:
        return self.rule.probabilities(block)
