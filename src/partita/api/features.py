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
    """The columns that `select_features` chose.

    Attributes
    ----------
    columns : list of str or list of int
        Their names for a frame, or their positions for an array, in the data's order.
    positions : list of int
        Their positions.
    criterion : str
        The criterion that they were chosen by.
    value : float
        Its value on exactly those columns.
    method : {"branch and bound", "floating search"}
        The search that gave the answer.
    exact : bool
        Whether it is proven that no other set of as many columns is better.

    Examples
    --------
    >>> import partita as pt
    >>> best = pt.select_features([[1, 0], [5, 1], [2, 8], [4, 9]], [0, 0, 1, 1], 1)
    >>> best.columns, round(best.value), best.exact
    ([1], 64, True)
    """

    columns: list[str] | list[int]
    positions: list[int]
    criterion: str
    value: float
    method: Literal["branch and bound", "floating search"]

    @property
    def exact(self) -> bool:
        """Whether it is proven that no other set of as many columns is better."""
        return self.method == "branch and bound"


def select_features(
    X: Any, labels: Any, n: int, criterion: str = "j1", *, weights: Any = None
) -> Features:
    """Chooses the n columns on which given clusters are best separated.

    A constant column, or one that follows from the others that are chosen, is never chosen.

    Parameters
    ----------
    X : array, list of rows or frame
        The rows.
    labels : sequence
        Each row's cluster or class. Rows labelled -1 are left out.
    n : int
        How many columns to choose.
    criterion : {"j1", "j2", "j3", "j4", "j5", "j6"}, default "j1"
        The scatter criterion that measures separation. None of them depends on units.
    weights : array, optional
        How much each row counts.

    Returns
    -------
    Features
        The `columns`, the criterion's `value` on them, and whether the choice is `exact`.

    References
    ----------
    Pudil, Novovičová and Kittler (1994), "Floating search methods in feature selection".

    Narendra and Fukunaga (1977), "A branch and bound algorithm for feature subset selection".

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_wine
    >>> X, cultivar = load_wine(return_X_y=True)
    >>> pt.select_features(X, cultivar, 3).columns
    [6, 9, 12]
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
