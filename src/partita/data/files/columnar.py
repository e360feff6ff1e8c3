"""Formats whose columns have types: Parquet, Feather and NumPy arrays."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.data.files.content import Content
from partita.data.files.forks import require_live_polars
from partita.data.files.grid import check_size

#: In the Parquet files that partita writes, the decimal mark of the columns of text.
DECIMAL_KEY = "partita.decimal"
# Polars panics at a time zone that is an offset, and cannot write pandas' own types.
_BEYOND_POLARS = re.compile(rb"\x06\0\0\0[-+]\d\d:\d\d\0|ARROW:extension:name")
_PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}


class About(NamedTuple):
    """What a file says of itself."""

    #: The columns that were a pandas index.
    indexed_by: Sequence[str] = ()
    decimal: str | None = None
    needs_arrow: bool = False


class Slice(NamedTuple):
    """Some rows of a file. Whichever process runs a task reads them for itself."""

    path: Path
    is_array: bool
    start: int
    length: int

    def array(self) -> Array:
        return np.load(self.path, mmap_mode="r")[self.start : self.start + self.length]

    def columns(self, names: Sequence[str]) -> dict[str, pl.Series]:
        require_live_polars()
        if self.is_array:
            return frame_of_array(self.array()).to_dict()
        wanted = pl.selectors.by_name(names, require_all=False)
        with _parquet_faults():
            return scan(self.path).slice(self.start, self.length).select(wanted).collect().to_dict()


def scan(file: Any) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


def about_parquet(content: Content) -> About:
    with _parquet_faults(), content.stored() as stream:
        keys = pl.read_parquet_metadata(stream)
        pandas = json.loads(keys.get("pandas", "{}"))
        ordered = any((c.get("metadata") or {}).get("ordered") for c in pandas.get("columns", ()))
        odd = _BEYOND_POLARS.search(base64.b64decode(keys.get("ARROW:schema", "")))
    return About(_index(pandas), keys.get(DECIMAL_KEY), bool(ordered or odd))


def shape_of(content: Content, kind: str) -> tuple[int, pl.Schema]:
    if kind == "npy":
        array = _array(content)
        return len(array), frame_of_array(array[:0]).schema
    with _parquet_faults(), content.stored() as stream:
        return scan(stream).select(pl.len()).collect().item(), scan(stream).collect_schema()


def read_whole(content: Content, kind: str) -> pl.DataFrame:
    rows, schema = shape_of(content, kind)
    check_size(rows=rows, columns=len(schema))
    if kind == "npy":
        return frame_of_array(_array(content))
    with _parquet_faults(), content.stored() as stream:
        return scan(stream).collect()


def arrow_frames(content: Content, kind: str) -> Iterator[tuple[pl.DataFrame, About]]:
    """By PyArrow, a batch at a time. It alone knows the order of pandas' categories."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with content.stored() as stream:
            if kind == "feather":
                file = pa.ipc.open_file(stream)
                schema, batches = file.schema, map(file.get_batch, range(file.num_record_batches))
            else:
                file = pq.ParquetFile(stream)
                schema, batches = file.schema_arrow, file.iter_batches()
            about = About(_index(schema.pandas_metadata or {}))
            for batch in batches:
                columns = map(_from_arrow, batch.columns, schema)
                yield pl.DataFrame(dict(zip(schema.names, columns, strict=True))), about
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, TypeError) as error:
        raise ValueError(f"it is damaged {kind.title()} ({str(error).splitlines()[0]})") from None


def frame_of_array(array: Array) -> pl.DataFrame:
    array = array[:, None] if array.ndim == 1 else array
    check_size(rows=array.shape[0], columns=array.shape[1])
    # Polars has neither the other byte order nor the odd sizes of floats.
    kind = {"?": "B", "e": "f", "g": "d"}.get(array.dtype.char, array.dtype.char)
    columns = np.array(array.T, kind, order="C")
    return pl.DataFrame({f"column_{at + 1}": column for at, column in enumerate(columns)})


def _array(content: Content) -> Array:
    try:
        held = content.held
        array = np.load(held, "r") if isinstance(held, Path) else np.load(content.stored())
    except (ValueError, EOFError, MemoryError) as error:
        raise ValueError(f"it is damaged, or holds Python objects ({error})") from None
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise ValueError(f"it holds {array.dtype} of shape {array.shape}, not a table of numbers")
    return array


@contextmanager
def _parquet_faults() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError(f"it is damaged Parquet ({str(error).splitlines()[0]})") from None


def _index(pandas: dict[str, Any]) -> list[str]:
    return [name for name in pandas.get("index_columns", ()) if isinstance(name, str)]


def _from_arrow(cells: Any, field: Any) -> pl.Series:
    import pyarrow as pa

    tags = field.metadata or {}
    extension, detail = tags.get(b"ARROW:extension:name"), tags.get(b"ARROW:extension:metadata")
    if isinstance(cells, pa.ExtensionArray):  # pandas has registered its types.
        extension = cells.type.extension_name.encode()
        detail = getattr(cells.type, "__arrow_ext_serialize__", bytes)()
        cells = cells.storage
    if extension == b"pandas.period":
        return _periods(pl.Series(cells), json.loads(detail or "")["freq"])
    if pa.types.is_timestamp(cells.type) and (zone := cells.type.tz or "")[:1] in ("+", "-"):
        local = pl.Series(cells.cast(pa.timestamp(cells.type.unit)))
        shifted = local.dt.offset_by(f"{zone[0].strip('+')}{zone[1:3]}h{zone[-2:]}m")
        return shifted.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{zone}")
    if pa.types.is_dictionary(cells.type) and cells.type.ordered:
        levels = pl.Series(cells.dictionary).cast(pl.String)
        return levels.gather(pl.Series(cells.indices)).cast(pl.Enum(levels))
    return pl.Series(cells)


def _periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    """As pandas prints them. They count from the period that holds the start of 1970."""
    unit = frequency.partition("-")[0]
    if unit == "Q":
        return (1970 + ordinals // 4).cast(pl.String) + "-Q" + (1 + ordinals % 4).cast(pl.String)
    if frequency == "W-SUN":
        monday = 7 * ordinals - 10
        return _periods(monday, "D") + "/" + _periods(monday + 6, "D")
    if unit not in _PERIOD_UNITS:
        return f"{frequency} " + ordinals.cast(pl.String)
    moments = ordinals.fill_null(0).to_numpy().astype(f"datetime64[{_PERIOD_UNITS[unit]}]")
    return pl.Series(np.datetime_as_string(moments)).set(ordinals.is_null(), None)
