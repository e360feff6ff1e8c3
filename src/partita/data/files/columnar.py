"""Formats whose columns have types: Parquet, Feather and NumPy arrays."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.data.files.content import Content
from partita.data.files.forks import require_live_polars
from partita.data.files.grid import check_size

#: In the Parquet files that partita writes: the decimal mark of the columns of text, and a key
#: that is there if some rows are totals.
DECIMAL_KEY, TOTALS_KEY = "partita.decimal", "partita.totals"
# Polars panics at a time zone that is an offset, and cannot write pandas' own types.
_BEYOND_POLARS = re.compile(rb"\x06\0\0\0[-+]\d\d:\d\d\0|ARROW:extension:name")
_PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}


class About(NamedTuple):
    """What a file says of itself."""

    #: The columns that were a pandas index.
    indexed_by: Sequence[str] = ()
    decimal: str | None = None
    needs_arrow: bool = False
    has_totals: bool = False


class Slice(NamedTuple):
    """Rows of Parquet or of an array. Whichever process runs a task reads them for itself."""

    content: Content
    is_array: bool = False
    start: int = 0
    length: int | None = None

    def array(self) -> Array:
        held = self.content.held
        with _faults("damaged, or holds Python objects"):
            array = np.load(held, "r") if isinstance(held, Path) else np.load(self.content.stored())
        if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
            fault = f"it holds {array.dtype} of shape {array.shape}, not a table of numbers"
            raise ValueError(fault)
        return array[self.start :][: self.length]

    def frame(self, names: Sequence[str] | None = None) -> pl.DataFrame:
        require_live_polars()
        if self.is_array:
            return _frame_of_array(self.array())
        wanted = pl.all() if names is None else pl.selectors.by_name(names, require_all=False)
        with _faults(), self.content.stored() as stream:
            return scan(stream).slice(self.start, self.length).select(wanted).collect()

    def measured(self) -> tuple[int, int, pl.Schema]:
        """The file's rows, the cells in each with all those of its vectors, and their types."""
        schema = self._replace(length=0).frame().schema
        if self.is_array:
            return len(self.array()), len(schema), schema
        lists = [name for name, kind in schema.items() if isinstance(kind, pl.List | pl.Array)]
        first = self._replace(length=1).frame(lists).rows() if lists else []
        width = len(schema) + sum(len(cell or ()) for row in first for cell in row)
        with _faults(), self.content.stored() as stream:
            return scan(stream).select(pl.len()).collect().item(), width, schema


def scan(file: Any) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


def about(content: Content, kind: str) -> About:
    if kind == "npy":
        return About()
    with _faults(f"damaged {kind.title()}"), content.stored() as stream:
        if kind == "feather":
            return About(_index(_by_arrow(stream, kind)[0].pandas_metadata or {}), None, True)
        keys = pl.read_parquet_metadata(stream)
        pandas = json.loads(keys.get("pandas", "{}"))
        ordered = any((c.get("metadata") or {}).get("ordered") for c in pandas.get("columns", ()))
        odd = _BEYOND_POLARS.search(base64.b64decode(keys.get("ARROW:schema", "")))
        return About(
            _index(pandas), keys.get(DECIMAL_KEY), bool(ordered or odd), TOTALS_KEY in keys
        )


def arrow_frames(content: Content, kind: str) -> Iterator[pl.DataFrame]:
    """By PyArrow, a batch at a time. It alone knows the order of pandas' categories."""
    with _faults(f"damaged {kind.title()}"), content.stored() as stream:
        schema, batches = _by_arrow(stream, kind)
        for batch in batches:
            columns = map(_from_arrow, batch.columns, schema)
            yield pl.DataFrame(dict(zip(schema.names, columns, strict=True)))


def _by_arrow(stream: BinaryIO, kind: str) -> tuple[Any, Iterator[Any]]:
    from pyarrow import ipc, parquet

    if kind == "feather":
        file = ipc.open_file(stream)
        return file.schema, map(file.get_batch, range(file.num_record_batches))
    file = parquet.ParquetFile(stream)
    return file.schema_arrow, file.iter_batches()


def _frame_of_array(array: Array) -> pl.DataFrame:
    array = array[:, None] if array.ndim == 1 else array
    check_size(columns=array.shape[1])
    # Polars has neither the other byte order nor the odd sizes of floats.
    kind = {"?": "B", "e": "f", "g": "d"}.get(array.dtype.char, array.dtype.char)
    columns = np.array(array.T, kind, order="C")
    return pl.DataFrame({f"column_{at + 1}": column for at, column in enumerate(columns)})


@contextmanager
def _faults(state: str = "damaged Parquet") -> Iterator[None]:
    try:
        yield
    except (Exception, pl.exceptions.PanicException) as error:  # Parsers raise nearly anything.
        raise ValueError(f"it is {state} ({(str(error) or repr(error)).splitlines()[0]})") from None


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
