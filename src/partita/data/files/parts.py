"""A table in several files, or in one that is too large to read whole."""

import glob
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from partita.blocks.calls import Call
from partita.blocks.chunked import Chunked
from partita.blocks.kernel import Array
from partita.blocks.progress import announce
from partita.data.files.content import Content
from partita.data.files.grid import Notice, check_size
from partita.data.files.long_text import text_frames
from partita.data.files.table import (
    Table,
    checked_kind,
    frame_of_array,
    kind_of,
    read_table,
)
from partita.data.mapped import LEAST_STREAMED_BYTES, chunk_lengths

_TABLE_NAME = re.compile(r"\.(parquet|parq|pq|csv|tsv)(\.gz)?$", re.IGNORECASE)
# Beyond these, one file and a set of files are streamed. One file is often a spreadsheet's
# export, which reading it whole makes the most of.
_MOST_BYTES_ALONE, _MOST_BYTES_TOGETHER = 1 << 30, 1 << 27
_GZIP_RATIO = 4


def files_of(pattern: str, ignored: Path | None = None) -> list[Path] | None:
    """The tables in a folder and below it, or those that match a glob. None for one plain file."""
    path = Path(pattern)
    if path.is_dir():
        # Spark and others keep their own notes under names that start with _ or a dot.
        found = (file for file in path.rglob("*") if _TABLE_NAME.search(file.name))
        files = [f for f in found if not any(p[0] in "._" for p in f.relative_to(path).parts)]
    elif path.exists() or not re.search(r"[*?[]", pattern):
        return None
    else:
        files = [*map(Path, glob.glob(pattern, recursive=True))]
    skipped = ignored.resolve() if ignored and ignored.resolve() != path.resolve() else None
    files = [file for file in files if file.is_file() and skipped not in file.resolve().parents]
    if not files:
        raise FileNotFoundError(f"there are no Parquet or CSV files in {pattern}")
    return sorted(files, key=_in_counting_order)


def are_large(files: Sequence[Path], alone: bool) -> bool:
    if alone and _kind(files[0]) == "npy":
        return files[0].stat().st_size >= LEAST_STREAMED_BYTES
    return sum(map(_bytes_when_read, files)) > (
        _MOST_BYTES_ALONE if alone else _MOST_BYTES_TOGETHER
    )


def read_together(files: Sequence[Path], **options: Any) -> Table:
    """One table of all their rows, in memory."""
    check_size(size=sum(map(_bytes_when_read, files)))
    tables = [read_table(file, **options) for file in files]
    frame = _stacked(files, [table.frame for table in tables])
    cells = _stacked(files, [table.cells for table in tables])
    notices = [n for file, t in zip(files, tables, strict=True) for n in _of(file, t.notices)]
    return Table(frame, cells, tuple(notices))


class _Slice(NamedTuple):
    """Some rows of a file. Whichever process runs a task reads them for itself."""

    path: Path
    is_array: bool
    start: int
    length: int

    def array(self) -> Array:
        return np.load(self.path, mmap_mode="r")[self.start : self.start + self.length]

    def frame(self, schema: pl.Schema) -> pl.DataFrame:
        if self.is_array:
            return _conformed(frame_of_array(self.array()), schema)
        rows = _scan(self.path).slice(self.start, self.length)
        return _conformed(rows.select(map(pl.selectors.by_name, schema)).collect(), schema)


@dataclass(frozen=True)
class StreamedTable:
    schema: pl.Schema
    slices: list[_Slice]
    on_dask: bool
    notices: tuple[Notice, ...]

    def frames(self, columns: Sequence[str] | None = None) -> Chunked:
        schema = pl.Schema({name: self.schema[name] for name in columns or self.schema})
        return self._chunks([Call(each.frame, schema) for each in self.slices], schema.to_frame())

    def cells(self, columns: Sequence[str]) -> Chunked:
        """As `frames`, except that whole rows of a stored array stay an array."""
        if all(each.is_array for each in self.slices) and list(columns) == self.schema.names():
            return self._chunks([Call(each.array) for each in self.slices], self.schema.to_frame())
        return self.frames(columns)

    def rows_at(self, positions: Array) -> pl.DataFrame:
        """The positions ascend."""
        return pl.concat(
            [self.schema.to_frame(), *self.frames().picked(positions).stream("reading")]
        )

    def _chunks(self, calls: list[Call], blank: pl.DataFrame) -> Chunked:
        return Chunked(calls, tuple(each.length for each in self.slices), self.on_dask, blank)


