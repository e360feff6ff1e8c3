"""Folders and globs, read whole or streamed."""

import gzip
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import partita as pt
from partita.data import mapped
from partita.data.files import parts

XYZ = ["x", "y", "z"]


@pytest.fixture(params=["whole", "streamed"])
def mode(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(parts, "_MOST_BYTES_TOGETHER", 0)
        monkeypatch.setattr(mapped, "CHUNK_CELLS", 50)
        monkeypatch.setattr(parts, "_BYTES_AT_ONCE", 300)


@pytest.fixture
def frame(table):
    """With row numbers, a gap, an empty row, and words that span lines."""
    at = pl.int_range(pl.len())
    return table.with_columns(
        pl.when(at != 70).then(pl.col("y", "z")).name.keep(),
        x=pl.when(~at.is_in([5, 70])).then("x"),
        row=at,
        note=pl.format('a "b",\n{}', at),
    )


def write_parts(frame, suffix):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for number, part in enumerate([*frame.iter_slices(11), frame.clear()]):
        path = Path(f"parts/part.{number}.{suffix}")
        if suffix == "parquet":
            part.write_parquet(path)
        else:
            text = part.write_csv().encode()
            path.write_bytes(gzip.compress(text) if suffix.endswith("gz") else text)


@pytest.mark.parametrize(("suffix", "name"), [("parquet", "parts"), ("csv.gz", "parts/*.gz")])
def test_cluster_then_predict(run, frame, mode, blobs, suffix, name):
    write_parts(frame, suffix)
    answer = run(f"cluster {name} -k 3 --criterion j_w --json").json
    assert (answer["columns"], answer["sizes"], answer["unplaced"]) == (XYZ, [55, 39, 25], 1)
    written = sorted(path.name for path in Path("parts-clusters").iterdir())
    assert written == ["labels.parquet", "model.npz", "profiles.xlsx", "report.html"]
    labelled = pl.read_parquet("parts-clusters/labels.parquet")
    assert labelled.drop("cluster", "certainty").rows() == frame.rows()
    assert labelled["cluster"].to_list() == [*blobs[1][:70], None, *blobs[1][71:]]
    predicted = run(f"predict parts-clusters/model.npz {name} --json").json
    assert (predicted["sizes"], predicted["unplaced"]) == ([55, 39, 25], 1)
    assert pl.read_parquet(predicted["files"]["labels"])["cluster"].equals(labelled["cluster"])


def test_score(run, frame, mode):
    write_parts(frame, "csv")
    scores = run("score parts --labels kind --truth kind --json").json["scores"]
    complete = frame.drop_nulls()
    expected = dict(pt.score(complete[XYZ], complete["kind"])) | {"adjusted_rand": 1}
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=1e-9)


def test_a_criterion_that_cannot_stream_reads_the_files_whole(run, table, mode):
    write_parts(table, "parquet")
    assert run("cluster parts -k 3 --criterion ward --json").json["sizes"] == [55, 40, 25]


def test_a_large_array_streams(run, monkeypatch):
    monkeypatch.setattr(parts, "LEAST_STREAMED_BYTES", 1000)
    monkeypatch.setattr(mapped, "CHUNK_CELLS", 20_000)
    truth = (np.arange(60_000) >= 40_000).astype(int)
    X = np.random.default_rng(0).normal(size=(60_000, 2)) + 20 * truth[:, None]
    np.save("rows.npy", np.asfortranarray(X, np.float32))
    answer = run("cluster rows.npy --json").json
    assert (answer["rows"], answer["sizes"]) == (60_000, [40_000, 20_000])
    assert (pl.read_parquet(answer["files"]["labels"])["cluster"].to_numpy() == truth).all()


def test_bad_input(run, table, mode, monkeypatch):
    write_parts(table, "parquet")
    assert "no Parquet or CSV files" in run("cluster parts/*.csv").err
    table.drop("z").write_parquet("parts/part.99.parquet")
    assert "differ in their columns: z" in run("cluster parts").err
    Path("parts/part.99.parquet").write_bytes(b"PAR1 cut short")
    assert "cannot read parts/part.99.parquet" in run("cluster parts").err
    monkeypatch.setitem(sys.modules, "distributed", None)
    outcome = run("cluster t.csv --scheduler unused")
    assert (outcome.status, "partita[dask]" in outcome.err) == (2, True)
    assert not Path("parts-clusters").exists()


def test_categories_carry_clusters(run, table, mode, blobs):
    coin = np.random.default_rng(0).choice(["yes", "no"], len(table))
    write_parts(table.with_columns(owner=coin), "parquet")
    answer = run("cluster parts --json --out out").json
    assert answer["columns"] == [*XYZ, "kind", "owner"]
    assert "owner" in answer["describing"]
    assert "x" in answer["carrying"]
    assert pl.read_parquet("out/labels.parquet")["cluster"].to_list() == blobs[1].tolist()
