"""Frames and series that their own libraries convert in one call."""

from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from partita.data.frames import _pandas_dtypes
from partita.data.labels import as_labels
from partita.data.rows import as_rows

WORDS = ["pear", "apple", "fig"] * 400
SERIES = [
    pd.Series,
    lambda cells: pd.Series(cells, dtype="string"),
    lambda cells: pd.Series(cells, dtype=pd.CategoricalDtype(["unused", "pear", "fig", "apple"])),
    pl.Series,
    lambda cells: pl.Series(cells, dtype=pl.Categorical),
    lambda cells: pl.Series(cells, dtype=pl.Enum(["unused", "pear", "fig", "apple"])),
]


@pytest.mark.parametrize("series", SERIES)
def test_a_long_series_of_text_is_coded_like_a_list(series):
    labels = as_labels(series(WORDS))
    assert labels.names == ["apple", "fig", "pear"]
    assert labels.codes.tolist() == [2, 0, 1] * 400
    with pytest.raises(ValueError, match="missing label in row 1200"):
        as_labels(series([*WORDS, None]))
    with pytest.raises(ValueError, match="1200 entries, but there are 7 rows"):
        as_labels(series(WORDS), 7)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("n", [3, 200_000])
def test_mixed_numbers_become_rows_of_float64(library, n):
    columns = {"*": np.arange(n) + 2**40, "b": np.linspace(0, 1, n, dtype=np.float32)}
    rows = as_rows(library.DataFrame(columns))
    assert rows.schema.names == ["*", "b"]
    assert rows.values.flags.c_contiguous
    np.testing.assert_array_equal(rows.values, np.column_stack([*columns.values()]))
    turned = library.DataFrame(dict(reversed(columns.items())))
    np.testing.assert_array_equal(as_rows(turned, like=rows.schema).values, rows.values)


@pytest.mark.parametrize("dtype", [object, pd.SparseDtype(float)])
def test_boxed_numbers_are_numbers(dtype):
    cells = np.array([[0.5, 1], [0.6, np.nan], [9, 9.5]])
    rows = as_rows(pd.DataFrame(cells).astype(dtype), allow_missing=True, categories=True)
    np.testing.assert_array_equal(rows.values, cells)


def test_decimals_and_integers_may_share_a_column_with_gaps():
    rows = as_rows(pd.Series([Decimal("0.5"), 2, None, pd.NA]), allow_missing=True)
    np.testing.assert_array_equal(rows.values[:, 0], [0.5, 2, np.nan, np.nan])


def test_a_repeated_column_name_is_named():
    with pytest.raises(ValueError, match="several columns are called 'b'"):
        as_rows(pd.DataFrame(np.eye(3), columns=["a", "b", "b"]))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("d", [3, 64])
@pytest.mark.parametrize("kinds", ["i1", "u1", "f2", "f4", "f2 f4", "i1 f4", "i2", "f4 f8"])
def test_a_frame_takes_the_precision_of_the_same_array(library, d, kinds):
    kinds = kinds.split()
    columns = {f"c{at}": (np.arange(5) + at).astype(kinds[at % len(kinds)]) for at in range(d)}
    expected = as_rows(np.column_stack([*columns.values()])).values
    narrow = "f8" not in kinds and (kinds[-1][0] == "f" or (d == 64 and kinds != ["i2"]))
    assert expected.dtype == (np.float32 if narrow else np.float64)
    rows = as_rows(library.DataFrame(columns))
    among_words = as_rows(library.DataFrame({"note": [*"abcde"], **columns}), like=rows.schema)
    for found in (rows, among_words):
        np.testing.assert_array_equal(found.values, expected, strict=True)


@pytest.mark.parametrize("dtype", ["Int8", "Float32", "int8[pyarrow]", "float32[pyarrow]"])
def test_narrow_columns_with_gaps_stay_narrow(dtype):
    frame = pd.DataFrame([[1.0] * 64, [np.nan] * 64]).astype(dtype)
    for given in (frame, pl.from_pandas(frame.rename(columns=str))):
        values = as_rows(given, allow_missing=True).values
        np.testing.assert_array_equal(values[:, 0], np.float32([1, np.nan]), strict=True)


@pytest.mark.parametrize(
    "series",
    [
        pl.Series,
        lambda cells: pd.Series(cells, dtype="string[python]"),
        lambda cells: pd.concat([pd.Series(cells[:5]), pd.Series(cells[5:])]),
        lambda cells: pd.Series(["cut off", *cells])[1:],
    ],
)
@pytest.mark.parametrize("k", [0, 3, 900])
def test_any_number_of_words_of_any_length_is_coded(series, k):
    words = ["é" * (at % 20) + str(at) for at in range(k)] * 2
    found, plain = as_labels(series(words)), as_labels(words)
    assert (found.names, found.codes.tolist()) == (plain.names, plain.codes.tolist())


def test_a_pandas_frame_needs_no_private_name():
    frame = SimpleNamespace(dtypes=pd.DataFrame({"a": [1], "b": [0.5]}).dtypes)
    assert _pandas_dtypes(frame) == {np.dtype(np.int64), np.dtype(np.float64)}


def test_columns_with_two_levels_of_names_are_read():
    names = pd.MultiIndex.from_tuples([("size", "cm"), ("mass", "kg")])
    assert as_rows(pd.DataFrame([[0.0, 3]], columns=names)).values.tolist() == [[0, 3]]
