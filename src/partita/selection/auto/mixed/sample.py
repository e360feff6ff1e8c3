"""A sample of mixed rows, in a random order that follows from their cells."""

import numpy as np

from partita.data.rows import dense
from partita.data.schema import Schema
from partita.models.parts import Step
from partita.search.mixture.mixed.columns import features_of
from partita.search.mixture.mixed.dummies import dummies_in
from partita.search.problem import Problem
from partita.selection.auto.sample import Drawn, told_apart, with_lowest_keys


def drawn_from(problem: Problem, size: int) -> Drawn:
    """Copies of a row all stay, since among few levels rows repeat by themselves."""
    n = problem.rows.n
    positions = with_lowest_keys(problem, size) if n > size else np.arange(n)
    rows = np.asarray(dense(problem.rows.values[positions]), np.float64)
    weights = np.ones(len(rows)) if problem.weights is None else problem.weights[positions]
    features, keys = features_of(rows, problem.rows.schema.categories)
    order = np.lexsort((weights, keys))
    order = order[np.argsort(told_apart(keys[order]), kind="stable")]
    useful = np.array(sorted(feature.position for feature in features), np.intp)
    return Drawn(rows[order], weights[order], positions[order], useful, min(size / n, 1))


def first_steps(drawn: Drawn, schema: Schema) -> tuple[tuple[Step, ...], Schema]:
    """What comes before any model of the rows, and the columns that it leaves."""
    step = dummies_in(drawn.rows)
    return ((step,), step.schema_after(schema)) if step else ((), schema)
