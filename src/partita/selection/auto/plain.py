"""Tables that leave nothing to choose: they get k-means on the standardised columns."""

from dataclasses import replace
from functools import partial

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.distinct import distinct_rows
from partita.search.kmeans import J_W
from partita.search.problem import Problem
from partita.search.solve import solve
from partita.selection.auto.atoms import atoms_in
from partita.selection.auto.sample import Drawn
from partita.selection.auto.views import View, views_of
from partita.selection.choice import Choice, Counts

_LEAST_ROWS = 3
_ONE_GROUP = "There are no clusters: the rows form one group."


def plain_choice(
    problem: Problem, counts: Counts, drawn: Drawn, needed: bool = False
) -> Choice | None:
    """None if the table is worth a survey, unless a choice is `needed` because that gave none."""
    atoms = atoms_in(drawn.rows[:, drawn.useful]) if len(drawn.useful) else 1
    if not (found := plain_count(problem, counts, atoms, len(drawn.rows), needed)):
        return None
    (k, why), view = found, View("", (), np.ones(0, bool))
    if len(drawn.useful):
        view = views_of(drawn.rows[:3000], drawn.useful, max(2, k - 1)).plain
    rows = problem.rows.changed(partial(_seen, view), renamed=True)
    if not view.steps or distinct_rows(rows, k) < k:
        rows, view = problem.rows, replace(view, steps=())
    centres = None if problem.start_centres is None else frozen(view.apply(problem.start_centres))
    solution = solve(replace(problem, rows=rows, k=k, criterion=J_W, start_centres=centres))
    return Choice(k, "j_w", "euclidean", replace(solution, centres=None), view.steps, (), why)


def _seen(view: View, cells: Array) -> Array:
    return frozen(view.apply(cells))


def plain_count(
    problem: Problem, counts: Counts, atoms: int, n: int, needed: bool
) -> tuple[int, str] | None:
    """k and the reason, for a sample of n rows."""
    if atoms > 1 and (counts.open_ended or atoms in counts.ks) and problem.min_size == 1:
        return atoms, f"The rows are copies of {atoms} distinct ones, and each is a cluster."
    k = counts.least
    if atoms != 1 and n >= _LEAST_ROWS * max(k, 2) and not needed:
        return None
    why = f"There are too few rows to fit the shapes of {k} clusters, so it used k-means."
    return k, _ONE_GROUP if k == 1 else why
