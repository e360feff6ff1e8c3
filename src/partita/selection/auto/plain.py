"""Tables that leave nothing to choose: they get k-means on the standardised columns."""

from dataclasses import replace

import numpy as np

from partita.blocks.kernel import frozen
from partita.data.distinct import distinct_rows
from partita.data.rows import Rows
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
    cells, k = drawn.rows[:, drawn.useful], counts.least
    why = f"There are too few rows to fit the shapes of {k} clusters, so it used k-means."
    atoms = atoms_in(cells) if len(drawn.useful) else 1
    if atoms > 1 and (counts.open_ended or atoms in counts.ks) and problem.min_size == 1:
        k, why = atoms, f"The rows are copies of {atoms} distinct ones, and each is a cluster."
    elif atoms != 1 and len(cells) >= _LEAST_ROWS * max(k, 2) and not needed:
        return None
    view = View("", (), np.ones(0, bool))
    if len(drawn.useful):
        view = views_of(drawn.rows[:3000], drawn.useful, max(2, k - 1)).plain
    rows = Rows.of(problem.rows.map(lambda cells: frozen(view.apply(cells))))
    if not view.steps or distinct_rows(rows, k) < k:
        rows, view = problem.rows, replace(view, steps=())
    centres = None if problem.start_centres is None else frozen(view.apply(problem.start_centres))
    solution = solve(replace(problem, rows=rows, k=k, criterion=J_W, start_centres=centres))
    why = _ONE_GROUP if k == 1 else why
    return Choice(k, "j_w", "euclidean", replace(solution, centres=None), view.steps, (), why)
