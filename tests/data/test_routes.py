"""One table is the same as a file, as a folder, scanned and through Dask."""

import gc
import io

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.sparse import csr_array

import partita as pt
from partita.data import chunked
from partita.data.files import parts


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(parts, "_BYTES_AT_ONCE", 500)


def messy_table(seed):
    """The header and rows of a file, and the numbers that they stand for."""
    rng = np.random.default_rng(seed)
    n, (separator, mark) = int(rng.integers(230, 330)), [",.", ";,", "\t,", ";."][seed % 4]
    group = rng.integers(3, size=n)
    X = np.round(rng.normal(size=(n, 5)) + 9 * group[:, None] + 20, 2)
    X[:, 1] = np.round(100 * X[:, 1])
    X[: n - 9, 2] = np.round(X[: n - 9, 2])  # Only the last rows show a decimal mark.
    grouping = {".": "", ",": "."}[mark]
    cells = [
        [f"{x:g}".replace(".", mark) for x in row[:3]]
        + [f"{row[3]:g} kg".replace(".", mark), f"{row[4]:g}k".replace(".", mark)]
        for row in X
    ]
    X[:, 4] = np.round(1000 * X[:, 4])
    for row, y in zip(cells, X[:, 1], strict=True):
        row[1] = f"{y:,.0f}".replace(",", grouping)
    for at in [*rng.integers(1, n, size=8), n - 2, n - 3]:
        column = rng.integers(5)
        cells[at][column], X[at, column] = rng.choice(["", "NA", "pending", ":"]), np.nan
    for at, row in enumerate(cells):
        invoice = f"{'C' * (at == n - 5)}{536370 + 3 * at}"
        note = rng.choice(['"a;\n""b"",c"', "", "é"])
        row += [invoice, rng.choice(["US", "GB", "NA"]), note, str(group[at])]
    rows = [separator.join(row) + "\n" * (1 + (rng.random() < 0.02)) for row in cells]
    if seed % 3 == 0:
        sums = [f"{x:.2f}".replace(".", mark) for x in np.nansum(X, axis=0)[:3]]
        rows.append(separator.join([*sums, "", "", "Total", "", "", ""]) + "\n")
        X = np.vstack([X, [np.nan] * 5])
    if seed % 5 == 0:
        rows.insert(at := rng.integers(20, 200), separator * 8 + "\n")
        X = np.insert(X, at, np.nan, axis=0)
    names = [*"abcde", "invoice", "country", "note", "class"]
    return "Export of Monday\n\n" * (seed % 2) + separator.join(names) + "\n", rows, X


@pytest.mark.parametrize("seed", range(12))
def test_every_route_gives_the_same_table_and_clusters(tmp_path, seed):
    header, rows, X = messy_table(seed)
    encoding = ["utf-8", "cp1252", "utf-16"][seed % 3]
    (file := tmp_path / "t.csv").write_text(header + "".join(rows), encoding)
    (folder := tmp_path / "cut").mkdir()
    for at, some in enumerate([rows[:7], rows[7:-4], rows[-4:]]):
        top = header if at == 0 or seed % 4 < 2 else ""
        (folder / f"{at}.csv").write_text(top + "".join(some), encoding)
    whole = pt.read_table(file)
    np.testing.assert_array_equal(whole.frame[:, :5].to_numpy(), X)
    assert whole.frame["invoice"].count() == whole.frame["country"].count() >= len(X) - 2
    options = {"k": 3, "criterion": "j_w", "missing": "place"}
    expected = pt.cluster(whole.frame, roles="auto", **options)
    assert expected.columns == list("abcde")
    scans = pt.scan_table(file), pt.scan_table(folder), pt.scan_table(folder / "*.csv", dask=True)
    assert len(scans[0].parts) > 1
    for table in (pt.read_table(folder), *scans):
        assert_frame_equal(table.frame, whole.frame)
        assert_frame_equal(table.cells, whole.cells)
        result = pt.cluster(table.values(), roles="auto", **options)
        np.testing.assert_array_equal(result.labels, expected.labels)
        np.testing.assert_array_equal(
            expected.predict(table.values()), expected.predict(whole.frame)
        )
    frames = dd.from_pandas(whole.frame[:, :5].to_pandas(), npartitions=3)
    np.testing.assert_array_equal(pt.cluster(frames, **options).labels, expected.labels)


@pytest.mark.parametrize("dask", [False, True])
def test_a_scans_columns_serve_as_labels_and_weights(tmp_path, blobs, dask):
    X, labels = blobs
    words, weights = np.array(["ash", "oak", "yew"])[labels], 1 + np.arange(len(X)) % 3
    frame = pl.DataFrame(X, schema=["x", "y", "z"]).with_columns(kind=words, w=weights)
    frame.write_csv(tmp_path / "t.csv")
    table = pt.scan_table(tmp_path / "t.csv", dask=dask)
    rows = table[["x", "y", "z"]]
    scores = pt.score(rows, table["kind"], weights=table["w"])
    assert dict(scores) == pytest.approx(dict(pt.score(X, words, weights=weights)))
    by_role = pt.score(table, table["kind"], weights=table["w"], roles={"w": "code"})
    assert dict(by_role) == pytest.approx(dict(scores))
    result = pt.cluster(rows, 3, "j_w", weights=table["w"])
    in_memory = pt.cluster(X, 3, "j_w", weights=weights)
    assert result.value == pytest.approx(in_memory.value)
    np.testing.assert_allclose(result.certainty(table), in_memory.certainty(X))
    assert pt.compare(table["kind"], result.labels)["adjusted_rand"] == 1
    with pytest.raises(ValueError, match="Did you mean 'kind'"):
        table["kid"]


