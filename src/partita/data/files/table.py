"""`read_table`: any supported file becomes a frame, with its cells kept as they were."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import polars as pl

from partita.data.files.content import Content, content_of
from partita.data.files.delimited import read_delimited
from partita.data.files.footer import labelled_footer, subtotals, unlabelled_total
from partita.data.files.grid import Grid, Notice, check_size
from partita.data.files.layout import Body, find_body, turned
from partita.data.files.numbers import Style, read_numbers
from partita.data.frames import folded

_SIGNATURES = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}
_OPTIONS = {
    "text": {"encoding", "separator", "header"},
    "workbook": {"sheet", "header"},
    "parquet": set(),
    "npy": set(),
}


@dataclass(frozen=True)
class Table:
    """`frame` has numbers as numbers and gaps as nulls; `cells` has the same rows as written."""

    frame: pl.DataFrame
    cells: pl.DataFrame
    notices: tuple[Notice, ...] = ()


def read_table(
    source: str | os.PathLike[str] | BinaryIO,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    transpose: bool = False,
    roles: Mapping[str, str] | None = None,
) -> Table:
    """Reads CSV or its kin, Parquet, a workbook or a `.npy` array, any of them gzipped.

    Options left at None are told from the file, except `encoding`, which is UTF-8. `sheet` is a
    name or a number from 1. A column that `roles` calls a number is read as numbers however many
    words it has; with any other role, its words are kept.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}")
    is_path = isinstance(source, str | os.PathLike)
    try:
        data = content_of(source)
        given = {"sheet": sheet, "encoding": encoding, "separator": separator, "header": header}
        kind = checked_kind(kind_of(data), given)
        if kind in ("parquet", "npy"):
            body, mark = _typed_body(_parquet(data) if kind == "parquet" else _npy(data)), ","
            body = _turned_typed(body) if transpose else body
        else:
            grid = _grid(data, kind, sheet, encoding, separator)
            body, mark = (
                find_body(turned(grid) if transpose else grid, header),
                grid.separator or "",
            )
        return _table(
            body, Style(decimal, mark), roles or {}, from_text=kind in ("text", "workbook")
        )
    except ValueError as error:
        raise ValueError(f"cannot read {source if is_path else 'the input'}: {error}") from None


def kind_of(data: Content) -> str:
    start = data.read(8)
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), "text")


def checked_kind(kind: str, options: Mapping[str, object]) -> str:
    for option in ("sheet", "encoding", "separator", "header"):
        if options[option] is not None and option not in _OPTIONS[kind]:
            raise ValueError(f"--{option} does not apply to a {kind} file")
    return kind


def _grid(
    data: Content, kind: str, sheet: str | int | None, encoding: str | None, separator: str | None
) -> Grid:
    if kind == "text":
        return read_delimited(data, encoding, separator)
    from partita.data.files.sheets import read_sheet

    return read_sheet(data.read(), sheet)


def _parquet(data: Content) -> pl.DataFrame:
    try:
        with data.open() as stream:
            lazy = pl.scan_parquet(stream)
            rows = lazy.select(pl.len()).collect().item()
            check_size(rows=rows, columns=len(lazy.collect_schema()))
            return lazy.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError(f"it is damaged Parquet ({str(error).splitlines()[0]})") from None


def _npy(data: Content) -> pl.DataFrame:
    try:
        with data.open() as stream:
            array = np.load(stream, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise ValueError(f"it is damaged, or holds Python objects ({error})") from None
    return frame_of_array(array)


def frame_of_array(array: np.ndarray) -> pl.DataFrame:
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise ValueError(f"it holds {array.dtype} of shape {array.shape}, not a table of numbers")
    array = array[:, None] if array.ndim == 1 else array
    check_size(rows=array.shape[0], columns=array.shape[1])
    native = np.uint8 if array.dtype.kind == "b" else array.dtype.newbyteorder("=")
    columns = np.ascontiguousarray(array.T, np.float32 if array.dtype == np.float16 else native)
    return pl.DataFrame({f"column_{at + 1}": column for at, column in enumerate(columns)})


def _typed_body(cells: pl.DataFrame, names: list[str] | None = None) -> Body:
    return Body(cells, names or cells.columns, pl.int_range(1, cells.height + 1, eager=True), [])


def _turned_typed(body: Body) -> Body:
    cells = body.cells
    check_size(columns=cells.height)
    names = [""] * cells.height
    if cells.dtypes[0] == pl.String:
        names, cells = cells.to_series().fill_null("").to_list(), cells[:, 1:]
    samples = cells.transpose(include_header=True, header_name="sample")
    return _typed_body(samples, ["sample", *names])


def _table(body: Body, style: Style, roles: Mapping[str, str], from_text: bool) -> Table:
    check_size(rows=body.cells.height)
    named = any(body.names) or not body.cells.height
    kept = [
        (name or ("unnamed_0" if named and at == 0 else ""), column)
        for at, (name, column) in enumerate(zip(body.names, body.cells, strict=True))
        if name or column.null_count() < len(column)
    ]
    names, notices = unique_names([name for name, _ in kept])
    cells = pl.DataFrame(
        [column.alias(name) for name, (_, column) in zip(names, kept, strict=True)]
    )
    data = cells.clone()
    data.columns = _as_wanted(names, roles)

    def ended_at(rows: pl.DataFrame, total: int) -> pl.DataFrame:
        notices.append(Notice(f"Row {body.numbers[total]} holds totals, so it is not clustered."))
        return pl.concat([rows[:total], rows.clear(rows.height - total)])

    if from_text and (inner := subtotals(cells)).any():
        data = pl.DataFrame([c.alias("").set(inner, None).alias(c.name) for c in data])
        notices.append(Notice(f"Rows of subtotals are not clustered: {inner.sum()} of them."))
    if footer := from_text and labelled_footer(cells):
        data = ended_at(data, data.height - footer)
    frame, liberties = read_numbers(data, body.numbers, style, roles)
    if from_text and not footer and (total := unlabelled_total(frame)):
        frame = ended_at(frame, total)
    return Table(frame, cells, (*body.notices, *notices, *liberties))


def _as_wanted(names: list[str], wanted: Collection[str]) -> list[str]:
    """A wanted name that is absent stands in for another spelling of it."""
    taken = set(names)
    absent = {folded(name): name for name in wanted if name not in taken}
    return [absent.pop(folded(name), name) for name in names]


def unique_names(names: list[str]) -> tuple[list[str], list[Notice]]:
    """Numbers the unnamed and the repeated."""
    names = [unicodedata.normalize("NFC", n) or f"column_{at + 1}" for at, n in enumerate(names)]
    taken = set(names)
    seen: Counter[str] = Counter()
    unique, renamed = [], []
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}_{seen[name]}" in taken:
                seen[name] += 1
            name = f"{name}_{seen[name]}"
            renamed.append(name)
            taken.add(name)
        unique.append(name)
    listed = ", ".join(renamed[:8]) + ", ..." * (len(renamed) > 8)
    return unique, [Notice(f"Numbered repeated column names: {listed}.")] if renamed else []
