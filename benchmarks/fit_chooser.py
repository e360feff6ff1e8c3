"""Fits the automatic rule's weights, and reports them cross-validated by set.

    python -m benchmarks.fit_chooser --data DIR [--write] [--judge] [--ablate] [--cache FOLDER]
                                     [--only KIND]

First a logistic model of which borders are real; then the weights of the measures, so that a
softmax over the proposals has the greatest expected adjusted Rand index.
"""

import argparse
import json
import pickle
import tempfile
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

import partita as pt
from benchmarks import corpus, embedded, mixed_corpus
from benchmarks.harness import header, row
from partita.data.rows import as_rows, blank_rows
from partita.search.problem import Problem
from partita.selection.auto import AUTO, scorer
from partita.selection.auto.borders import SIGNS
from partita.selection.auto.families import propose
from partita.selection.auto.measures import MEASURES, Field, real_borders
from partita.selection.auto.mixed.handling import MIXED  # noqa: F401  It adds to MEASURES.
from partita.selection.auto.mixed.recognise import is_mixed
from partita.selection.auto.rule import finishing_sample, handling_of
from partita.selection.choice import Counts

FOLDS = 5
#: How much one set of each kind counts.
KINDS = {
    "shapes": 1.5,
    "tables": 1.5,
    "classic": 3.0,
    "other real": 1.0,
    "drawn": 0.4,
    "generated shapes": 0.5,
    "generated tables": 0.5,
    "mixed": 1.5,
    "other mixed": 1.0,
    "drawn mixed": 0.4,
    "recoded": 0.4,
    "generated mixed": 0.5,
    **embedded.KINDS,
}
# As in the suite, a table whose classes no proposal comes near says nothing about choosing.
_LEAST_HINDSIGHT = 0.3
_WEIGHT_OF_K_GIVEN, _RIDGE, _IMITATION = 0.5, 4e-4, 0.02


class Surveyed(NamedTuple):
    kind: str
    name: str
    fold: int
    #: Which set of weights it is scored by.
    regime: str
    field: Field
    #: [proposal, reference]: the adjusted Rand index.
    truth: np.ndarray
    #: For each cluster in the field's borders: whether its rival is of another class, or NaN.
    real: np.ndarray
    #: How many proposals were made with k unknown. The rest are for the references' own k.
    unasked: int
    counts: list[int]


class Question(NamedTuple):
    """One choice to make: among `allowed`, with `field` as the witnesses."""

    of: Surveyed
    k_given: bool
    field: Field
    allowed: np.ndarray
    truth: np.ndarray

    @property
    def weight(self):
        return KINDS[self.of.kind] * (
            _WEIGHT_OF_K_GIVEN / len(self.of.counts) if self.k_given else 1
        )


def fold_of(parent: str) -> int:
    return zlib.crc32(parent.encode()) % FOLDS


def cases(data):
    real = [*corpus.suite(data, "tables"), *corpus.classic(data), *corpus.other_real()]
    drawn = [case for parent in real for case in corpus.drawn_from(parent, 3)]
    generated = [*corpus.generated_shapes(143), *corpus.generated_tables(63)]
    return [*corpus.suite(data, "shapes"), *real, *drawn, *generated, *mixed_corpus.cases(data)]


def survey_of(cache: Path, case: corpus.Case) -> Surveyed:
    path = cache / f"{case.kind} {case.name}.pickle"
    if not path.exists():
        with pt.thread_limit(1):
            path.write_bytes(pickle.dumps(tuple(_surveyed(case))))
    return Surveyed(*pickle.loads(path.read_bytes()))


def _field_of(case):
    rows = as_rows(case.rows, allow_missing=True)
    problem = Problem(rows, 1, AUTO, mixed=is_mixed(rows)).where(~blank_rows(rows.values))
    how = handling_of(problem)
    survey = how.surveyed(problem, Counts(), finishing_sample(problem, 0))
    unasked = len(survey.proposals)
    survey.propose(case.counts) if problem.mixed else propose(survey, case.counts)
    field = how.decision(survey, Counts(), 0, bool).field
    kept = np.flatnonzero(~blank_rows(rows.values))[survey.drawn.positions]
    return survey, unasked, field, kept


def _surveyed(case):
    made = embedded.surveyed if case.kind in embedded.KINDS else _field_of
    survey, unasked, field, kept = made(case)
    references = [each[kept] for each in case.references]
    labellings = [survey.proposals[at].labels for at in np.unique(field.entries, True)[1]]
    rivals = np.split(field.borders.rivals, field.borders.starts[1:])
    tables = [[_table(labels, reference) for reference in references] for labels in labellings]
    truth = np.array([[_adjusted_rand(table[:, 1:]) for table in each] for each in tables])
    real = np.concatenate([*map(_are_real, tables, rivals)])
    facts = case.kind, case.name, fold_of(case.parent), survey.kind
    return Surveyed(*facts, field, truth[field.entries], real, unasked, case.counts)


