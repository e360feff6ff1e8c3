"""Writes a table back out, with results beside its cells."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.data.files.table import Table
from partita.data.labels import NOISE

_FORMULA = r"^[\t\r]|^\s*[=+\-@＝＋－＠]"
_HARMLESS = r"^\s*(-+|[-+][$€£¥]?[0-9.,' ]+([eE][-+]?[0-9]+)?%?)\s*$"


def result_columns(
    labels: Array, certainty: Array, placed: Array, far: Array | None = None
) -> dict[str, pl.Series]:
    """A row that could not be `placed` gets empty cells, and an outlier the cluster -1."""
    unplaced = pl.Series(~placed)
    rounded = np.round(np.where(labels == NOISE, np.nan, certainty), 3)
    columns = {"cluster": pl.Series(labels), "certainty": pl.Series(rounded, nan_to_null=True)}
    if far is not None:
        columns["far"] = pl.Series(far)
    return {name: column.set(unplaced, None) for name, column in columns.items()}


def write_labelled(path: Path, table: Table, results: Mapping[str, pl.Series]) -> None:
    """Writes Parquet if the path says so, and otherwise UTF-8 CSV."""
    if path.suffix == ".parquet":
        beside(table.frame.get_columns(), table.frame.columns, results).write_parquet(
            path, compression="lz4"
        )
        return
    kept = [
        _inert(cells.alias(""), read) for cells, read in zip(table.cells, table.frame, strict=True)
    ]
    names = _defused(pl.Series(table.cells.columns, dtype=pl.String)).to_list()
    with path.open("wb") as file:
        beside(kept, names, results, table.cells.columns).write_csv(file)


def beside(
    columns: Sequence[pl.Series],
    names: Sequence[str],
    results: Mapping[str, pl.Series],
    given: Sequence[str] | None = None,
) -> pl.DataFrame:
    """A column that has a result's name, or was renamed to a `given` one, gains `_input`."""
    given, taken, kept = given or names, {*names, *results}, []
    for at, name in enumerate(names):
        if name in results or (name != given[at] and name in given):
            while name in taken:
                name += "_input"
            taken.add(name)
        kept.append(columns[at].alias(name))
    return pl.DataFrame([*kept, *(column.alias(name) for name, column in results.items())])


def _inert(cells: pl.Series, read: pl.Series) -> pl.Series:
    """The cells in a form that CSV can hold, and that no spreadsheet would run."""
    if read.dtype.is_numeric() and read.null_count() == cells.null_count():
        return cells
    if cells.dtype.is_nested():
        texts = [
            cell if cell is None else json.dumps(cell, default=str) for cell in cells.to_list()
        ]
        return pl.Series(cells.name, texts, pl.String)
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("iso")
    is_text = cells.dtype in (pl.String, pl.Categorical, pl.Enum)
    return _defused(cells.cast(pl.String)) if is_text else cells


def _defused(text: pl.Series) -> pl.Series:
    at = text.str.contains(_FORMULA).arg_true()
    at = at.filter(~text.gather(at).str.contains(_HARMLESS))
    return text.clone().scatter(at, "'" + text.gather(at)) if len(at) else text