def test_temporary_files_last_as_long_as_a_result_needs_them(tmp_path, blobs):
    pl.DataFrame(blobs[0]).write_csv(tmp_path / "t.csv")
    result = pt.cluster(pt.scan_table(tmp_path / "t.csv", scratch=tmp_path), 3, "j_w")
    gc.collect()
    assert len(result.certainty()) == len(blobs[0])
    del result
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize("read", [pt.read_table, pt.scan_table])
def test_stored_numbers_beside_a_file_with_decimal_commas(read, tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n0,5;1\n1,5;4\n")
    pl.DataFrame({"x": [1.125, np.nan, 2.0], "y": [2, 3, 9]}).write_parquet(tmp_path / "b.parquet")
    table = read(tmp_path)
    assert table.frame["x"].to_list() == [0.5, 1.5, 1.125, None, 2]
    assert table.cells["x"].to_list() == ["0,5", "1,5", "1.125", None, "2.0"]


def test_a_short_file_has_the_code_page_of_the_first(tmp_path):
    (tmp_path / "a.csv").write_text("Город;x\nМосква;1\nКазань;2\nОмск;4\n", "cp1251")
    (tmp_path / "b.csv").write_text("Уфа;5\n", "cp1251")
    assert pt.read_table(tmp_path).frame.row(-1) == ("Уфа", 5)


def test_a_dask_series_of_words_is_one_column():
    words = pd.Series([*"uvvzzz"] * 15, name="kind")
    lazy = pt.cluster(dd.from_pandas(words, npartitions=2), 3)
    np.testing.assert_array_equal(lazy.labels, pt.cluster(words, 3).labels)


def test_a_dask_frames_row_numbers_are_no_feature(monkeypatch, blobs):
    monkeypatch.setattr(chunked, "_CELLS_FOR_ROLES", 0)
    X = np.tile(blobs[0], (20, 1))
    frame = dd.from_pandas(pd.DataFrame({"n": np.arange(len(X)), "x": X[:, 0]}), npartitions=3)
    assert pt.cluster(frame, 2, "j_w", roles="auto").columns == ["x"]


def test_a_scans_column_labels_rows_in_memory(blobs):
    X, labels = blobs
    scan = pt.scan_table(io.BytesIO("\n".join(["y", *map(str, labels)]).encode()))
    assert dict(pt.score(X, scan["y"])) == dict(pt.score(X, labels))


@pytest.mark.parametrize("read", [pt.read_table, pt.scan_table])
def test_files_whose_types_differ(read, tmp_path):
    def write(name, cells, kind):
        pl.DataFrame({"c": pl.Series(cells, dtype=kind)}).write_parquet(tmp_path / name)

    write("a.parquet", ["low"], pl.Enum(["low"]))
    write("b.parquet", ["high"], sizes := pl.Enum(["low", "high"]))
    assert (
        read(tmp_path).frame["c"].equals(pl.Series(["low", "high"], dtype=sizes), check_dtypes=True)
    )
    write("c.parquet", [{"x": 1}], pl.Struct({"x": pl.Int64}))
    write("d.parquet", [[1]], pl.List(pl.Int64))
    with pytest.raises(ValueError, match=r"\.parquet: column 'c' holds"):
        read(tmp_path)


def test_a_scan_says_what_it_is_and_is_never_loaded_by_accident():
    scan = pt.scan_table(io.BytesIO(b"x,y\n1,2\n3,5\n"))
    assert repr(scan) == "ScannedTable(2 rows, 2 columns)"
    for rows in (scan, scan["x"]):
        with pytest.raises(TypeError, match="needs all rows in memory"):
            pt.pairwise(rows)
    with pytest.raises(TypeError, match="roles must map"):
        pt.scan_table(io.BytesIO(b"x\n1\n"), roles="auto")


def test_rows_in_memory_and_in_chunks_give_the_same_picks():
    X, positions = np.arange(40.0).reshape(20, 2), np.array([0, 6, 7, 19])
    for given in (X, da.from_array(X, chunks=(7, 2))):
        picked = chunked.rows_from(given).source.picked(positions)
        np.testing.assert_array_equal(picked[:], X[positions])


def test_what_dask_cannot_pair_or_stream_is_refused(blobs):
    X, labels = blobs
    scan = pt.scan_table(io.BytesIO(pl.DataFrame(X).write_csv().encode()))
    with pytest.raises(TypeError, match="labels is a Dask collection, so X must be one too"):
        pt.score(scan, da.from_array(labels))
    with pytest.raises(TypeError, match="sparse chunks"):
        pt.score(da.from_array(X).map_blocks(csr_array), labels)
    with pytest.raises(ValueError, match="array or frame of rows"):
        pt.score(da.from_array(X[None]), labels)
