"""Rows in chunks give what rows in memory give, however Dask came by them."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import partita as pt

COLUMNS = ["a", "b"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    frame = pd.DataFrame(rng.normal(size=(3000, 2)) + 12 * y[:, None], columns=COLUMNS)
    return frame.assign(
        y=y, w=1.0 + y * rng.integers(3, size=3000), key=rng.integers(50, size=3000)
    )


def lookup():
    return dd.from_pandas(pd.DataFrame({"key": np.arange(50), "other": 0}), npartitions=6)


@pytest.mark.parametrize(
    "shuffled",
    [
        lambda d: d.merge(lookup(), on="key", broadcast=False),
        lambda d: d.set_index("key"),
        lambda d: d.shuffle("key"),
        lambda d: d.shuffle("key", shuffle_method="disk").shuffle("w", shuffle_method="disk"),
    ],
)
def test_rows_labels_and_weights_stay_paired_after_a_shuffle(shuffled, table):
    d = shuffled(dd.from_pandas(table, npartitions=6))
    names = "calinski_harabasz", "davies_bouldin"
    expected = pt.score(table[COLUMNS], table.y, names, weights=table.w)
    assert dict(pt.score(d[COLUMNS], d.y, names, weights=d.w)) == pytest.approx(dict(expected))
    result = pt.cluster(d[COLUMNS], 3, "j_w", weights=d.w)
    assert result.value == pytest.approx(
        pt.cluster(table[COLUMNS], 3, "j_w", weights=table.w).value
    )
    for labels in (result.labels, result.predict(d)):
        assert pt.compare(d.y, labels)["adjusted_rand"] == 1


def test_an_array_with_a_disk_shuffle_built_in_is_refused(table):
    d = dd.from_pandas(table, npartitions=6).shuffle("key", shuffle_method="disk")
    with pytest.raises(ValueError, match="shuffle on disk"):
        pt.score(d[COLUMNS].to_dask_array(), d.y.to_dask_array())


@pytest.mark.parametrize("criterion", ["auto", "j_w"])
def test_a_group_that_lacks_a_column_is_found(criterion):
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [25_000, 22_000, 13_000])
    X = rng.normal(size=(60_000, 3)) + 12 * truth[:, None]
    X[truth == 2, 1] = np.nan
    X[5] = np.nan
    given = da.from_array(X, chunks=(10_000, -1))
    result = pt.cluster(given, range(2, 5), criterion, missing="place", effort="quick")
    truth[5] = -1
    assert np.array_equal(np.asarray(result.labels), truth)
