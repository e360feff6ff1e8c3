"""What every search takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Rows
from partita.data.schema import Schema
from partita.models.parts import Rule

EFFORTS = ("quick", "normal", "thorough")


@dataclass(frozen=True)
class Problem:
    """Checked input: weights are positive, and there are k distinct rows and k·min_size in all.

    No cell is missing, except under a metric that measures across gaps.
    """

    rows: Rows
    k: int
    criterion: str
    weights: Array | None = None
    metric: str = "euclidean"
    metric_options: dict[str, Any] = field(default_factory=dict)
    min_size: int = 1
    outliers: bool = False
    start_labels: Array | None = None
    start_centres: Array | None = None
    effort: str = "normal"
    seed: int = 0
    max_passes: int | None = None

    def among(self, positions: Array) -> "Problem":
        """The same problem on some of the rows."""
        rows = self.rows.take(positions)
        if self.metric == "precomputed":
            rows = Rows(frozen(rows.values[:, positions]), Schema(len(positions)))
        weights, start = (
            None if array is None else frozen(array[positions])
            for array in (self.weights, self.start_labels)
        )
        return replace(self, rows=rows, weights=weights, start_labels=start)


@dataclass(frozen=True)
class Solution:
    """`labels` are int32, -1 for outliers, and `value` is the criterion for exactly those.

    `centres` is None when they are the clusters' means. `centre_rows` gives their positions when
    they are rows.
    """

    labels: Array
    value: float
    rule: Rule
    history: tuple[float, ...] = ()
    converged: bool = True
    centres: Array | None = None
    centre_rows: Array | None = None


Search: TypeAlias = Callable[[Problem], Solution]
