"""Cuts the files of a table into parts that have the same columns, with their cells untouched."""

import os
import shutil
import tempfile
import unicodedata
import weakref
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.blocks.progress import announce
from partita.data.advice import Advice, Option, listed, message_of
from partita.data.files import columnar
from partita.data.files.columnar import Slice
from partita.data.files.content import Content
from partita.data.files.delimited import encoding_of, text_grids
from partita.data.files.grid import TYPED, Columns, Grid, Notice, Options, check_size, nameless
from partita.data.files.layout import HEAD_ROWS, Layout, filled_rows, find_layout, turned
from partita.data.mapped import LEAST_STREAMED_BYTES, chunk_ranges

Stored = Columns | Slice

_BYTES_AT_ONCE = 1 << 23
_MOST_BYTES_ALONE, _MOST_BYTES_TOGETHER = 1 << 30, 1 << 27
_COMPRESSION = 4
_OPTIONS = {"text": {"encoding", "separator", "header"}, "workbook": {"sheet", "header"}}


class File(NamedTuple):
    name: str
    content: Content
    #: The columns that its path holds.
    constants: Mapping[str, str | None] = {}


class Scratch:
    """A folder for what is parsed once and read often. It goes with the last part that needs it."""

    def __init__(self, within: str | os.PathLike[str] | None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=".partita-", dir=within)).resolve()
        weakref.finalize(self, _removed, self.path, os.getpid())
        self._numbers = count()

    def __getstate__(self) -> dict[str, Path]:
        return {"path": self.path}

    def kept(self, columns: Columns) -> Slice:
        path = self.path / f"{next(self._numbers)}.parquet"
        pl.DataFrame(columns).write_parquet(path, compression="lz4", statistics=False)
        return Slice(Content(path))


@dataclass(frozen=True)
class Part:
    file: str
    #: Each row's number in its file, from 1 at the top as a spreadsheet counts.
    rows: Sequence[int] | Array
    cells: Stored
    constants: Mapping[str, str | None]
    scratch: Scratch | None
    #: The columns of text that were read as numbers.
    numbers: Stored = field(default_factory=dict)
    #: The positions of rows that are no rows of the table, such as totals.
    aside: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def load(self, types: Mapping[str, pl.DataType]) -> Columns:
        found = loaded(self.cells, [name for name in types if name not in self.constants])
        for name in self.constants.keys() & types.keys():
            found[name] = pl.repeat(self.constants[name], len(self), dtype=pl.String, eager=True)
        return {
            name: found[name] if found[name].dtype == kind else _cast(found[name], kind)
            for name, kind in types.items()
        }

    def blanked(self, columns: Columns) -> Columns:
        """With nothing in the rows that are set aside."""
        if not len(self.aside):
            return columns
        kept = pl.int_range(len(self), eager=True).scatter(self.aside, None)
        return {name: cells.gather(kept) for name, cells in columns.items()}


def _cast(cells: pl.Series, kind: pl.DataType) -> pl.Series:
    """Where other files have text, a stored number's point must stay a decimal point."""
    if kind == pl.String and (cells.dtype.is_float() or cells.dtype.is_decimal()):
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(kind) + TYPED
    return cells.cast(kind)


def loaded(stored: Stored, names: Sequence[str]) -> Columns:
    if isinstance(stored, Slice):
        return nameless(stored.frame(names)) if names else {}
    return {name: stored[name] for name in names}