def _table(labels, reference):
    """Clusters by classes. The first class is noise."""
    width = reference.max() + 2
    return np.bincount(
        labels * width + reference + 1, minlength=(labels.max() + 1) * width
    ).reshape(-1, width)


def _adjusted_rand(table):
    both, first, second, every = (
        (counts * (counts - 1.0)).sum()
        for counts in (table, table.sum(0), table.sum(1), table.sum())
    )
    chance = first * second / every
    return (both - chance) / max((first + second) / 2 - chance, 1e-9)


def _are_real(tables, rivals):
    unlike = np.full(len(rivals), np.nan)
    for table in tables:
        known = 2 * table[:, 0] < table.sum(axis=1)
        classes = table[:, 1:] / np.maximum(np.linalg.norm(table[:, 1:], axis=1, keepdims=True), 1)
        apart = 1 - (classes * classes[rivals]).sum(axis=1)
        unlike = np.fmax(unlike, np.where(known & known[rivals], apart, np.nan))
    return unlike.round()


def questions(sets, without=lambda way: False):
    for each in sets:
        field = each.field
        kept = ~np.array([*map(without, field.ways)])
        free = kept & (np.arange(len(kept)) < each.unasked)
        open_field = field.among(np.flatnonzero(free))
        yield Question(each, False, open_field, np.arange(free.sum()), each.truth[free].max(axis=1))
        for reference, k in enumerate(each.counts):
            some = free | (kept & (field.ks == k))
            witnesses = (
                open_field if some.sum() == free.sum() else field.among(np.flatnonzero(some))
            )
            if len(allowed := np.flatnonzero(witnesses.ks == k)):
                yield Question(each, True, witnesses, allowed, each.truth[some][allowed, reference])


def fitted_borders(sets, signs):
    known = [~np.isnan(each.real) for each in sets]
    rows = np.concatenate([each.field.borders.signs for each in sets])[np.concatenate(known)]
    real = np.concatenate([each.real[some] for each, some in zip(sets, known, strict=True)])
    shares = [each.field.borders.shares[some] for each, some in zip(sets, known, strict=True)]
    weights = np.concatenate(
        [KINDS[e.kind] * s / s.sum() for e, s in zip(sets, shares, strict=True)]
    )
    drawn = np.random.default_rng(0).choice(len(real), 30_000, p=weights / weights.sum())
    columns = [SIGNS.index(name) for name in signs]
    model = LogisticRegression(solver="newton-cholesky").fit(rows[drawn][:, columns], real[drawn])
    return {"constant": model.intercept_[0], **dict(zip(signs, model.coef_[0], strict=True))}


def measured(question, borders, names):
    real = real_borders(question.field.borders, borders)
    table = np.column_stack([MEASURES[name](question.field, real) for name in names])
    return table[question.allowed] - table[question.allowed].mean(axis=0)


def fitted_measures(asked, tables):
    """A little imitation of the best proposals keeps the fit away from poor local optima."""
    lengths = np.array([len(table) for table in tables])
    starts, cells = np.cumsum(lengths) - lengths, np.concatenate(tables)
    scales, truth = cells.std(axis=0) + 1e-9, np.concatenate([each.truth for each in asked])
    weights = np.repeat([each.weight for each in asked], lengths) / sum(q.weight for q in asked)
    cells = cells / scales

    def summed(values):
        return np.repeat(np.add.reduceat(values, starts), lengths)

    def log_softmax(scores):
        scores = scores - np.repeat(np.maximum.reduceat(scores, starts), lengths)
        return scores - np.log(summed(np.exp(scores)))

    ideal = np.exp(log_softmax(20 * truth))

    def loss(slopes):
        chances = np.exp(logs := log_softmax(cells @ slopes))
        gain = weights @ (chances * truth + _IMITATION * ideal * logs)
        pulls = chances * (truth - summed(chances * truth)) + _IMITATION * (ideal - chances)
        return _RIDGE * slopes @ slopes - gain, 2 * _RIDGE * slopes - (weights * pulls) @ cells

    return minimize(loss, np.zeros(len(scales)), jac=True, method="L-BFGS-B", tol=1e-7).x / scales


def fitted(asked, layout):
    """`layout` is like the weights, and says which signs and measures each regime has."""
    weights = {}
    for regime, parts in layout.items():
        own = [each for each in asked if each.of.regime == regime]
        own = [q for q in own if q.of.truth.max() >= _LEAST_HINDSIGHT]
        signs, names = (
            [name for name in parts["borders"] if name != "constant"],
            [*parts["measures"]],
        )
        borders = fitted_borders([each.of for each in own if not each.k_given], signs)
        slopes = fitted_measures(own, [measured(each, borders, names) for each in own])
        weights[regime] = {"borders": borders, "measures": dict(zip(names, slopes, strict=True))}
    return json.loads(json.dumps(weights), parse_float=lambda text: round(float(text), 2))


