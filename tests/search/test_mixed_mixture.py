"""The mixed mixture's arithmetic, and what it must not depend on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

from benchmarks import mixed_tables as make
from partita.blocks.kernel import frozen
from partita.data.roles import assign_roles
from partita.data.rows import as_rows
from partita.data.schema import Column, Schema
from partita.models.coding import padded
from partita.models.marginals import Conditioner, gaps_in
from partita.models.model import Model
from partita.models.storage import read_model, write_model
from partita.search.mixture import mixed
from partita.search.mixture.mixed.em import EM
from partita.search.mixture.mixed.kernels import add_expected_gaps
from partita.search.mixture.mixed.sample import DOF, Table
from tests.naive import mixed as naive

FORMS = ["diagonal", "tied", "full"]


def rows_of(frame):
    return as_rows(frame, like=assign_roles(frame).schema, allow_missing=True)


def fits_of(values, schema, weights=None, ks=range(1, 6)):
    return mixed.Ladder(Table(values, schema, weights), "normal", np.random.default_rng(0)).climb(
        ks
    )


def best(values, schema, weights=None, k=None):
    fits = [fit for fit in fits_of(values, schema, weights) if k in (None, fit.k)]
    return max(fits, key=lambda fit: fit.bic)


def every_kind(n, seed=0, gaps=0.1):
    rng = np.random.default_rng(seed)
    classes = make.classes_of(rng, n, 3)
    columns = make.numbers(rng, classes, 3, 0.8, 0.3) | make.categories(rng, classes, 2, 3, 0.5)
    columns |= make.scales(rng, classes, 2) | make.amounts(rng, classes, 1)
    rows = rows_of(make.gapped(rng, columns | make.noise(rng, n, [2], 1), gaps))
    return rows.values, rows.schema, classes


@pytest.fixture(scope="module")
def table():
    return every_kind(300)


@pytest.mark.parametrize("form", FORMS)
def test_the_likelihood_is_that_of_the_known_cells(table, form):
    values, schema, classes = table
    weights = np.random.default_rng(1).uniform(0.5, 2, len(values))
    laid = Table(values, schema, weights)
    em = EM(laid, form, classes[laid.rows], 3).advance(2)
    sample, numbers = em.sample, em.numbers
    cells, model = sample.numbers.of(laid.values), (numbers.means, numbers.covariances(), DOF)
    chances = em.levels.log_probabilities.T
    densities = naive.log_densities(cells, sample.codes, em.shares, *model, chances)
    steps = ~np.isnan(cells) @ np.log(sample.steps)
    assert em.likelihood == pytest.approx(laid.weights @ (logsumexp(densities, axis=1) + steps))
    expected = softmax(densities, axis=1) * laid.weights[:, None]
    np.testing.assert_allclose(em.responsibilities[:, :3], expected, atol=1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_the_rule_gives_the_posterior(table, form):
    values, schema, classes = table
    rule = mixed.refine(values, schema, None, classes, 3, form).rule
    for rows in (values[:60], values[~np.isnan(rule.numbers.of(values)).any(axis=1)]):
        cells, codes, mixture = rule.numbers.of(rows), rule.levels.of(rows), rule.mixture
        model = mixture.shares, mixture.means, mixture.covariances(), DOF, rule.log_probabilities
        expected = softmax(naive.log_densities(cells, codes, *model), axis=1)
        np.testing.assert_allclose(rule.probabilities(rows), expected, atol=1e-9)


@pytest.mark.parametrize("matrices", [1, 2])
def test_gaps_enter_the_moments_by_their_expectations(matrices):
    rng = np.random.default_rng(0)
    cells = np.where(rng.random((40, 4)) < 0.4, np.nan, rng.normal(size=(40, 4)))
    roots, means = rng.normal(size=(matrices, 4, 6)), rng.normal(size=(2, 4))
    scales, (shares, pulls) = roots @ roots.transpose(0, 2, 1), rng.uniform(0.1, 1, (2, 40, 2))
    zeroed = np.nan_to_num(cells)
    sums, products = pulls.T @ zeroed, np.einsum("ij,ia,ib->jab", pulls, zeroed, zeroed)
    products = products if matrices == 2 else products.sum(axis=0, keepdims=True)
    given = Conditioner.of(means, np.linalg.inv(scales)), padded(shares), padded(pulls)
    added = np.zeros_like(given[0].pulled), np.zeros_like(given[0].precisions)
    add_expected_gaps(frozen(zeroed), gaps_in(np.isnan(cells)), *given, *added)
    sums += added[0].T[:2]
    products += added[1].reshape(4, 4, -1).T[:2]
    expected = [
        naive.expected_moments(cells, means[j], scales[j % matrices], shares[:, j], pulls[:, j])
        for j in range(2)
    ]
    np.testing.assert_allclose(sums, [first for first, _ in expected])
    seconds = np.array([second for _, second in expected]).reshape(matrices, -1, 4, 4).sum(axis=1)
    np.testing.assert_allclose((products + products.transpose(0, 2, 1)) / 2, seconds)


@pytest.mark.parametrize("seed", range(3))
def test_order_and_units_change_no_fit(seed):
    values, schema, _ = every_kind(200, seed)
    rng = np.random.default_rng(seed)
    changed = values.copy()
    for cells, column in zip(changed.T, schema.columns, strict=True):
        known = ~np.isnan(cells)
        if column.role == "category":
            cells[known] = rng.permutation(len(column.levels))[cells[known].astype(int)]
        else:
            cells[:] = (cells + 3) * rng.choice([1e-6, -2.5, 1e9])
    rows, columns = rng.permutation(len(values)), rng.permutation(schema.width)
    shuffled = Schema(schema.width, tuple(schema.columns[at] for at in columns))
    ours, theirs = fits_of(values, schema), fits_of(changed[rows][:, columns], shuffled)
    for one, other in zip(ours, theirs, strict=True):
        assert ari(one.labels[rows], other.labels) == 1
        assert one.bic == pytest.approx(other.bic)


def test_weights_count_and_their_scale_does_not(table):
    values, schema, classes = table
    weights = np.where(classes == 0, 4.0, 1.0)
    fit = mixed.refine(values, schema, weights, classes, 3, "tied")
    assert fit.rule.mixture.shares[0] == pytest.approx(
        np.average(classes == 0, weights=weights), 0.1
    )
    assert mixed.refine(values, schema, weights / 1e4, classes, 3, "tied").bic == pytest.approx(
        fit.bic
    )
    kept = classes > 0
    assert best(values, schema, 1.0 * kept).bic == pytest.approx(best(values[kept], schema).bic)


def test_certainty_is_calibrated_on_new_rows_with_gaps():
    values, schema, classes = every_kind(9000, gaps=0.45)
    first = best(values[:1000], schema, k=3)
    fit = mixed.refine(values[:3000], schema, None, first.rule.assign(values[:3000]), 3, first.form)
    labels = fit.rule.assign(values[3000:])
    truth = pd.crosstab(fit.labels, classes[:3000]).idxmax(axis=1).to_numpy()
    right, certainty = truth[labels] == classes[3000:], fit.rule.certainty(values[3000:], labels)
    for low, high in [(0.4, 0.7), (0.7, 0.85), (0.85, 0.95), (0.95, 1)]:
        band = (low < certainty) & (certainty <= high)
        assert right[band].mean() == pytest.approx(certainty[band].mean(), abs=0.04)


def test_an_unseen_level_is_a_gap(table):
    values, schema, _ = table
    rule, at = best(values, schema).rule, schema.categories[0]
    rows = np.repeat(values[:1], 4, axis=0)
    rows[:, at] = [np.nan, -1, 7, 1e300]
    assert len(np.unique(rule.log_odds(rows), axis=0)) == 1
    blank = np.full((1, schema.width), np.nan)
    np.testing.assert_allclose(rule.probabilities(blank)[0], rule.mixture.shares)


def test_distances_are_least_to_a_rows_own_cluster(table):
    values, schema, _ = table
    fit = best(values, schema)
    assert (fit.rule.distances(values).argmin(axis=1) == fit.labels).mean() > 0.9


@pytest.mark.parametrize("columns", [slice(None), slice(3), slice(3, 5)])
def test_it_is_saved_renumbered_and_loaded(table, columns, tmp_path):
    values, schema, classes = table
    values, named = values[:, columns], schema.columns[columns]
    schema = Schema(len(named), named)
    fit = mixed.refine(values, schema, None, classes, 3, "diagonal")
    rule = fit.rule.reordered(np.array([2, 0, 1]))
    write_model(tmp_path / "model.npz", Model(3, schema, (), rule), {})
    loaded = read_model(tmp_path / "model.npz", lambda model, _: model.rule)
    assert not loaded.holds_rows
    np.testing.assert_array_equal(loaded.assign(values), (fit.labels + 1) % 3)


def test_parts_that_point_outside_their_tables_are_refused(table):
    values, schema, _ = table
    fit = best(values, schema)
    for part in (fit.rule, mixed.embedded(fit).space):
        part.check(fit.k, schema.width)
        with pytest.raises(ValueError, match="do not exist"):
            part.check(fit.k, 2)
        broken = replace(part, levels=replace(part.levels, lookup=part.levels.lookup + 99))
        with pytest.raises(ValueError, match="do not exist"):
            broken.check(fit.k, schema.width)


def test_the_embedding_leaves_out_idle_columns():
    rng = np.random.default_rng(0)
    classes = make.classes_of(rng, 400, 3)
    columns = make.categories(rng, classes, 5, 3, 0.85) | make.noise(rng, 400, [2, 2, 3], 6)
    rows = rows_of(make.gapped(rng, columns, 0.05))
    step = mixed.embedded(best(rows.values, rows.schema)).space
    placed, others = step.apply(rows.values), rows.values.copy()
    others[:, 5:] = others[::-1, 5:]
    np.testing.assert_array_equal(step.apply(others), placed)
    assert placed.shape[1] == step.width_after(rows.d)
    assert ari(classes, KMeans(3, n_init=3, random_state=0).fit_predict(placed)) > 0.9


@pytest.mark.parametrize("seed", range(40))
def test_tiny_and_degenerate_tables_give_finite_fits(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.choice([1, 2, 3, 6, 25, 60]), rng.integers(1, 6)
    kinds = [
        lambda: rng.integers(rng.integers(1, 30), size=n),
        lambda: rng.integers(3, size=n),
        lambda: rng.normal(size=n) * 10.0 ** rng.integers(-170, 150),
        lambda: rng.exponential(size=n) ** 6 * (rng.random(n) < 0.5),
        lambda: np.full(n, np.nan),
    ]
    chosen = rng.integers(len(kinds), size=d)
    values = np.column_stack([kinds[kind]() for kind in chosen]).astype(float)
    values[rng.random(values.shape) < rng.choice([0, 0.4])] = np.nan
    values[0, 0] = 0
    roles = ["number" if kind else "category" for kind in chosen]
    fits = fits_of(values, Schema(d, tuple(Column("", role) for role in roles)), ks=range(1, 5))
    assert fits[0].k == 1
    for fit in fits:
        assert np.isfinite([fit.bic, fit.icl, fit.hinge]).all()
        assert np.isfinite(fit.rule.distances(values)).all()
        assert np.isfinite(mixed.embedded(fit).space.apply(values)).all()
