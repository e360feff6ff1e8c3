"""`select_features`: the columns that best separate given clusters."""

from dataclasses import dataclass
from typing import Any, Literal

from partita.api.scatter import partition_with_rows
from partita.blocks.blas import single_threaded_blas
from partita.data.arguments import one_of, whole_number
from partita.data.rows import as_rows
from partita.indices.evaluate import criterion_value
from partita.selection.features import select
from partita.selection.features.subsets import MERIT_OF


@dataclass(frozen=True)
class Features:
    #: In the data's order: names for a frame, positions for an array.
    columns: list[str] | list[int]
    positions: list[int]
    criterion: str
    #: The criterion on exactly those columns.
    value: float
    method: Literal["branch and bound", "floating search"]

    @property
    def exact(self) -> bool:
        """Whether it is proven that no other set of as many columns is better."""
        return self.method == "branch and bound"


def select_features(
    X: Any, labels: Any, n: int, criterion: str = "j1", *, weights: Any = None
) -> Features:
    """The n columns of X on which the clusters are best separated, by one of `j1` to `j6`.

    Rows labelled -1 are left out. A constant column, or one that follows from the others that are
    chosen, is never chosen.
    """
    one_of("criterion", criterion, MERIT_OF)
    rows = as_rows(X)
    kept, _ = partition_with_rows(rows, labels, weights)
    if whole_number("n", n, 1) > rows.d:
        raise ValueError(f"n={n} is more than the {rows.d} columns of X")
    if kept.k < 2:
        raise ValueError("labels must hold at least 2 clusters for the columns to separate")
    with single_threaded_blas():
        positions, exact = select(kept.scatter, n, criterion)
        chosen = as_rows(kept.space.rows.values[:, positions], check=False)
        value = criterion_value(criterion, chosen, kept.codes, kept.k, kept.space.weights)
    names = rows.schema.names
    columns = positions if names is None else [names[at] for at in positions]
    method: Any = "branch and bound" if exact else "floating search"
    return Features(columns, positions, criterion, value, method)
