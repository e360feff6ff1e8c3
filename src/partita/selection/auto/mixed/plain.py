"""Mixed tables that leave nothing to choose: they get k-means on the mixed distance."""

import numpy as np

from partita.blocks.kernel import frozen
from partita.data.distinct import distinct_rows
from partita.data.rows import Rows
from partita.models.model import Model
from partita.search.kmeans import J_W
from partita.search.mixture.mixed import Table
from partita.search.mixture.mixed.embedding import embedding_of
from partita.search.problem import Problem
from partita.search.solve import solve
from partita.selection.auto.atoms import atoms_in
from partita.selection.auto.mixed.all_rows import on_all_rows
from partita.selection.auto.mixed.sample import first_steps
from partita.selection.auto.plain import plain_count
from partita.selection.auto.sample import Drawn
from partita.selection.auto.views import View
from partita.selection.choice import Choice, Counts

# Two categories that restate each other have few distinct rows too.
_WITNESSES = 3


def plain_choice(
    problem: Problem, counts: Counts, drawn: Drawn, needed: bool = False
) -> Choice | None:
    """None if the table is worth a survey, unless a choice is `needed` because that gave none."""
    steps, schema = first_steps(drawn, problem.rows.schema)
    values = View("", steps, np.zeros(0, bool)).apply(drawn.rows)
    cells = values[:, np.fmin.reduce(values) < np.fmax.reduce(values)]
    many_valued = any(len(np.unique(values[:, at])) > 2 for at in schema.categories)
    if np.isnan(cells).any() or (many_valued and cells.shape[1] < _WITNESSES):
        atoms = 0
    else:
        atoms = atoms_in(cells) if cells.shape[1] else 1
    if not (found := plain_count(problem, counts, atoms, len(cells), needed)):
        return None
    (k, why), table = found, Table(values, schema, drawn.weights, restatements=True)
    steps = (*steps, step := embedding_of(table, np.ones(schema.width)))
    rows = Rows.of(frozen(step.apply(values)))
    if distinct_rows(rows, k) < k:
        rows = Rows.of(frozen(rows.array + np.linspace(0, 1e-6, rows.n)[:, None]))
    rule = solve(Problem(rows, k, J_W, frozen(drawn.weights), seed=problem.seed)).rule
    solution = on_all_rows(problem, Model(k, problem.rows.schema, steps, rule), "j_w")
    return Choice(k, "j_w", "euclidean", solution, steps, (), why)
