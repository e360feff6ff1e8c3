"""The survey of a mixed table: mixed mixtures, the mixed distance, and the numbers alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.distinct import distinct_rows
from partita.data.gaps import learnable
from partita.data.rows import Rows
from partita.models.parts import Rule
from partita.models.transforms import Select
from partita.search.mixture.mixed import Ladder, MixedFit, Table, embedded, refine
from partita.search.mixture.mixed.embedding import embedding_of
from partita.search.mixture.mixed.population import is_one_population
from partita.search.problem import Problem
from partita.selection.auto.columns import useful_columns
from partita.selection.auto.decision import Decision
from partita.selection.auto.exploring import explore, usual_counts
from partita.selection.auto.families import CHEAP_ROUNDS, ROUNDS, fills_every_cluster, propose
from partita.selection.auto.families.neighbours import TIED_WAY
from partita.selection.auto.mixed.sample import first_steps
from partita.selection.auto.sample import Drawn
from partita.selection.auto.survey import Family, Proposal, Scene, Survey
from partita.selection.auto.views import View, Views, views_of
from partita.selection.choice import Counts

#: How the ways of the mixed mixtures start, and those of the proposals from the numbers alone.
MIXED, NUMBERS = "mixed, ", "numbers, "
#: It is the survey that fits them, since the mixed distance follows from them.
MIXTURE = Family("mixture", lambda *_: [])

_ROWS = {"quick": 1000, "normal": 2000, "thorough": 6000}
_FURTHER_COUNTS, _MOST_COUNTS, _ROWS_PER_CLUSTER = (14, 16, 20, 25, 32, 40, 50), 24, 10
_BEYOND, _LEAST_MOST = 2, 5
_MANY, _RISING, _HALVINGS = 10, 0.02, 2
# In log-likelihood per row.
_LEAST_GAIN = 0.005
_GAUSSIAN_AXES, _MOST_GAPS = 10, 0.3
# In standard deviations: far above rounding error, and far below any real difference.
_NUDGE = 1e-6
_DESCRIPTIONS = {
    "diagonal": "latent classes",
    "tied": "latent classes in which the numbers are correlated alike",
    "full": "latent classes with correlations of their own",
}


class MixedSurvey(Survey):
    def __init__(self, problem: Problem, drawn: Drawn, counts: Counts, least: int) -> None:
        steps, self.schema = first_steps(drawn, problem.rows.schema)
        drawn = drawn.first(max(_ROWS[problem.effort], least))
        given = View("the columns that tell them apart", steps, np.zeros(problem.rows.d, bool))
        #: The rows with their levels and gaps, as the mixed mixtures take them.
        self.given = Scene(given, given.apply(drawn.rows), drawn.weights)
        self.table = Table(self.given.cells, self.schema, drawn.weights)
        self._ladder = Ladder(self.table, problem.effort, np.random.default_rng(problem.seed))
        # With k limited, many more clusters than that are no witnesses to the choice. A single
        # form leaves no choice, and needs only the rung from which to descend.
        beyond = _BEYOND if self._ladder.forms[1:] else 1
        most = max(counts.most + beyond, _LEAST_MOST)
        self._usual = [k for k in usual_counts(len(drawn.rows)) if k <= most]
        self.fits = self._ladder.climb([1, *self._usual])
        super().__init__(drawn, self._views(), problem.effort, problem.seed)
        self.kind = "mixed"
        self.fit_of: dict[Proposal, MixedFit] = {}
        #: The survey that the numbers would get by themselves, and where its proposals are here.
        self.numbers = self._of_numbers(counts.least)
        self.adopted: list[int] = []
        self._needs_neighbours = bool(counts.ks[1:]) or not self._has_latent_classes(counts.least)

    def explore(self, counts: Counts) -> None:
        ks = counts.ks[:: 1 + (len(counts.ks) - 1) // _MOST_COUNTS] * (not counts.open_ended)
        if self.numbers:
            explore(self.numbers, counts)
            self.hinted_k = self.numbers.hinted_k
        self.propose([*self._usual, *ks])
        for k in _FURTHER_COUNTS if counts.open_ended else ():
            if _ROWS_PER_CLUSTER * k > self.n or not self._is_rising():
                break
            self.propose([k], CHEAP_ROUNDS)
        if counts.open_ended:
            self._fill_in_around_the_best()

    def propose(self, ks: Sequence[int], rounds: Sequence[Sequence[Family]] = ROUNDS) -> None:
        """The numbers alone get these `rounds`."""
        # The jitter would let the other families part rows that are equal.
        distinct = distinct_rows(Rows.of(self.given.cells), max(ks, default=1))
        ks = [k for k in ks if k <= distinct]
        self.fits += self._ladder.climb(k for k in ks if k < self.n)
        known = set(self.fit_of.values())
        self._add([fit for fit in self.fits if fit.k > 1 and fit not in known])
        if self._needs_neighbours:
            propose(self, ks, CHEAP_ROUNDS)
        if self.numbers:
            propose(self.numbers, ks, rounds)
            for each in self.numbers.proposals[len(self.adopted) :]:
                self.adopted.append(len(self.proposals))
                self.proposals.append(replace(each, way=NUMBERS + each.way))
                # Its own starts may follow a category, and miss a border that the numbers show.
                if each.way == TIED_WAY:
                    self._replace_by(self._ladder.improved("tied", each.labels, each.k))

    @cached_property
    def by_numbers(self) -> Decision | None:
        """What the numbers would decide by themselves."""
        return Decision(self.numbers, Counts(), 0, lambda _: True) if self.numbers else None

    def start_from(self, labels: Array, k: int) -> None:
        given = self.given.cells, self.schema, self.given.weights, labels, k
        self._add([refine(*given, form) for form in self._ladder.forms])

    def proposal_of(self, fit: MixedFit) -> Proposal:
        def rule_for(cells: Array, weights: Array, labels: Array) -> Rule:
            if cells is self.given.cells and labels is fit.labels:
                return embedded(fit)
            return embedded(refine(cells, self.schema, weights, labels, labels.max() + 1, fit.form))

        way, description = MIXED + fit.form, _DESCRIPTIONS[fit.form]
        return Proposal(MIXTURE, way, self.given, fit.labels, fit.k, description, rule_for)

    def _cells_in(self, view: View) -> Array:
        """Many rows are equally far apart. Rounding, and so spelling, must not decide the ties."""
        cells = super()._cells_in(view)
        return cells + np.random.default_rng(0).normal(0, _NUDGE, cells.shape)

    def _has_latent_classes(self, k: int) -> bool:
        """Whether it has levels alone, and k classes that are no slices. Neighbours add nothing."""
        fits = [fit for fit in self.fits if fit.k == k and self._beats_one_cluster(fit)]
        if not fits or not all(feature.is_coarse for feature in self.table.features):
            return False
        return not is_one_population(self.fits, fits[0], np.random.default_rng(self.seed))

    def _beats_one_cluster(self, fit: MixedFit) -> bool:
        return fit.bic > max(one.bic for one in self.fits if one.k == 1) + _LEAST_GAIN

    def _is_rising(self) -> bool:
        """Whether the last quarter of the k so far has added much to what clusters gain.

        It goes by ICL, since BIC also rises with slices of the clusters that were found.
        """
        most = max(fit.k for fit in self.fits)
        bests = [max(f.icl for f in self.fits if f.k <= k) for k in (1, max(0.75 * most, 1), most)]
        return most >= _MANY and bests[2] - bests[1] > _RISING * (bests[2] - bests[0])

    def _add(self, fits: list[MixedFit]) -> None:
        for fit in fits:
            if fills_every_cluster(proposal := self.proposal_of(fit)):
                self.proposals.append(proposal)
                self.fit_of[proposal] = fit

    def _fill_in_around_the_best(self) -> None:
        """Past ten, the k that are tried leave gaps. Halving them finds the peak of ICL."""
        for _ in range(_HALVINGS):
            best, tried = max(self.fits, key=lambda fit: fit.icl).k, {f.k for f in self.fits}
            if best < _MANY or best == max(tried):
                return
            below, above = max(k for k in tried if k < best), min(k for k in tried if k > best)
            self.propose(
                sorted({(below + best) // 2, (best + above + 1) // 2} - tried), CHEAP_ROUNDS
            )

    def _replace_by(self, fit: MixedFit | None) -> None:
        """In the place of the proposal of its form and k."""
        if fit and fills_every_cluster(proposal := self.proposal_of(fit)):
            for old in self.made(fit.k, proposal.way):
                self.proposals[self.proposals.index(old)] = proposal
                self.fits[self.fits.index(self.fit_of.pop(old))] = self.fit_of[proposal] = fit

    def _views(self) -> Views:
        """The mixed distance has only the columns that some form's best mixture has a use for."""
        bests = {fit.form: fit for fit in sorted(self.fits, key=lambda fit: fit.bic)}
        # A fit that gains nothing may rest on any column, and slices would be cut along that alone.
        useful = [(fit.gains > 0) & self._beats_one_cluster(fit) for fit in bests.values()]
        telling = np.any(useful, axis=0)
        # Nor may slices lose some of the columns that go together. Diagonal clusters gain in all.
        if telling.any() and bests["diagonal"].bic > self.fits[0].bic + _LEAST_GAIN:
            telling |= bests["diagonal"].gains > 0
        step = embedding_of(self.table, 1.0 * (telling | ~telling.any()))
        d, steps = step.width_after(0), (*self.given.view.steps, step)
        whole = View("standardised numbers and indicators of levels", steps, np.zeros(d, bool))
        leading = whole.then(Select(np.arange(min(d, _GAUSSIAN_AXES))), whole.description)
        return Views((leading,), (whole,))

    def _of_numbers(self, least_k: int) -> Survey | None:
        """Gaps are filled for the survey alone. The rules that it gives leave them out."""
        full = (f for f in self.table.features if (f.places < 0).mean() < _MOST_GAPS)
        columns = np.array(sorted(f.position for f in full if not f.is_coarse), np.intp)
        if len(columns) < 2:
            return None
        given = Rows.of(frozen(self.drawn.rows[:, columns]))
        cells = learnable(given, np.ones(self.n, bool), fill=True)[0].array
        # A row with no number borrows another's: at the mean, such rows would fill a valley.
        blank = np.isnan(cells).any(axis=1)
        cells = cells[np.where(blank, np.resize(np.flatnonzero(~blank), self.n), np.arange(self.n))]
        rows = np.nan_to_num(self.drawn.rows)
        rows[:, columns] = cells
        drawn = self.drawn._replace(rows=rows, useful=columns[useful_columns(cells)])
        views = views_of(rows, drawn.useful, max(2, least_k - 1))
        return Survey(drawn, views, self.effort, self.seed)


def surveyed(
    problem: Problem, counts: Counts, drawn: Drawn, least: int = 0, _: object = None
) -> MixedSurvey:
    survey = MixedSurvey(problem, drawn, counts, least)
    if problem.start_labels is not None:
        survey.start_from(problem.start_labels[survey.drawn.positions], counts.least)
    elif problem.start_centres is not None:
        survey.start_from(survey.main.nearest(problem.start_centres), counts.least)
    else:
        survey.explore(counts)
    return survey
