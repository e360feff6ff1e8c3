"""All that a result offers, for a mixed table, by every route."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import partita as pt
from benchmarks import mixed_tables as make
from partita.api import request


def spreadsheet(n, seed=0, gaps=0.1):
    rng = np.random.default_rng(seed)
    classes = make.classes_of(rng, n, 3)
    columns = make.numbers(rng, classes, 3, 2.0) | make.categories(rng, classes, 4, 3, 0.8)
    columns |= make.scales(rng, classes, 2) | make.noise(rng, n, [2, 4], 1)
    return make.gapped(rng, columns, gaps), classes


@pytest.fixture(scope="module")
def table():
    return spreadsheet(500)


@pytest.fixture(scope="module")
def result(table):
    return pt.cluster(table[0])


def test_a_frame_needs_no_further_argument(table, result):
    frame, classes = table
    assert ari(classes, result.labels) > 0.95
    assert result.describing == ["idle0", "idle1", "z0"]
    assert sorted(result.carrying + result.describing) == sorted(frame)
    named = frame.assign(note=[f"case {at}" for at in range(500)])
    for other in (pl.from_pandas(frame), named):
        np.testing.assert_array_equal(pt.cluster(other).labels, result.labels)


def test_the_order_of_rows_and_columns_does_not_matter(table, result):
    shuffled = table[0].sample(frac=1, random_state=0).iloc[:, ::-1]
    assert ari(result.labels[shuffled.index], pt.cluster(shuffled).labels) == 1


def test_centres_are_means_and_commonest_levels(table, result):
    groups, at = table[0].groupby(result.labels), result.columns.index("c3_0")
    np.testing.assert_allclose(result.centres[:, 0], groups.x0.mean())
    levels = np.array(result.model.schema.columns[at].levels)[result.centres[:, at].astype(int)]
    assert levels.tolist() == [cells.mode()[0] for _, cells in groups.c3_0]


def test_it_is_judged_on_all_rows_in_the_columns_that_carry_it(table, result):
    frame = table[0]
    placed = result.transform(frame)
    np.testing.assert_array_equal(result.transform(frame.assign(z0=0.0, idle0="levela")), placed)
    names = [result.criterion, "silhouette"]
    assert dict(result.score(None, names)) == pytest.approx(
        dict(pt.score(placed, result.labels, names))
    )
    assert result.value == pytest.approx(result.score(None, names)[result.criterion])
    assert pt.stability(frame, result).overall > 0.9


def test_it_is_saved_loaded_and_reported(table, result, tmp_path):
    frame, path = table[0], tmp_path / "model.npz"
    for answer in (result, *result.alternatives.values()):
        answer.save(path)
        loaded = pt.load(path)
        np.testing.assert_array_equal(loaded.predict(frame), answer.labels)
        np.testing.assert_allclose(loaded.certainty(frame), answer.certainty())
        np.testing.assert_allclose(loaded.probabilities(frame).sum(axis=1), 1)
        assert loaded.carrying == answer.carrying
    assert pickle.loads(pickle.dumps(result)).sizes == result.sizes
    result.report(tmp_path / "report.html")
    assert "only describe" in (tmp_path / "report.html").read_text()


def test_mixture_takes_every_kind_of_column(table):
    frame, classes = table
    assert ari(classes, pt.Mixture().fit(frame).predict(frame)) > 0.95
    result = pt.cluster(frame, range(2, 6), "mixture")
    assert {each.criterion for each in result.candidates} == {"mixture"}
    assert sorted(result.alternatives) == [2, 3, 4, 5]


def test_weights_starts_and_outliers(table, result):
    frame, classes = table
    weighted = pt.cluster(frame, weights=3.0 * (classes > 0))
    assert ari(weighted.labels[classes > 0], pt.cluster(frame[classes > 0]).labels) == 1
    for init in (classes, result.centres):
        assert ari(result.labels, pt.cluster(frame, init=init).labels) > 0.97
    wild = frame.copy()
    wild.loc[0, ["x0", "x1", "x2"]] = 80
    assert pt.cluster(wild, outliers=True).labels[0] == -1


@pytest.mark.parametrize("route", ["scan", "dask"])
def test_categories_stream(route, tmp_path, monkeypatch):
    monkeypatch.setattr(request, "_FEW_ROWS", 0)
    frame, classes = spreadsheet(3000)
    if route == "dask":
        chunks = pytest.importorskip("dask.dataframe").from_pandas(frame, 3)
    else:
        for at in range(3):
            frame[1000 * at :][:1000].to_parquet(tmp_path / f"{at}.parquet", index=False)
        chunks = pt.scan_table(tmp_path)
    result, whole = pt.cluster(chunks), pt.cluster(frame)
    assert ari(classes, np.asarray(result.labels)) > 0.95
    np.testing.assert_array_equal(np.asarray(result.labels), whole.labels)
    np.testing.assert_array_equal(np.asarray(result.predict(chunks)), whole.labels)
    np.testing.assert_allclose(result.centres, whole.centres)
    assert result.value == pytest.approx(whole.value)
    result.report(tmp_path / "report.html")


@pytest.mark.parametrize("seed", range(24))
def test_tiny_and_degenerate_tables_get_the_clusters_asked_for(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([4, 9, 25, 60])
    columns = make.noise(rng, n, [3, *rng.integers(1, 4, rng.integers(3))], rng.integers(3))
    frame = make.gapped(rng, columns, rng.choice([0, 0.3])).dropna(axis=1, how="all")
    frame["idle0"] = make.words(np.arange(n) % 3)
    for k in (None, 1, 3):
        result = pt.cluster(frame, k, roles={"idle0": "category"})
        assert k in (None, result.k)
        assert min(result.sizes) > 0
        assert np.isfinite(result.certainty()).all()


def test_no_alternative_has_more_clusters_than_there_are_distinct_rows(tmp_path):
    result = pt.cluster(pd.DataFrame(make.noise(np.random.default_rng(0), 200, [4])))
    assert result.k == 1
    assert all(answer.k <= 4 for answer in result.alternatives.values())
    result.report(tmp_path / "report.html")