class Parts:
    """The first file settles the separator and the columns. With a `scratch`, rows stay on disk."""

    def __init__(self, files: Sequence[File], options: Options, scratch: Scratch | None) -> None:
        self.options, self._scratch, self._several = options, scratch, len(files) > 1
        self.all: list[Part] = []
        self.types: dict[str, pl.DataType] = {}
        self.notices: dict[str, Notice] = {}
        self.separator: str | None = None
        #: Whether a column of text may hold cells that were stored as numbers.
        self.has_typed = False
        self.unnamed: set[str] = set()
        self.index: set[str] = set()
        #: Exports from programs have none, unless they are our own copy of a file that had.
        self.may_have_totals = False
        #: The decimal mark that the files state, if partita wrote them.
        self.decimal: str | None = None
        self._layout: Layout | None = None
        self._names: list[str] = []
        #: Each part's first position, and then the number of rows.
        self.starts = [0]
        self._files, self._code_page = files, ""
        for done, file in enumerate(files):
            announce("reading", done / len(files))
            with blaming(file.name):
                self._add(file)

    def place(self, position: int) -> str:
        """Tells people where a row is."""
        part = self.all[at := bisect_right(self.starts, position) - 1]
        file = f" of {Path(part.file).name}" * (self.all[0].file != self.all[-1].file)
        return f"row {part.rows[position - self.starts[at]]}{file}"

    def kept(self, columns: Columns) -> Stored:
        return self._scratch.kept(columns) if self._scratch and columns else columns

    def _encoding(self, content: Content) -> str:
        """The first code page that is found stands for all, since a short file tells little."""
        encoding = self.options.encoding or encoding_of(content)
        if self.options.encoding or encoding.lower().startswith("utf"):
            return encoding
        encoding = self._code_page = self._code_page or encoding
        remark = Advice("If its letters look wrong, give ", Option("encoding"), ".")
        self.notices[encoding] = Notice(f"Read the text as {encoding}.", remark)
        return encoding

    def _add(self, file: File) -> None:
        content, kind, options = file.content, file.content.kind(), self.options
        for option in ("sheet", "encoding", "separator", "header"):
            if getattr(options, option) is not None and option not in _OPTIONS.get(kind, ()):
                raise ValueError(Advice(Option(option), f" does not apply to a {kind} file"))
        size = _BYTES_AT_ONCE
        if not self._scratch:
            check_size(size=content.size())
            content, size = content.unpacked(), -1
        elif options.transpose:
            fault = " needs the whole table in memory, and this one is streamed"
            raise ValueError(Advice(Option("transpose", True), fault))
        if kind == "text":
            encoding = self._encoding(content)
            grids = text_grids(content, encoding, options.separator, self.separator, size)
            self._add_grids(file, grids)
        elif kind == "workbook":
            from partita.data.files.sheets import read_sheet

            self.has_typed = True
            self._add_grids(file, iter([read_sheet(content.unpacked().read(), options.sheet)]))
        else:
            self._add_columnar(file, content.unpacked(), kind)

    def _add_grids(self, file: File, grids: Iterator[Grid]) -> None:
        if (first := next(grids, None)) is None:
            if self._several:
                return
            raise ValueError("it is empty")
        self.may_have_totals = True
        first = turned(first) if self.options.transpose else first
        self.separator = self.separator or first.separator
        layout = find_layout(first, self.options.header, self._layout)
        if self._layout and (not any(layout.headings) or layout.headings == self._layout.headings):
            if first.cells.width != len(self._names):
                raise ValueError(f"it has {first.cells.width} columns, not {len(self._names)}")
            names = self._names
        else:
            names = self._named(layout.headings, first.cells[layout.start :])
            self._layout, self._names = self._layout or layout, self._names or names
        for notice in layout.notices:
            where = f" ({Path(file.name).name})" * self._several
            detail = Advice(notice.detail, where) if notice.detail else where.strip()
            self.notices.setdefault(notice.fact, notice._replace(detail=detail))
        self._agree(file, dict.fromkeys(names, pl.String()))
        for rows, columns in _data_rows(chain([first], grids), layout.start):
            self._keep(file, rows, self.kept(dict(zip(names, columns, strict=True))))

    def _named(self, headings: list[str], cells: pl.DataFrame) -> list[str]:
        """Columns without a heading are numbered, and those that start empty come last."""
        bare = [at for at, heading in enumerate(headings) if not heading]
        counts = cells[:HEAD_ROWS].count().row(0) if bare else ()
        empty = {at for at in bare if not counts[at]}
        order = sorted(range(len(headings)), key=empty.__contains__)
        headings = [headings[0] or "unnamed_0" * any(headings), *headings[1:]]
        ordered, repeated = unique_names([headings[at] for at in order])
        names = [name for _, name in sorted(zip(order, ordered, strict=True))]
        self.unnamed |= {names[at] for at in empty}
        if repeated:
            fact = f"Numbered repeated column names: {listed(repeated)}."
            self.notices.setdefault(fact, Notice(fact))
        return names

    def _add_columnar(self, file: File, content: Content, kind: str) -> None:
        about = columnar.about(content, kind)
        self.decimal = self.decimal or about.decimal
        self.may_have_totals |= about.has_totals
        self.index |= {*about.indexed_by}
        if about.needs_arrow:
            frames = columnar.arrow_frames(content, kind)
        else:
            n, width, schema = (whole := Slice(content, kind == "npy")).measured()
            if self._scratch and isinstance(content.held, Path):
                self._agree(file, schema)
                whole = whole._replace(content=Content(content.held.resolve()))
                for rows in chunk_ranges(n, width):
                    cells = whole._replace(start=rows.start, length=len(rows))
                    self._keep(file, range(rows.start + 1, rows.stop + 1), cells)
                return
            check_size(rows=n, columns=len(schema))
            frames = iter([whole.frame()])
        row = 1
        for frame in [_turned(pl.concat(frames))] if self.options.transpose else frames:
            # A column that is empty in one file says nothing of its type.
            columns = nameless(frame)
            self._agree(file, {n: c.dtype if c.count() else pl.Null() for n, c in columns.items()})
            self._keep(file, range(row, row + frame.height), self.kept(columns))
            row += frame.height

    def _keep(self, file: File, rows: Sequence[int] | Array, cells: Stored) -> None:
        if len(rows):
            self.all.append(Part(file.name, rows, cells, file.constants, self._scratch))
            self.starts.append(self.starts[-1] + len(rows))
        check_size(rows=0 if self._scratch else self.starts[-1])

    def _agree(self, file: File, own: Mapping[str, pl.DataType]) -> None:
        """Keeps, for each column, a type that holds its cells in every file."""
        types = {**own, **dict.fromkeys(file.constants, pl.String())}
        if self.types and (odd := sorted(types.keys() ^ self.types.keys())):
            differing = listed(odd, spell=str)
            raise ValueError(f"it and {self._files[0].name} differ in their columns: {differing}")
        known = self.types or types
        self.has_typed |= known != types
        self.types = {name: _holding(name, kind, types[name]) for name, kind in known.items()}


