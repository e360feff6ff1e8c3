"""What a criterion is, and what every search takes and gives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array, frozen
from partita.data.advice import Advice, Option
from partita.data.labels import Headcount
from partita.data.positions import subsample
from partita.data.rows import Rows
from partita.measures.metric import Metric
from partita.measures.registry import metric_class
from partita.models.parts import Rule
from partita.search.sizes import Sizes

if TYPE_CHECKING:
    from partita.selection.choice import Choice, Counts
    from partita.summaries.census import Grams
    from partita.summaries.partition import Partition

EFFORTS = ("quick", "normal", "thorough")
EUCLIDEAN = ("euclidean",)


@dataclass(frozen=True)
class Problem:
    """Checked input: weights are positive, there are k distinct rows, and the sizes can be met.

    No cell is missing, except in `mixed` rows, or under a metric that measures across gaps.
    """

    rows: Rows
    k: int
    criterion: "Criterion"
    weights: Array | None = None
    metric: str = "euclidean"
    metric_options: dict[str, Any] = field(default_factory=dict)
    min_size: int = 1
    max_size: int | None = None
    outliers: bool = False
    start_labels: Array | None = None
    start_centres: Array | None = None
    effort: str = "normal"
    seed: int = 0
    max_passes: int | None = None
    #: Met before any search, which then sees standardised rows.
    standardise: bool = False
    #: Whether the criterion takes the rows as levels and numbers, with their gaps.
    mixed: bool = False

    @property
    def metric_class(self) -> type[Metric]:
        return metric_class(self.metric)

    @property
    def sizes(self) -> Sizes:
        return Sizes(float(self.min_size), float(self.max_size or math.inf))

    def broken_limit(self, sizes: Array) -> tuple[int, Option] | None:
        """A size that is not allowed, and the option that forbids it."""
        if sizes.min() < self.min_size:
            return int(sizes.min()), Option("min_size", self.min_size)
        if self.max_size and sizes.max() > self.max_size:
            return int(sizes.max()), Option("max_size", self.max_size)
        return None

    def sized_as_part_of(self, n: int) -> "Problem":
        """Scales limits that were set for n rows, so that what could be met still can."""
        most = self.max_size and -(-self.max_size * self.rows.n // n)
        return replace(self, min_size=max(self.min_size * self.rows.n // n, 1), max_size=most)

    def among(self, positions: Array) -> "Problem":
        """The same problem on some of the rows, in memory."""
        weights, start = (
            None if array is None else frozen(array[positions])
            for array in (self.weights, self.start_labels)
        )
        rows = self.metric_class.among(self.rows, positions)
        return replace(self, rows=rows, weights=weights, start_labels=start)

    def where(self, kept: PerRow) -> "Problem":
        """The same problem on the rows that are `kept`, which stay where they are stored."""
        if self.metric_class.is_matrix:
            return self if np.all(kept) else self.among(np.flatnonzero(kept))
        rows, weights, start = self.rows.where(kept, self.weights, self.start_labels)
        return replace(self, rows=rows, weights=weights, start_labels=start)

    def sample(self, size: int) -> "Problem":
        """The same problem on at most `size` random rows, in memory, with the sizes to scale."""
        return self.among(subsample(self.rows.n, size, self.seed)).sized_as_part_of(self.rows.n)


@dataclass(frozen=True)
class Solution:
    """`labels` are int32, -1 for outliers, and `value` is the criterion for exactly those.

    `centres` is None when they are the clusters' means. `centre_rows` gives their positions when
    they are rows. Lazy labels may bring their `headcount`, which saves a pass.
    """

    labels: Array
    value: float
    rule: Rule
    history: tuple[float, ...] = ()
    converged: bool = True
    centres: Array | None = None
    centre_rows: Array | None = None
    headcount: Headcount | None = None


Search: TypeAlias = Callable[[Problem], Solution]
#: Scores a solution so that different k can be compared. Higher is better.
Judge: TypeAlias = Callable[[Problem, Solution], float]


class Passes(NamedTuple):
    """How passes over chunks refine a criterion that is an index of the clusters' sums."""

    grams: "Grams"
    #: The rule that puts each row where it does the criterion most good.
    placing: Callable[[Problem, "Partition"], Rule]
    #: The rule for new rows, where that is another.
    predicting: Callable[[Problem, "Partition"], Rule] | None = None


