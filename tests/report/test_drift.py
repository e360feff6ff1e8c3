import warnings
from pathlib import Path

import dask.array as da
import numpy as np
import polars as pl
import pytest

import partita as pt


def customers(seed, n=600):
    rng = np.random.default_rng(seed)
    group = rng.integers(2, size=n)
    debt = (rng.random(n) < 0.15) * rng.lognormal(7, 1, n)
    income = rng.lognormal(10 + group, 0.3)
    return pl.DataFrame({"income": income, "debt": debt, "age": rng.normal(30 + 25 * group, 5)})


@pytest.fixture(params=["fitted", "loaded"])
def model(request, tmp_path):
    result = pt.cluster(customers(0), 2, "j_w", standardise=True, missing="place")
    result.save(tmp_path / "m")
    return result if request.param == "fitted" else pt.load(tmp_path / "m")


def test_rows_like_the_old_ones_raise_no_alarm(model):
    with warnings.catch_warnings(action="error"):
        for seed, n in enumerate([1, 3, 10, 30, 100, 1000] * 5, 1):
            assert not model.drift(customers(seed, n))
            model.predict(customers(seed, n))
        model.predict(customers(1).filter(pl.col("age") < 40))


@pytest.mark.parametrize(
    ("change", "expected", "warning"),
    [
        (pl.col("income", "debt") / 1000, {"income": "scale", "debt": "scale"}, "times smaller"),
        (pl.lit(None, pl.Float64).alias("age"), {"age": "blank"}, "'age' has gone blank"),
        (pl.col("age") + 9, {"age": "shift"}, None),
    ],
)
def test_changed_columns_are_named(model, change, expected, warning):
    new = customers(1).with_columns(change)
    drift = model.drift(new)
    assert drift.columns == expected
    assert drift.before.tolist() == [size / 600 for size in model.sizes]
    with pytest.warns(UserWarning, match=warning) if warning else warnings.catch_warnings():
        assert drift.now == pytest.approx(np.bincount(model.predict(new), minlength=2) / 600)


def test_a_drift_prints_its_shares_and_names_at_most_ten_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 12)) + 9 * (np.arange(400) % 4 == 0)[:, None]
    first, *notices = repr(pt.cluster(X, 2, "j_w").drift(X + 1)).splitlines()
    assert first == "Drift: 75% → 75%, 25% → 25%"
    assert len(notices) == 11
    assert notices[-1] == "2 more columns have changed too."


def test_answers_in_other_shares_are_a_shift():
    frame = customers(0).with_columns(plan=np.where(np.arange(600) % 4, "basic", "gold"))
    result = pt.cluster(frame, 2, "medoid", metric="gower")
    drift = result.drift(frame.with_columns(plan=np.where(np.arange(600) % 4, "gold", "basic")))
    assert drift.notices[0] == "Column 'plan' has shifted: its answers come in other shares."


def test_streamed_rows_give_a_baseline_that_does_not_favour_small_clusters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 2)) + 20 * (rng.random((200_000, 1)) < 0.002)
    result = pt.cluster(da.from_array(X, (50_000, 2)), 2, "j_w")
    assert result.baseline.cuts == pytest.approx(
        np.quantile(X, np.linspace(0.1, 0.9, 9), axis=0).T, abs=0.1
    )
    assert result.drift(X[:5000] * [1, 1000]).columns == {1: "scale"}


def test_moved_shares_are_said(model):
    assert "shares have moved" in model.drift(customers(1).filter(pl.col("age") < 40)).notices[-1]


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("models/format_1/*.npz")))
def test_a_model_of_format_1_has_plain_names_and_no_baseline(path):
    model = pt.load(path)
    assert (model.names[0], model.baseline) == ("Cluster 0", None)
    assert model.renamed({0: "Savers"}).names[0] == "Savers"