def weights_by_fold(asked, layout):
    return [fitted([q for q in asked if q.of.fold != fold], layout) for fold in range(FOLDS)]


def cross_validated(asked, layout):
    """By (kind, k given): the mean over sets, each chosen with weights that never saw it."""
    folds, best = weights_by_fold(asked, layout), defaultdict(lambda: defaultdict(lambda: -1.0))
    for each in (q for q in asked if q.of.regime in layout):
        scores = scorer.scores_of(each.field, folds[each.of.fold][each.of.regime])
        ranking = scorer.by_expected_agreement(each.field, each.allowed, scores)
        found, by_set = (
            each.truth[each.allowed == ranking.order[0]][0],
            best[each.of.kind, each.k_given],
        )
        by_set[each.of.name] = max(by_set[each.of.name], found)
    return {key: np.mean([*by_set.values()]) for key, by_set in best.items()}


def show(title, means):
    kinds = [kind for kind in KINDS if (kind, False) in means]
    row(title, *(f"{means[kind, False]:.3f} / {means[kind, True]:.3f}" for kind in kinds))


def ablate(sets, layout):
    asked = [*questions(sets)]
    for part in ("measures", "borders"):
        for name in dict.fromkeys(name for each in layout.values() for name in each[part]):
            less = {
                regime: {**parts, part: [other for other in parts[part] if other != name]}
                for regime, parts in layout.items()
            }
            if name != "constant":
                show(f"without `{name}`", cross_validated(asked, less))
    ways = sorted({way.removesuffix(", second view") for each in sets for way in each.field.ways})
    for words in dict.fromkeys([*(way.partition(",")[0] for way in ways), *ways, "second view"]):
        fewer = questions(
            sets, lambda way, words=words: way.startswith(words) or way.endswith(", " + words)
        )
        show(f"without {words}", cross_validated([*fewer], layout))


def judge(data, folds, layout):
    """`cluster` itself, each set with the weights that never saw it."""
    header("sets", "k unknown", "k given", "best of three", "two seeds agree")
    groups = [corpus.suite(data, "shapes"), corpus.suite(data, "tables"), corpus.classic(data)]
    groups = groups * bool({*layout} - {"mixed", "embeddings"})
    groups += [embedded.suite(data)] * ("embeddings" in layout)
    groups += [mixed_corpus.suite(data), mixed_corpus.other_real()] * ("mixed" in layout)
    with ProcessPoolExecutor() as pool:
        for cases in map(list, groups):
            scores = np.array([*pool.map(partial(_judged, folds), cases)])
            row(cases[0].kind, *scores.mean(axis=0).round(3))


def _judged(folds, case):
    weights = folds[fold_of(case.parent)]
    with pt.thread_limit(1), mock.patch.object(scorer, "weights_for", weights.get):
        *scores, result = corpus.judged(case)
        return *scores, corpus.agreement(
            result.labels, pt.cluster(case.rows, missing=case.missing, seed=1).labels
        )


def all_sets(data, cache, layout):
    def is_wanted(case):
        mixed = is_mixed(as_rows(case.rows, allow_missing=True))
        # What was drawn from a mixed table may have only numbers, and gaps.
        usable = mixed or case.missing == "error"
        return usable and any((regime == "mixed") == mixed for regime in of_tables)

    of_tables = [regime for regime in layout if regime != "embeddings"]
    wanted = [*filter(is_wanted, cases(data))] if of_tables else []
    wanted += embedded.cases(data) if "embeddings" in layout else []
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        (folder := cache or Path(scratch)).mkdir(exist_ok=True)
        return [*pool.map(partial(survey_of, folder), wanted, chunksize=4)]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder of benchmark sets")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the surveys between runs")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    parser.add_argument("--judge", action="store_true", help="cross-validate `cluster` itself")
    parser.add_argument("--ablate", action="store_true", help="leave out each part in turn")
    parser.add_argument("--only", action="append", help="a kind of weights; the rest stay")
    arguments = parser.parse_args()
    current = json.loads(scorer.WEIGHTS_FILE.read_text())
    layout = {regime: current[regime] for regime in arguments.only or current}
    sets = all_sets(arguments.data, arguments.cache, layout)
    header("k unknown / k given", *(kind for kind in KINDS if any(s.kind == kind for s in sets)))
    show("cross-validated", cross_validated([*questions(sets)], layout))
    if arguments.write:
        scorer.WEIGHTS_FILE.write_text(
            json.dumps(current | fitted([*questions(sets)], layout), indent=2) + "\n"
        )
    if arguments.judge:
        folds = [current | each for each in weights_by_fold([*questions(sets)], layout)]
        judge(arguments.data, folds, layout)
    if arguments.ablate:
        ablate(sets, layout)


if __name__ == "__main__":
    main()
