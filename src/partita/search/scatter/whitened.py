"""The criteria under W, or under each cluster's own scatter: which rows are searched, and how."""

from dataclasses import replace

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.blocks.runner import per_row
from partita.data.positions import subsample
from partita.data.rows import dense
from partita.models.centres import NearestCentre
from partita.search.finishing import finish
from partita.search.kmeans.effort import Budget
from partita.search.optimum import MOST_PASSES, Found, Optimum, searched
from partita.search.problem import Problem
from partita.search.sampling import Sample, sized_sample, whole
from partita.search.scatter.all_rows import AllRows
from partita.search.scatter.effort import budget, review, second_budget
from partita.search.scatter.landscape import ScatterLandscape
from partita.search.scatter.objective import Objective, Totals, totals_of
from partita.search.scatter.outcome import Form
from partita.search.scatter.pooled import Pooled
from partita.search.scatter.review import Review, reviewed
from partita.search.scatter.separate import Separate
from partita.search.scatter.starts import start_groups
from partita.search.sizes import Sizes
from partita.search.strategy import explore
from partita.summaries.scatter import scatter
from partita.summaries.span import Span

# A sample's optima leave doubt if their costs differ by this share.
_DOUBT, _HANDOVERS = 1e-4, 0.3
_ONE_AXIS = 0.8

#: Clusters of some whitened rows, with the objective that places other rows among them.
_Fit = tuple[Objective, Totals]


def search_whitened(form: Form, problem: Problem, span: Span) -> Found:
    n, k = problem.rows.n, problem.k
    allowed, labels = budget(problem.effort, n, span.rank, k), start_labels(problem, span)
    further = None
    if labels is None and not (problem.sizes.are_tight(n, k) or problem.max_passes):
        further = review(problem.effort, n, span.rank, k, form.sphering == "each")
    if n <= allowed.rows and not further:
        return searched(_landscape(form, problem, span, allowed), allowed.plan, problem, labels)
    total_weight = n if problem.weights is None else problem.weights.sum()
    everything = AllRows(problem, _objective(form, np.eye(span.rank), total_weight), span.whiten)
    if labels is None:
        labels = _labels_from_samples(form, problem, span, everything, further)
    everything.start_from(labels)
    if form.sphering == "each" and everything.level == np.inf:
        everything.start_from(_unflattened(everything.labels, problem, span))
    least_gain = allowed.final_tolerance * span.rank
    least_gain *= total_weight if form.sphering == "each" else 1
    return finish(everything, span.rank, least_gain, problem.max_passes or MOST_PASSES)[0]


def _labels_from_samples(
    form: Form, problem: Problem, span: Span, everything: AllRows, further: Review | None
) -> Array:
    allowed = budget(problem.effort, problem.rows.n, span.rank, problem.k)
    landscape = _landscape(form, problem, span, allowed, not further)
    optima = explore(landscape, allowed.plan, problem.seed)
    found = [each.labels for each in optima]
    fits = [(landscape.objective, landscape.totals(each)) for each in found]
    if sliced := further and reviewed(problem, span, form, landscape.rows, found, further):
        fits.insert(0, _fit_of(form, *sliced, problem.k))
    if form.sphering == "each" and problem.effort != "quick":
        candidates = [everything.nearest(*fit) for fit in fits]
        if problem.rows.n <= allowed.rows:  # Placed anew, a nearly flat cluster may be quite flat.
            candidates += found
        if not sliced:  # The search for det W finds slices too, in more columns.
            candidates.append(search_whitened(Form("within"), problem, span).labels)
        return min(candidates, key=everything.level_of)
    best = everything.nearest(*fits[0])
    in_doubt = further and 0 < optima[0].cost < optima[-1].cost * (1 - _DOUBT)
    # Under a trace the review only turns slices, so it has not settled clusters of other kinds.
    if in_doubt and (not sliced or (form.trace and not _are_slices(fits[0][1]))):
        again = everything.nearest(*_searched_again(form, problem, span, fits))
        return min(best, again, key=everything.level_of)
    return best


def _are_slices(totals: Totals) -> bool:
    """Whether clusters of whitened rows differ along little more than one axis."""
    between = np.linalg.eigvalsh((totals.means.T * totals.masses) @ totals.means)
    return bool(between[-1] > _ONE_AXIS * between.sum())


def _unflattened(labels: Array, problem: Problem, span: Span) -> Array:
    """A cluster that is flat has no value, so each is dealt a few random rows."""
    dealt = subsample(len(labels), 2 * (span.rank + 1) * problem.k, problem.seed)
    labels[dealt] = np.arange(len(dealt)) % problem.k
    return labels


def _fit_of(form: Form, rows: Sample, labels: Array, k: int) -> _Fit:
    objective = _objective_of(form, rows)
    return objective, totals_of(rows, labels, k, objective.needs_products)


def _objective_of(form: Form, rows: Sample) -> Objective:
    return _objective(form, (rows.values.T * rows.weights) @ rows.values, rows.weights.sum())


def _searched_again(form: Form, problem: Problem, span: Span, fits: list[_Fit]) -> _Fit:
    """On more rows, and for longer, from these fits and from fresh starts."""
    allowed = second_budget(problem.effort, problem.rows.n, span.rank, problem.k)
    landscape = replace(_landscape(form, problem, span, allowed, False), handovers=_HANDOVERS)

    def settled(fit: _Fit) -> Optimum:
        costs = fit[0].placing_costs(landscape.rows.values, fit[1])
        return landscape.settle(costs.argmin(axis=1).astype(np.int32))

    best = explore(landscape, allowed.plan, problem.seed + 1, run(settled, fits))[0]
    return landscape.objective, landscape.totals(best.labels)


def _objective(form: Form, total: Array, total_weight: float) -> Objective:
    if form.sphering == "each":
        return Separate(len(total), total_weight)
    return Pooled(form.trace, total)


def _landscape(
    form: Form, problem: Problem, span: Span, allowed: Budget, slices: bool = True
) -> ScatterLandscape:
    """On all rows, or on a sample if they are more than is `allowed`."""
    if problem.rows.n <= allowed.rows:
        rows, sizes = whole(dense(problem.rows.values), problem.weights), problem.sizes
    else:
        rows, sizes = sized_sample(problem, allowed.rows, span.whiten)
    rows = rows._replace(values=frozen(span.whiten(rows.values)))
    objective = _objective_of(form, rows)
    sizes = Sizes(*(max(limit, float(objective.least_size)) for limit in sizes))
    # Determinants too favour slices, once there are several clusters for each axis.
    one_axis = slices and (form.trace or problem.k >= 2 * span.rank)
    starts = start_groups(rows, span.whitening, problem.k, allowed.plan.starts, one_axis)
    passes = problem.max_passes or MOST_PASSES
    return ScatterLandscape(objective, rows, problem.k, allowed.tolerance, passes, sizes, starts)


def start_labels(problem: Problem, span: Span | None) -> Array | None:
    """Given labels, with the nearest centre for rows that have none."""
    values, labels, centres = problem.rows.values, problem.start_labels, problem.start_centres
    if labels is not None and labels.min() >= 0:
        return labels.astype(np.int32)
    if labels is not None:
        centres = scatter(values, frozen(labels), problem.k, problem.weights).moments.means
    if centres is None:
        return None
    view = dense if span is None else span.whiten
    rule = NearestCentre(view(centres))
    nearest = per_row(lambda block: rule.assign(view(block)), [values], rule.row_cost())
    return nearest if labels is None else np.where(labels < 0, nearest, labels).astype(np.int32)
