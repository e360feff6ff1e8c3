import json
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from partita.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more):
        status = main([*command.split(), *map(str, more)])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def table(tmp_path, blobs):
    """Writes t.csv: three clusters in x, y and z, among columns that are no features."""
    X, labels = blobs
    frame = pl.DataFrame(X, schema=["x", "y", "z"]).with_columns(
        zip=pl.Series([f"{at:05}" for at in range(len(X))]),
        kind=pl.Series(np.array(["ash", "oak", "yew"])[labels]),
        year=pl.Series(2007 + np.arange(len(X)) % 3),
    )
    frame.write_csv(tmp_path / "t.csv")
    return frame
