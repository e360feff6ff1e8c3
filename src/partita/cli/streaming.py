"""The rows, weights and labels of a table that is streamed."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from partita.blocks.chunked import Chunked
from partita.blocks.kernel import Array
from partita.cli.features import Features, roles_of, rows_with_values
from partita.cli.source import Choosing
from partita.data.arguments import one_of
from partita.data.chunked import chunked_rows
from partita.data.files.parts import StreamedTable
from partita.data.labels import NOISE
from partita.data.rows import Rows, as_rows
from partita.data.schema import Schema

_CELLS_FOR_ROLES = 1 << 19
_SECONDS_TO_CONNECT = 10


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Makes the cluster at this address, if any, the one that Dask runs on."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install 'partita[dask]'") from None
    with Client(address, timeout=_SECONDS_TO_CONNECT) as client:
        if not client.nthreads():
            raise ValueError(f"the scheduler at {address} has no workers")
        yield


def streamed_features(
    table: StreamedTable, choosing: Choosing, labels: Collection[str] = ()
) -> Features:
    """Roles are told from rows spread over the table; row numbers show only in a run of rows."""
    n, size = len(table.frames()), max(_CELLS_FOR_ROLES // len(table.schema), 100)
    drawn = np.random.default_rng(0).choice(n, min(n, size), replace=False)
    spread = table.rows_at(np.sort(drawn))
    roles = roles_of(spread, choosing, labels)
    if any(
        spread[column.name].dtype.is_integer() for column in roles.columns if not column.left_out
    ):
        first = roles_of(table.rows_at(np.arange(min(n, size))), choosing, labels).columns
        codes = {c.name: c.left_out for c in first if c.role == "code" and c.left_out}
        roles = roles_of(spread, choosing, labels, codes)
    rows = rows_of(table, roles.schema)
    weights: Any = streamed_weights(table, choosing.weights)
    if weights is not None:
        weights = weights.map(_if_placed, rows.values, blank=weights.blank)
    return Features(rows, roles, weights)


def streamed_weights(table: StreamedTable, name: str | None) -> Chunked | None:
    if name is None:
        return None
    if not table.schema[one_of("column", name, table.schema)].is_numeric():
        raise ValueError(f"the weights in column {name!r} must be numbers")
    return table.frames([name]).map(_numbers, blank=np.empty(0))


def rows_of(table: StreamedTable, schema: Schema) -> Rows:
    numeric = [name for name, kind in table.schema.items() if kind.is_numeric()]
    cells = table.cells(schema.names or numeric)
    return chunked_rows(cells, allow_missing=True, like=schema, name="the table")


def streamed_labels(table: StreamedTable, name: str, weights: Any) -> tuple[Chunked, Chunked]:
    """The column's labels, and the weights with 0 for each row that has none."""
    if table.schema[one_of("column", name, table.schema)].is_nested():
        raise ValueError(f"column {name!r} holds lists or records, not labels")
    frames = table.frames([name])
    labels = frames.map(_labels, blank=np.empty(0))
    return labels, frames.map(_if_labelled, weights, blank=np.empty(0))


def _numbers(frame: pl.DataFrame) -> Array:
    return frame.to_series().cast(pl.Float64).to_numpy()


def _if_placed(weights: Array, values: Array) -> Array:
    return np.where(rows_with_values(as_rows(values, check=False)), weights, 0)


def _cells(frame: pl.DataFrame) -> pl.Series:
    cells = frame.to_series().alias("")
    return cells.fill_nan(None) if cells.dtype.is_float() else cells


def _labels(frame: pl.DataFrame) -> Array:
    cells = _cells(frame)
    if cells.dtype.is_numeric():
        return cells.fill_null(0).to_numpy()
    words = cells.cast(pl.String).fill_null("").to_numpy()
    return np.where(words == str(NOISE), NOISE, words)


def _if_labelled(frame: pl.DataFrame, weights: Array | None) -> Array:
    return _cells(frame).is_not_null().to_numpy() * (1.0 if weights is None else weights)
