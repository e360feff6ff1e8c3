import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from partita.data.distinct import distinct_rows
from partita.data.labels import as_labels, numbered_by_size
from partita.data.rows import as_rows
from partita.data.weights import as_weights

TABLE = np.array([[0, 200], [1, 220], [2, 240]])


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda cells: cells.astype(np.uint8),
        lambda cells: cells.astype(">f8"),
        lambda cells: cells.astype(np.float16),
        lambda cells: cells.astype(object),
        lambda cells: np.repeat(cells, 2, axis=1)[:, ::2],
        pd.DataFrame,
        lambda cells: pd.DataFrame(cells, dtype="Int64"),
        pl.DataFrame,
    ],
)
def test_every_form_gives_the_same_read_only_rows(form):
    values = as_rows(form(TABLE)).values
    assert np.array_equal(values, TABLE)
    assert values.flags.c_contiguous
    assert not values.flags.writeable


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_a_flat_sequence_is_one_column(form):
    assert as_rows(form([3, 1, 2])).values.tolist() == [[3], [1], [2]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_not_copied_and_stay_writable_for_their_owner(dtype):
    cells = TABLE.astype(dtype)
    assert np.shares_memory(as_rows(cells).values, cells)
    assert cells.flags.writeable


def test_sparse_duplicates_are_summed_in_a_copy():
    given = sparse.csr_matrix(([1.0, 2.0], [0, 0], [0, 2]), shape=(1, 2))
    assert as_rows(given).values.data.tolist() == [3]
    assert given.data.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([0, 1, np.nan, 10], ValueError, "missing.*row 2, column 0"),
        ([[0, 1], [None, 2]], ValueError, "missing.*row 1, column 0"),
        (np.ma.masked_equal(TABLE, 220), ValueError, "missing.*row 1, column 1"),
        (pd.DataFrame({"a": [1, 2], "b": [3, np.inf]}), ValueError, "infinite.*row 1, column 'b'"),
        (sparse.csr_array([[0, 1], [0, 0], [0, np.nan]]), ValueError, "row 2, column 1"),
        ([1, 1e300], ValueError, "too large.*row 1"),
        ([[1, 2], [3]], ValueError, "differ in length"),
        ([[1, "x"]], TypeError, "row 0, column 1 is 'x'"),
        (pd.DataFrame({"a": [1], "town": ["Oslo"]}), TypeError, "'town'"),
        (np.ones((2, 2), complex), TypeError, "real numbers"),
        (np.ones((2, 2, 2)), ValueError, "3 dimensions"),
        (np.ones((2, 0)), ValueError, "no columns"),
    ],
)
def test_bad_rows_are_named(X, error, message):
    with pytest.raises(error, match=message):
        as_rows(X)


@pytest.mark.parametrize(
    "labels",
    [
        [7, 7, 900, -1],
        np.array([7, 7, 2**40, -1]),
        [0.5, 0.5, 2.0, -1.0],
        ["a", "a", "b", -1],
        [(0, 1), (0, 1), (1, 0), -1],
        [1, 1, "1", -1],
        pd.Series([3, 3, 4, -1], dtype="category"),
        pl.Series([3, 3, 4, -1]),
    ],
)
def test_labels_of_any_type_become_codes(labels):
    assert as_labels(labels).codes.tolist() == [0, 0, 1, -1]


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "a", None],
        [1, 1, np.nan],
        pd.Series(["a", "a", None]),
        pd.array([1, 1, None]),
        pl.Series(["a", "a", None]),
    ],
)
def test_a_missing_label_is_named(labels):
    with pytest.raises(ValueError, match="missing label in row 2"):
        as_labels(labels)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
@pytest.mark.parametrize("ends", ["min", "max", "min max"])
def test_integer_labels_reach_the_ends_of_their_type(dtype, ends):
    names = [getattr(np.iinfo(dtype), end) for end in ends.split()]
    labels = as_labels(np.array(names[::-1], dtype)[:, None])
    assert (labels.names, labels.codes.tolist()) == (names, [*range(len(names))][::-1])


@pytest.mark.parametrize(
    "names", [[0], [0, 1, 2], [0, 2], [1, 2], [0, 1, 66], [0, 65], [-1, 0], range(63), range(65)]
)
def test_whole_numbers_are_coded_by_their_rank(names):
    values = np.random.default_rng(0).permutation(np.repeat(names, 3))
    labels = as_labels(values, noise=False)
    assert labels.names == list(names)
    assert labels.codes.tolist() == np.searchsorted(names, values).tolist()


def test_labels_must_be_hashable():
    with pytest.raises(TypeError, match="labels must be hashable"):
        as_labels([{1}, {2}])


def test_lengths_that_differ_are_named():
    with pytest.raises(ValueError, match=r"2 entries.*3 rows"):
        as_labels([0, 1], 3)
    with pytest.raises(ValueError, match=r"\(2,\).*3 rows"):
        as_weights([1, 1], 3)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_is_named(bad):
    with pytest.raises(ValueError, match="row 1"):
        as_weights([1, bad], 2)


def test_clusters_are_numbered_by_size_then_first_row():
    labels, order, sizes = numbered_by_size(np.array([2, 2, 1, 1, 1, -1, 0, 0]), 3)
    assert labels.tolist() == [1, 1, 0, 0, 0, -1, 2, 2]
    assert (order.tolist(), sizes.tolist()) == ([1, 2, 0], [3, 2, 2])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_distinct_rows(form):
    rows = as_rows(form([[0.0, 1], [-0.0, 1], [0, 1], [2, 0]]))
    assert [distinct_rows(rows, enough) for enough in (1, 2, 3)] == [1, 2, 2]
