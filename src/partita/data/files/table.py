"""`read_table` and `scan_table`: any supported files become one table."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import polars as pl

from partita.blocks.calls import Call
from partita.blocks.chunked import Chunked
from partita.blocks.kernel import Array
from partita.data.arguments import one_of
from partita.data.chunked import Scan
from partita.data.files.columnar import Slice
from partita.data.files.content import Content, content_of
from partita.data.files.folders import files_of, partition_values, root_of
from partita.data.files.forks import require_live_polars
from partita.data.files.grid import Notice, Options
from partita.data.files.parts import File, Part, Parts, Scratch, blaming
from partita.data.files.plan import Plan
from partita.data.files.settle import settle
from partita.data.frames import spelled
from partita.data.schema import Schema

Source = str | os.PathLike[str] | BinaryIO


class Table:
    """The rows that `read_table` read.

    Attributes
    ----------
    frame : polars.DataFrame
        The rows, with numbers as numbers and missing cells as nulls. Give this to `cluster`.
    cells : polars.DataFrame
        The same rows as they were written.
    columns : list of str
        The columns' names.
    notices : tuple
        Each decision that the reader took. Print one to read it.

    Examples
    --------
    >>> import io, partita as pt
    >>> table = pt.read_table(io.BytesIO(b"item,price\\ntea,$3\\njam,$5\\n"))
    >>> table.frame["price"].to_list(), table.cells["price"].to_list()
    ([3, 5], ['$3', '$5'])
    """

    def __init__(
        self, parts: list[Part], plan: Plan, notices: Iterable[Notice], on_dask: bool = False
    ) -> None:
        self.parts, self.plan, self.notices, self.on_dask = parts, plan, tuple(notices), on_dask

    @property
    def columns(self) -> list[str]:
        return list(self.plan.origins)

    @cached_property
    def frame(self) -> pl.DataFrame:
        frames = [self.plan.frame(part, self.columns) for part in self.parts]
        return self.plan.with_units(pl.concat(frames) if frames else self._blank(self.columns))

    @cached_property
    def cells(self) -> pl.DataFrame:
        frames = [pl.DataFrame(self.plan.cells(part, self.plan.types)) for part in self.parts]
        return pl.concat(frames) if frames else pl.DataFrame(schema=self.plan.types)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} rows, {len(self.columns):,} columns)"

    def frames(self, names: Sequence[str]) -> Any:
        """These columns: one frame, or a frame for each chunk."""
        return self.plan.with_units(pl.DataFrame([self.frame.get_column(name) for name in names]))

    def values(self) -> Any:
        """What stands for the table in `cluster` and its kin."""
        return self.frame

    def each_part(self) -> Chunked:
        return Chunked(self.parts, tuple(map(len, self.parts)), self.on_dask)

    def rows_at(self, positions: Array) -> pl.DataFrame:
        """The positions ascend."""
        return self.frame if len(positions) == len(self) else self.frame[positions]

    def _blank(self, names: Iterable[str]) -> pl.DataFrame:
        require_live_polars()
        schema = {name: self.plan.origins[name].dtype for name in names}
        return self.plan.with_units(pl.DataFrame(schema=schema))


class ScannedTable(Scan, Table):
    """A table from `scan_table`, which stays on disk and is read a chunk at a time.

    `table["y"]` is one column, to give as labels or weights, and `table[["a", "b"]]` is a table of
    those columns. It has the attributes of a `Table`, but `frame` and `cells` read all of it into
    memory.

    Examples
    --------
    >>> import io, partita as pt
    >>> table = pt.scan_table(io.BytesIO(b"x,y\\n0,a\\n2,a\\n8,b\\n10,b\\n"))
    >>> pt.score(table[["x"]], table["y"], "j_w")["j_w"]
    4.0
    """

    def __getitem__(self, key: str | Sequence[str]) -> Any:
        for name in [key] if isinstance(key, str) else key:
            one_of("column", name, self.plan.origins)
        if isinstance(key, str):
            frames = self.frames([key])
            return frames.map(_entries, blank=_entries(frames.blank))
        plan = replace(self.plan, origins={name: self.plan.origins[name] for name in key})
        return ScannedTable(self.parts, plan, self.notices, self.on_dask)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("this needs all rows in memory, and a scan is not. Give its .frame")

    def source(self, like: Schema | None = None) -> Chunked:
        wanted = self.columns if like is None else like.names or self.plan.numeric
        names = [name for name in wanted if name in self.plan.origins]
        frames = self.frames(names)
        arrays = [p.cells for p in self.parts if isinstance(p.cells, Slice) and p.cells.is_array]
        whole = len(arrays) == len(self.parts) and names == list(self.plan.types)
        # Whole rows of a stored array stay an array.
        plain = whole and not self.plan.missing and len({each.content for each in arrays}) == 1
        return replace(frames, chunks=[Call(each.array) for each in arrays]) if plain else frames

    def frames(self, names: Sequence[str]) -> Chunked:
        return self.each_part().map(partial(self.plan.frame, names=names), blank=self._blank(names))

    def values(self) -> Any:
        return self

    @cached_property
    def _frames(self) -> Chunked:
        return self.frames(self.columns)


def read_table(
    source: Source,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    transpose: bool = False,
    roles: Mapping[str, str] | None = None,
    missing_values: Collection[float | str] = (),
) -> Table:
    """Reads a table into memory, as the command does.

    Options that are left at None are worked out from the cells.

    Parameters
    ----------
    source : str, path or binary stream
        A file, a folder or a glob. It may hold CSV or its kin, Parquet, Feather, a workbook or a
        `.npy` array, compressed or not.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    encoding : str, optional
        The encoding of text that is not Unicode, if the one that a notice names is wrong.
    separator : str, optional
        The character between cells, or "tab" or "space".
    decimal : {".", ","}, optional
        The decimal mark.
    header : bool, optional
        Whether the columns are named.
    transpose : bool, default False
        Whether each column of the file is to be a row.
    roles : mapping, optional
        From columns to roles, as for `cluster`. A "number" is read as numbers however many words
        it has. Under any other role, its words are kept.
    missing_values : list of numbers or str, optional
        Further codes that stand for a missing cell.

    Returns
    -------
    Table
        Its `frame` has the values, and its `notices` say what the reader decided.

    Examples
    --------
    >>> import io, partita as pt
    >>> table = pt.read_table(io.BytesIO(b"x;y\\n0,5;12k\\n1,5;99\\n"), missing_values=[99])
    >>> table.frame.rows()
    [(0.5, 12000), (1.5, None)]
    """
    options = Options(sheet, encoding, separator, decimal, header, transpose)
    return table_of(files_in(source), options, roles, missing_values)


def scan_table(
    source: Source,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    roles: Mapping[str, str] | None = None,
    missing_values: Collection[float | str] = (),
    scratch: str | os.PathLike[str] | None = None,
    dask: bool = False,
) -> ScannedTable:
    """Opens a table of any size, which `cluster`, `score` and `predict` read a chunk at a time.

    It holds the same values as `read_table` gives. Text is parsed once, into temporary files that
    are deleted when the table and its results are.

    Parameters
    ----------
    source : str, path or binary stream
        A file, a folder or a glob.
    sheet, encoding, separator, decimal, header, roles, missing_values : optional
        As for `read_table`.
    scratch : str or path, optional
        The folder for the temporary files. By default it is the system's.
    dask : bool, default False
        Whether Dask runs the passes. Its workers must see the files and `scratch`.

    Returns
    -------
    ScannedTable
        `table["y"]` is a column, and `table[["a", "b"]]` a narrower table.

    Examples
    --------
    >>> import io, partita as pt
    >>> pt.scan_table(io.BytesIO(b"x,y\\n0.5,1\\n1.5,4\\n"))[["x"]].columns
    ['x']
    """
    options = Options(sheet, encoding, separator, decimal, header)
    return table_of(files_in(source), options, roles, missing_values, Scratch(scratch), dask)


def files_in(source: Source, ignored: Path | None = None) -> list[File]:
    """A folder's files leave out those that are in the folder `ignored`."""
    if not isinstance(source, str | os.PathLike):
        return [File("the input", content_of(source))]
    if (paths := files_of(source, ignored)) is None:
        return [File(os.fspath(source), content_of(source))]
    constants = partition_values(paths, root_of(source))
    return [File(str(path), Content(path), own) for path, own in zip(paths, constants, strict=True)]


def table_of(
    files: Sequence[File],
    options: Options,
    roles: Mapping[str, str] | None,
    missing: Collection[float | str],
    scratch: Scratch | None = None,
    on_dask: bool = False,
) -> Any:
    """A `Table`, or with a `scratch` a `ScannedTable`."""
    require_live_polars()
    if not isinstance(roles, Mapping | None):
        raise TypeError(f"roles must map columns to roles, not be {roles!r}")
    codes = [missing] if isinstance(missing, str | int | float) else missing
    parts = Parts(files, options, scratch)
    with blaming(files[0].name + f" and {len(files) - 1:,} more" * (len(files) > 1)):
        settled = settle(parts, roles or {}, [spelled(code).strip() for code in codes])
    return ScannedTable(*settled, on_dask) if scratch else Table(*settled)


def _entries(frame: pl.DataFrame) -> Array:
    return frame.to_series().to_numpy()