@dataclass(frozen=True, eq=False)
class Criterion:
    """All that other code knows of a criterion. It needs `search`, `choose` or both."""

    name: str
    #: Optimises it for the problem's k, on rows in memory.
    search: Search | None = None
    #: Chooses among the counts by itself, even if there is only one. It may transform the columns.
    choose: Callable[[Problem, "Counts"], "Choice"] | None = None
    #: From the rows and the metric's name: the criterion and metric that take its place for them.
    resolve: Callable[[Rows, str], tuple["Criterion", str]] | None = None
    #: If it takes every kind of column: whether these rows are more than plain numbers to it.
    is_mixed: Callable[[Rows], bool] | None = None

    #: The metrics that it takes, or None for any.
    metrics: tuple[str, ...] | None = EUCLIDEAN
    #: Why it cannot take `init`, or `max_passes`. Empty if it can.
    no_init: str = ""
    no_max_passes: str = ""
    #: Whether its clusters stay the same whatever the columns' units.
    unit_free: bool = False
    #: Whether it scales and transforms the columns itself, so that it is judged in those.
    own_columns: bool = False
    #: Whether `search` honours `outliers` itself. Otherwise it is rerun on the rows that fit.
    finds_outliers: bool = False
    #: Whether a cluster is a chain of near neighbours, with no centre to measure outliers from.
    chains: bool = False

    #: Rows in chunks are searched on a weighted sample, and then refined by these passes;
    passes: Passes | None = None
    #: or it sees this many of them, in memory, and its rule labels the rest;
    sample_rows: int | None = None
    #: or `choose` gets the chunks as they are.
    takes_chunks: bool = False
    #: With `sample_rows`: its value for a problem's rows, lazy labels and the rule that gave them.
    #: Without this, the value is that of the sample.
    value: Callable[[Problem, PerRow, Rule], float] | None = None

    #: Without `choose`, k goes by this penalised likelihood, or else by the silhouette.
    judge: Judge | None = None
    #: The criterion whose solutions are judged in its place, if its own would mislead.
    counted_by: "Criterion | None" = None
    #: From the number of columns: the fewest rows that a cluster needs to be judged fairly.
    least_rows: Callable[[int], int] | None = None
    #: The effort that serves for "normal" to compare counts, and to recluster a resample.
    trial_effort: str = "normal"
    refit_effort: str = "normal"
    #: For stability: labels for a resample of the transformed rows, given the rule that was found.
    #: By default it is solved again for the same k.
    refit: Callable[[Problem, Rule], Array] | None = None
    #: Labels for several k from one Euclidean fit of unweighted rows.
    cuts: Callable[[Rows, Sequence[int]], list[Array]] | None = None

    @property
    def streams(self) -> bool:
        return bool(self.passes or self.sample_rows or self.takes_chunks)

    def takes(self, metric: str) -> bool:
        return self.metrics is None or metric in self.metrics

    def require_accepted(self, problem: Problem) -> None:
        """Raises ValueError for an argument that it cannot honour."""
        if self.metrics and not self.takes(problem.metric):
            raise ValueError(
                f"{self.name} assumes {' or '.join(self.metrics)} distance, so it cannot take the "
                f"metric {problem.metric!r}. The criterion 'medoid' takes any metric"
            )
        if self.metrics is not None and problem.metric_options:
            given = Option(next(iter(problem.metric_options)), bare=True)
            raise ValueError(Advice(f"{self.name} takes no option '", given, "'"))
        if self.no_init and not (problem.start_labels is None and problem.start_centres is None):
            raise ValueError(f"{self.name} {self.no_init}, so it cannot take init")
        if self.no_max_passes and problem.max_passes is not None:
            raise ValueError(f"{self.name} {self.no_max_passes}, so it cannot take max_passes")
