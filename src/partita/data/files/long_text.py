"""Reads a CSV file of any length, some rows at a time. Its first line is its header, or data."""

import gzip
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from partita.data.files.content import Content
from partita.data.files.delimited import read_delimited
from partita.data.files.grid import Notice
from partita.data.files.numbers import Style, is_missing, looks_numeric, read_numbers
from partita.data.files.table import unique_names

_CHARACTERS_AT_ONCE = 1 << 23


def text_frames(
    file: Path, roles: dict[str, str], options: Mapping[str, Any]
) -> Iterator[tuple[pl.DataFrame, list[Notice]]]:
    """A column's first filled cells settle whether it holds numbers, which `roles` then records."""
    separator, names, row = options["separator"], None, 1
    for piece in _pieces(file, options["encoding"] or "utf-8-sig"):
        grid = read_delimited(Content(piece.encode()), None, separator)
        cells, separator = grid.cells, grid.separator
        if not grid.empty_rows_count:
            cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
        if names is None:
            names, header = _names(cells, options["header"])
            cells, row = cells[header:], row + header
        if cells.width != len(names):
            raise ValueError(f"from row {row} on, it has {cells.width} columns, not {len(names)}")
        cells.columns = names
        numbers = pl.int_range(row, row + cells.height, eager=True)
        frame, notices = read_numbers(cells, numbers, Style(options["decimal"], separator), roles)
        for name, column in frame.to_dict().items():
            if not column.count():
                frame = frame.with_columns(column.cast(pl.Null))
            else:
                roles.setdefault(name, "number" if column.dtype.is_numeric() else "category")
        row += cells.height
        yield frame, notices


def _names(cells: pl.DataFrame, header: bool | None) -> tuple[list[str], int]:
    first = [(cell or "").strip() for cell in cells.row(0)] if cells.height else []
    if header is None:
        header = not all(looks_numeric(cell) or is_missing(cell) for cell in first)
        header = header or first == [*map(str, range(len(first)))]  # As pandas names them.
    if header and first and not first[0]:
        first[0] = "unnamed_0"
    return unique_names(first if header else [""] * cells.width)[0], int(header)


def _pieces(file: Path, encoding: str) -> Iterator[str]:
    """Whole lines, cut outside quotes."""
    opener: Any = gzip.open if Content(file).read(2) == b"\x1f\x8b" else open
    try:
        with opener(file, "rt", encoding=encoding, newline="") as text:
            while piece := text.read(_CHARACTERS_AT_ONCE) + text.readline():
                lines, quotes = [piece], piece.count('"')
                # After so many lines it was a bare mark, as in 5" disk.
                while quotes % 2 and len(lines) < 10_000 and (line := text.readline()):
                    lines.append(line)
                    quotes += line.count('"')
                yield "".join(lines)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{error}. Name the file's encoding with --encoding") from None
    except (gzip.BadGzipFile, EOFError) as error:
        raise ValueError(f"its compression is damaged ({error})") from None
