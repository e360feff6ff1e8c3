"""The rule of medoids and hierarchies: a row is measured against members of each cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from partita.blocks.kernel import Array
from partita.data.gaps import rows_by_pattern
from partita.data.rows import Matrix, Rows, dense, is_sparse, rows_with_gaps
from partita.measures.matrix import Grid
from partita.measures.metric import Metric
from partita.measures.registry import metric_class
from partita.models.parts import Rule


def _means(gaps: Array, starts: Array) -> Array:
    return np.add.reduceat(gaps, starts, axis=1) / (np.append(starts[1:], gaps.shape[1]) - starts)


#: Each turns the distances to members, and where each set starts among them, into one per set.
SUMMARIES: dict[str, Callable[[Array, Array], Array]] = {
    "min": lambda gaps, starts: np.fmin.reduceat(gaps, starts, axis=1),
    "max": lambda gaps, starts: np.fmax.reduceat(gaps, starts, axis=1),
    "average": _means,
    "rms": lambda gaps, starts: np.sqrt(_means(gaps**2, starts)),
}


@dataclass(frozen=True, eq=False)
class NearestMembers(Rule):
    """A medoid is a set of one member. Under `precomputed`, members are columns of the matrix."""

    kind = "members"
    shapes = {"positions": "n", "sets": "k", "starts": "s"}

    metric_name: str
    #: The metric's fields, such as the ranges that it learnt.
    metric_fields: dict[str, Any]
    summary: str
    #: The members, set by set, or else their positions.
    members: Matrix | None
    positions: Array | None
    starts: Array
    #: Which set each cluster is.
    sets: Array

    @classmethod
    def of(
        cls, rows: Rows, metric: Metric, positions: Array, sizes: Array, summary: str = "min"
    ) -> Self:
        """The rows at `positions` form consecutive sets of the given sizes."""
        layout = np.cumsum(sizes) - sizes, np.arange(len(sizes))
        if metric.is_matrix:
            return cls(metric.name, {}, summary, None, positions, *layout)
        return cls(
            metric.name, metric.learnt(), summary, rows.take(positions).values, None, *layout
        )

    @property
    def holds_rows(self) -> bool:  # type: ignore[override]
        return self.members is not None

    @cached_property
    def metric(self) -> Metric:
        return metric_class(self.metric_name)(**self.metric_fields)

    def require_measurable(self, rows: Rows) -> None:
        if self.members is None or self.metric.takes_mixed:
            metric_class(self.metric_name).require_dense(rows)
        else:
            self.metric.check(rows)

    def distances(self, block: Matrix) -> Array:
        if self.members is None:
            return np.nan_to_num(self._summarised(dense(block[:, self.positions])), nan=np.inf)
        if self.metric.takes_mixed or not rows_with_gaps(block).any():
            return self._measured(self.metric, block, self._points)
        block = dense(block)
        distances = np.zeros((len(block), len(self.sets)))
        for kept, alike in rows_by_pattern(block):
            if len(kept):
                metric = self.metric.on_columns(kept)
                members = metric.points(self.members[:, kept])
                distances[alike] = self._measured(metric, block[alike][:, kept], members)
        return distances

    def row_cost(self) -> float:
        return self._count * (32 if self.members is None else self.metric.pair_cost(self._points))

    def among(self, kept: Array) -> Self:
        """The rule for a whole precomputed matrix, of which it has seen the rows `kept`."""
        return self if self.positions is None else replace(self, positions=kept[self.positions])

    def check(self, k: int, d: int) -> None:
        super().check(k, d)
        n = self._count
        if self.members is None:
            fits = set(np.asarray(self.positions).tolist()) <= set(range(d))
        else:
            fits = self.members.shape == (n, d) and not self.metric.is_matrix
        ordered = (np.diff(self.starts, prepend=-1, append=n) > 0).all()
        if not (fits and ordered and sorted(self.sets) == list(range(len(self.starts)))):
            raise ValueError("its members do not match its clusters and columns")
        # Whatever else is wrong with the metric or the summary shows in a first use.
        self.distances(np.zeros((1, d)) if self.members is None else self.members[:1])

    @cached_property
    def _points(self) -> Matrix:
        assert self.members is not None
        return self.metric.points(self.members)

    @property
    def _count(self) -> int:
        return (
            np.size(np.asarray(self.positions)) if self.members is None else self.members.shape[0]
        )

    def _measured(self, metric: Metric, block: Matrix, points: Matrix) -> Array:
        if is_sparse(block) and not is_sparse(self.members):
            block = block.toarray()
        return Grid.of(metric, metric.points(block), points).reduced(self._summarised)

    def _summarised(self, gaps: Array) -> Array:
        if len(self.starts) < gaps.shape[1]:
            gaps = SUMMARIES[self.summary](gaps, self.starts)
        return gaps[:, self.sets]