def _data_rows(grids: Iterator[Grid], start: int) -> Iterator[tuple[Any, list[pl.Series]]]:
    """Rows' numbers and cells, less spacing. An empty row counts only between two that are not."""
    row, begun, waiting = 1, False, np.empty(0, int)
    for grid in grids:
        columns, rows = grid.cells[start:].get_columns(), range(row + start, row + len(grid.cells))
        kept, unknown = filled_rows(columns), np.array(grid.unknown, int) - start
        low, high = len(kept), -1
        if filled := kept.any():
            low, high = int(kept.argmax()), len(kept) - 1 - int(kept[::-1].argmax())
        low = -1 if begun else low
        kept[unknown[(low < unknown) & (unknown < high)]] = True
        if filled and len(waiting):
            yield waiting, grid.cells.clear(len(waiting)).get_columns()
            waiting = waiting[:0]
        begun |= bool(filled)
        if kept.all():
            yield rows, columns
        else:
            yield rows.start + np.flatnonzero(kept), grid.cells[start:].filter(kept).get_columns()
        waiting = np.append(waiting, rows.start + unknown[unknown > max(low, high)])
        start, row = 0, rows.stop


def are_large(files: Sequence[File], alone: bool) -> bool:
    """Whether they are better streamed than read whole."""
    size = 0
    for file in files:
        with blaming(file.name):
            stored, kind = file.content.size(), file.content.kind()
            if file.content.compression():
                size += _COMPRESSION * stored
            elif kind == "parquet" and not columnar.about(file.content, kind).needs_arrow:
                n, width, _ = Slice(file.content).measured()
                size += 8 * n * width
            elif kind == "npy" and stored >= LEAST_STREAMED_BYTES:
                return True
            else:
                size += stored
    return size > (_MOST_BYTES_ALONE if alone else _MOST_BYTES_TOGETHER)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(Advice(f"cannot read {name}: ", message_of(error))) from None


def unique_names(names: list[str]) -> tuple[list[str], list[str]]:
    """Numbers the unnamed and the repeated, and says which of the new names are for repeats."""
    names = [unicodedata.normalize("NFC", n) or f"column_{at + 1}" for at, n in enumerate(names)]
    taken, seen = set(names), set()
    numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for at, name in enumerate(names):
        while name in seen and names[at] in taken:
            names[at] = f"{name}_{next(numbers[name])}"
        seen.add(name)
    return names, [name for name in names if name not in taken]


def _holding(name: str, first: pl.DataType, second: pl.DataType) -> pl.DataType:
    if first is second or first == second:
        return first
    if isinstance(first, pl.Enum) and isinstance(second, pl.Enum):
        longer, shorter = sorted((first, second), key=lambda kind: -len(kind.categories))
        return longer if {*shorter.categories} <= {*longer.categories} else pl.String()
    try:
        blanks = (pl.DataFrame(schema={"cells": kind}) for kind in (first, second))
        return pl.concat(blanks, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        raise ValueError(f"column {name!r} holds {second} here, and {first} before") from None


def _turned(cells: pl.DataFrame) -> pl.DataFrame:
    check_size(columns=cells.height)
    names = [""] * cells.height
    if cells.dtypes[0] == pl.String:
        names, cells = cells.to_series().fill_null("").to_list(), cells[:, 1:]
    samples = cells.transpose(include_header=True, header_name="sample")
    samples.columns = unique_names(["sample", *names])[0]
    return samples


def _removed(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked child shares the folder.
        shutil.rmtree(folder, ignore_errors=True)
