"""Touches each dependency once. CI runs it on the lowest versions that the project allows."""

import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl

import partita as pt
from partita.cli import main

rng = np.random.default_rng(0)
X = np.round(rng.normal(size=(60, 2)) + 9 * (np.arange(60) % 2)[:, None], 2)
rows = [f"{x};{y} kg;café, {at % 3}".replace(".", ",") for at, (x, y) in enumerate(X)]

with tempfile.TemporaryDirectory() as folder, chdir(folder):
    Path("t.csv").write_text("\n".join(["x;y;note", *rows]), "cp1252")
    frame = pt.read_table("t.csv").frame
    np.testing.assert_array_equal(frame[:, :2].to_numpy(), X)
    Path("parts").mkdir()
    frame.write_parquet("parts/0.parquet")
    frame.write_ipc("parts/1.feather")
    assert pt.scan_table("parts").frame.equals(pl.concat([frame, frame]))
    assert main(["cluster", "t.csv", "-k", "2", "--criterion", "j_w", "--out", "out"]) == 0
    assert main(["predict", "out/model.npz", "parts"]) == 0
    assert main(["score", "out/labels.csv", "--labels", "cluster"]) == 0
    assert main(["--help"]) == 0
    assert main(["cluster", "t.csv", "--bogus"]) == main(["cluster", "absent.csv"]) == 2
    assert len(pt.linkage(X, "ward")) == len(X) - 1
    assert np.bincount(pt.KMeans(2).fit_predict(X)).tolist() == [30, 30]
