"""Passes that skip pairs give what the passes over all pairs give."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import partita as pt
from partita.data.rows import as_rows
from partita.measures import products
from partita.summaries import density, pairs, rivals
from partita.summaries.pairs import pair_widths
from partita.summaries.partition import partition_of


def awkward_clusters(seed):
    """Needles, shells, heavy tails, copies and single rows, near and far, among noise."""
    rng = np.random.default_rng(seed)
    d, parts = rng.choice([1, 2, 5, 24]), []
    for kind in rng.integers(6, size=rng.integers(3, 12)):
        z = rng.normal(size=(rng.integers(20, 150), d))
        needle, shell = z[:, :1] * z[0], 4 * z / np.linalg.norm(z, axis=1)[:, None]
        shape = [z, needle, shell, z / rng.random((len(z), 1)), 0 * z, z[:1]][kind]
        parts.append(shape + rng.choice([0, 1, 5]) * rng.normal(size=d))
    parts[0] = parts[0] + rng.choice([0, 1e13])
    codes = np.repeat(np.arange(len(parts), dtype=np.int32), [*map(len, parts)])
    codes[rng.random(len(codes)) < 0.03] = -1
    X = np.concatenate(parts)
    X = X * rng.choice([1e-40, 1, 1e40]) if seed % 4 else X.astype(np.float32)
    weights = rng.uniform(0.1, 9, len(X)) if seed % 3 == 0 else None
    return partition_of(as_rows(X), codes, len(parts), weights)


@pytest.mark.parametrize("seed", range(60))
def test_no_bound_rules_out_the_nearest_cluster(seed, monkeypatch):
    for name in ("_MOST_FOR_BOUNDS", "_MOST_FOR_PAIRS"):
        monkeypatch.setattr(rivals, name, np.inf)
    p = awkward_clusters(seed)
    found = rivals.widths_by_rivals(p.space, p.labelling)
    assert (found is None) == (p.k <= 2)
    if found:
        np.testing.assert_allclose(found, pair_widths(p.space, [p.labelling])[0], rtol=1e-12)


@pytest.mark.parametrize(("spread", "pruned"), [(3, True), (0, False)])
def test_rivals_are_used_only_where_they_save_pairs(spread, pruned):
    rng = np.random.default_rng(0)
    codes = rng.integers(8, size=8000, dtype=np.int32)
    X = rng.normal(size=(8000, 30)) + spread * rng.normal(size=(8, 30))[codes]
    p = partition_of(as_rows(X), codes, 8)
    assert (rivals.widths_by_rivals(p.space, p.labelling) is not None) == pruned
    np.testing.assert_allclose(p.widths, pair_widths(p.space, [p.labelling])[0], rtol=1e-12)


def test_dbcv_finds_the_same_separations_in_a_spanning_tree(monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 5, size=5000)
    X = np.round(rng.normal(size=(5000, 3)) + 4 * rng.normal(size=(6, 3))[labels], 1)
    with monkeypatch.context() as patch:
        patch.delattr(density, "_separations")
        by_tree = pt.score(X, labels, "dbcv")["dbcv"]
    monkeypatch.setattr(density, "_FEW_COLUMNS", 0)
    assert by_tree == pytest.approx(pt.score(X, labels, "dbcv")["dbcv"], rel=1e-12)


@pytest.mark.parametrize("targets", [None, np.arange(0, 1203, 2)], ids=["mirrored", "strips"])
def test_sums_from_matrix_products_are_those_of_differences(targets, monkeypatch):
    monkeypatch.setitem(products._LEAST_COLUMNS, 8, 0)
    monkeypatch.setattr(pairs, "_PRODUCT_SIDE", 50)
    rng = np.random.default_rng(0)
    codes, weights = rng.integers(-1, 3, size=1203, dtype=np.int32), rng.uniform(1, 3, 1203)
    X = 1e6 + rng.normal(size=(400, 260))[rng.integers(400, size=1203)]
    p = partition_of(as_rows(X), codes, 3, weights)
    assert pairs._Pass(p.space, [p.labelling], targets).products
    chosen = np.arange(1203) if targets is None else targets
    sums = (weights * (codes == np.arange(3)[:, None])) @ cdist(X, X[chosen])
    found = np.array(pair_widths(p.space, [p.labelling], targets)[0])[:, chosen]
    np.testing.assert_allclose(found, pairs.own_and_other(sums, codes[chosen], p.sizes), rtol=1e-12)