def stream_table(
    files: Sequence[Path], scratch: Path, on_dask: bool, roles: Mapping[str, str], **options: Any
) -> StreamedTable:
    """Text is parsed once, into Parquet files in `scratch`, since several passes will read it."""
    if options.pop("transpose"):
        raise ValueError("--transpose needs the whole table in memory, and this one is streamed")
    parts: list[tuple[Path, Path]] = []
    notices: dict[str, Notice] = {}
    roles = dict(roles)
    for done, file in enumerate(files):
        announce("reading", done / len(files))
        try:
            if (kind := checked_kind(_kind(file), options)) in ("parquet", "npy"):
                parts.append((file, file.resolve()))
                continue
            if kind != "text":
                raise ValueError("a workbook cannot be streamed")
            for frame, found in text_frames(file, roles, options):
                parts.append((file, scratch.resolve() / f"input-{len(parts)}.parquet"))
                frame.write_parquet(parts[-1][1], compression="lz4", statistics=False)
                notices = {notice.fact: notice for notice in _of(file, found)} | notices
        except ValueError as error:
            raise ValueError(f"cannot read {file}: {error}") from None
    shapes = [_shape(stored) for _, stored in parts]
    schema = _common_schema([file for file, _ in parts], [schema for _, schema in shapes])
    slices = [
        _Slice(stored, _kind(stored) == "npy", start, length)
        for (_, stored), (n, _) in zip(parts, shapes, strict=True)
        for lengths in [chunk_lengths(n, len(schema))]
        for start, length in zip([0, *accumulate(lengths)], lengths, strict=False)
    ]
    if not slices:
        raise ValueError("too few rows: the table has none")
    return StreamedTable(schema, slices, on_dask, tuple(notices.values())[-20:])


def join_parquet(pieces: Sequence[Path], path: Path) -> None:
    with path.open("wb") as file:
        _scan(list(pieces)).sink_parquet(file, compression="lz4")


def _in_counting_order(file: Path) -> list[Any]:
    """So that part.2 comes before part.10."""
    words = re.split(r"([0-9]+)", file.as_posix())
    return [int(word) if at % 2 else word for at, word in enumerate(words)]


def _kind(file: Path) -> str:
    return kind_of(Content(file))


def _scan(file: Path | list[Path]) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


def _shape(file: Path) -> tuple[int, pl.Schema]:
    try:
        if _kind(file) == "npy":
            array = np.load(file, mmap_mode="r")
            return len(array), frame_of_array(array[:0]).schema
        return _scan(file).select(pl.len()).collect().item(), _scan(file).collect_schema()
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise ValueError(f"cannot read {file}: {str(error).splitlines()[0]}") from None


def _bytes_when_read(file: Path) -> int:
    if _kind(file) == "parquet":
        n, schema = _shape(file)
        return 8 * n * len(schema)
    return file.stat().st_size * (_GZIP_RATIO if file.suffix == ".gz" else 1)


def _common_schema(files: Sequence[Path], schemas: Sequence[pl.Schema]) -> pl.Schema:
    """The first file's columns, each with a type that holds its cells in every file."""
    for file, schema in zip(files, schemas, strict=True):
        if odd := sorted(set(schema) ^ set(schemas[0])):
            raise ValueError(f"{file} and {files[0]} differ in their columns: {', '.join(odd[:8])}")
    try:
        return pl.concat((each.to_frame() for each in schemas), how="diagonal_relaxed").schema
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"the files disagree on a column's type ({error})") from None


def _stacked(files: Sequence[Path], frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    # A column that is empty in one file says nothing of its type.
    types = (
        {n: c.dtype if c.count() else pl.Null() for n, c in f.to_dict().items()} for f in frames
    )
    schema = _common_schema(files, [*map(pl.Schema, types)])
    return pl.concat(_conformed(frame, schema) for frame in frames)


def _conformed(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    if frame.schema == schema:
        return frame
    return pl.DataFrame({name: frame[name].alias("").cast(kind) for name, kind in schema.items()})


def _of(file: Path, notices: Sequence[Notice]) -> list[Notice]:
    return [notice._replace(detail=f"{notice.detail} ({file.name})".strip()) for notice in notices]
