"""Writes each row of a table beside its results."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.cli.features import rows_with_values
from partita.data.files.labelled import result_columns, write_labelled
from partita.data.files.parts import StreamedTable, join_parquet
from partita.data.files.table import Table
from partita.data.labels import NOISE, cluster_sums
from partita.data.rows import Rows, as_rows


class Written(NamedTuple):
    """How many rows each cluster has, and how many are of each special kind."""

    sizes: Array
    far: int
    outliers: int
    unplaced: int


def write_results(
    path: Path, table: Table | StreamedTable, k: int, rows: Rows, *results: Any
) -> Written:
    """`results` are each row's label and certainty, and perhaps whether it is far."""
    if isinstance(table, Table):
        return _write(path, table, k, rows.values, *results)
    # Each chunk is written by whichever process reads it, and the pieces are joined afterwards.
    frames, task = table.frames(), partial(_write_piece, path.parent.resolve(), k)
    arrays = frames.first_rows(), rows.values, *results
    pieces, counts = zip(*frames.each(task, *arrays, stage="writing"), strict=True)
    join_parquet(pieces, path)
    return Written(*(np.sum(each, axis=0) for each in zip(*counts, strict=True)))


def _write_piece(
    folder: Path, k: int, frame: pl.DataFrame, start: int, *arrays: Array
) -> tuple[Path, Written]:
    path = folder / f"piece-{start}.parquet"
    return path, _write(path, Table(frame, frame), k, *arrays)


def _write(
    path: Path,
    table: Table,
    k: int,
    values: Array,
    labels: Array,
    certainty: Array,
    far: Array | None = None,
) -> Written:
    placed = rows_with_values(as_rows(values, check=False))
    write_labelled(path, table, result_columns(labels, certainty, placed, far))
    kinds = placed & (False if far is None else far), placed & (labels == NOISE), ~placed
    sizes = cluster_sums(labels, k)
    return Written(sizes, *(int(np.count_nonzero(kind)) for kind in kinds))
