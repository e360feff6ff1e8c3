"""What must hold for every index in the registry, present or future."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import partita as pt
from partita.indices.registry import _registered, all_indices, by_name


def every(*arguments, **options):
    return dict(pt.score(*arguments, "all", **options))


def like(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, nan_ok=True)


def test_the_registry_holds_each_name_once():
    assert len(by_name()) == sum(len(entry.names) for entry in _registered())
    assert all(entry.meaning.endswith(".") and entry.cost for entry in all_indices())


def test_row_order_and_label_names_are_irrelevant(overlapping):
    X, labels = overlapping
    rows = np.random.default_rng(0).permutation(len(X))
    assert every(X[rows], np.array(["z", "a", "m"])[labels][rows]) == like(every(X, labels))


def test_an_offset_costs_no_digits(grid):
    X, labels = grid
    assert every(X + 1.7e9, labels) == like(every(X, labels))


def test_a_tiny_scale_changes_each_index_by_a_power_of_it(overlapping):
    X, labels = overlapping
    plain, tiny = every(X, labels), every(X * 2.0**-30, labels)
    # Two of these add up logarithms of lengths, and one needs two clusters.
    for name in plain.keys() - {"j_b2", "scott_symons", "banfeld_raftery"}:
        power = math.log2(tiny[name] / plain[name]) / 30
        assert power == pytest.approx(round(power), abs=1e-9), name


def test_an_index_alone_equals_its_value_among_all(overlapping):
    together = every(*overlapping)
    assert {name: pt.score(*overlapping, name)[name] for name in together} == like(together, 1e-12)


@pytest.mark.parametrize("form", [csr_array, np.asfortranarray, np.float32, np.uint8])
def test_containers_are_irrelevant(form, grid):
    X, labels = np.maximum(grid[0] - 5, 0), grid[1]
    assert every(form(X), labels) == like(every(X, labels))


@given(st.integers(0, 10**6), st.sampled_from([8, 20, 90]), st.booleans())
def test_whole_weights_equal_repeated_rows(seed, n, tied):
    rng = np.random.default_rng(seed)
    labels, weights = rng.integers(-1, 3, n), rng.integers(0, 5, n)
    X = rng.integers(4, size=(n, 2)) if tied else rng.normal(size=(n, 2))
    weighted = pt.score(X, labels, "all", weights=weights)
    repeated = pt.score(X.repeat(weights, axis=0), labels.repeat(weights), "all")
    assert dict(weighted) == pytest.approx(dict(repeated), rel=1e-7, abs=1e-9, nan_ok=True)
    assert weighted.coverage == like(repeated.coverage)


def test_fractional_weights_work_unless_pairs_are_counted(overlapping):
    X, labels = overlapping
    scores = pt.score(X, labels, "all", weights=np.linspace(0.5, 2, len(X)))
    undefined = {entry.name for entry in all_indices("internal") if entry.counts_pairs}
    assert set(scores.reasons) == undefined | {"j_b2"}
    assert "whole-number" in scores.reasons["dunn"]
    halves = pt.score([0, 1, 5, 7], [0, 0, 1, 1], "silhouette", weights=[0.5] * 4)
    assert halves["silhouette"] == pytest.approx(np.mean([5 / 6, 4 / 5, 2.5 / 4.5, 4.5 / 6.5]))


def test_each_rule_for_noise(overlapping):
    X, labels = overlapping
    noisy = np.where(np.arange(len(X)) < 5, -1, labels)
    kept = every(X[5:], labels[5:])
    kept["dbcv"] *= 1 - 5 / len(X)
    assert every(X, noisy) == like(kept)
    assert every(X, noisy, noise="cluster") == like(every(X, noisy + 1))
    assert every(X, noisy, noise="singletons") == like(every(X, np.r_[3:8, labels[5:]]))
    assert pt.score(X, noisy, noise="cluster").coverage == pytest.approx(1 - 5 / len(X))


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1), st.integers(-1, 3)), max_size=7))
def test_tiny_partitions_never_raise_and_every_nan_has_a_reason(rows):
    table = np.array(rows, int).reshape(-1, 3)
    for scores in pt.score(table[:, :2], table[:, 2], "all"), pt.compare(*table.T[1:], "all"):
        assert set(scores.reasons) == {name for name in scores if math.isnan(scores[name])}


def test_the_number_of_threads_changes_no_bit():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(2500, 12)), rng.integers(3, size=2500)

    def results():
        return [*every(X, labels).values(), *pt.score(X, labels).values()]

    with pt.thread_limit(1):
        alone = results()
    np.testing.assert_array_equal(results(), alone)
