"""Applies formulas to a partition, so that an undefined index never spoils the others."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Rows
from partita.indices.registry import Index, Undefined, by_name
from partita.indices.scores import Scores
from partita.summaries.partition import Partition


def evaluate(partition: Partition, indices: Mapping[str, Index]) -> Scores:
    return collect(indices, lambda entry: value_of(entry, partition), partition.coverage)


def collect(
    indices: Mapping[str, Index], compute: Callable[[Index], float], coverage: float
) -> Scores:
    values, reasons = {}, {}
    # Formulas rely on IEEE arithmetic: 0/0 is NaN, positive/0 is infinite and log 0 is -inf.
    with np.errstate(all="ignore"):
        for name, entry in indices.items():
            try:
                values[name] = float(compute(entry))
                if math.isnan(values[name]):
                    raise Undefined("its formula comes to 0/0 here")
            except Undefined as reason:
                values[name], reasons[name] = math.nan, str(reason)
    return Scores(values, reasons, coverage)


def value_of(entry: Index, partition: Partition) -> float:
    if reason := obstacle(entry, partition):
        raise Undefined(reason)
    return entry.formula(partition)


def obstacle(entry: Index, partition: Partition) -> str | None:
    """Why the index has no value, if that is plain before any pass over the rows."""
    if partition.k == 0:
        return "no rows are left"
    if partition.k == 1 and not entry.one_cluster:
        return "needs at least 2 clusters"
    if not entry.degenerate and partition.only_singletons:
        return "every row is a cluster of its own"
    if not entry.degenerate and partition.rows_are_equal:
        return "all rows are equal"
    return None


def criterion_value(
    name: str, rows: Rows, codes: Array, k: int, weights: Array | None = None
) -> float:
    """One index, or NaN, for checked rows with positive weights and k clusters, none empty."""
    partition = Partition(rows, frozen(codes, np.int32), k, weights)
    return evaluate(partition, {name: by_name()[name]})[name]
