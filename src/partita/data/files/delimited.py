"""CSV and its kin, as a grid of text."""

import csv
import io
import re
from itertools import islice

import polars as pl

from partita.data.files.content import Content
from partita.data.files.grid import Grid, text_frame, text_schema

_SEPARATORS = ",;\t|"
# Two numbers with spaces between them, which are not the groups of one number such as 12 345.
_NUMBERS_APART = re.compile(r"(^|\s)-?[0-9][0-9.e+-]* +(?![0-9]{3}\s*$)-?[0-9][0-9.e+-]*(\s|$)")
_HEAD_LINES = 100
_SNIFFED_CHARACTERS = 20_000


def read_delimited(content: Content, encoding: str | None, separator: str | None) -> Grid:
    if encoding:
        content = Content(_decoded(content.read(), encoding).encode())
    if len(head := _head(content)) == 1:
        content = Content(content.read().replace(b"\r", b"\n"))
        head = _head(content)
    separator = _checked(separator) if separator else _find_separator(head)
    if separator == " " and b'"' not in (data := content.read()):
        content = Content(b"\n".join(b" ".join(line.split()) for line in data.splitlines()))
        head = _head(content)
    widths = [len(row) for row in _head_rows(head, separator)]
    schema = text_schema(max([1, *widths]))
    try:
        with content.open() as file:
            cells = pl.read_csv(
                file, has_header=False, separator=separator, schema=schema, missing_columns="insert"
            )
    except (pl.exceptions.PolarsError, OSError):
        # Polars neither says where a file is irregular, nor takes a bare quote mark as in 5" disk.
        cells = _read_irregular(_decoded(content.read()), separator, len(schema))
    empty_rows_count = cells.width == 1 or _has_bare_separators(content, separator, cells)
    return Grid(cells, separator, empty_rows_count, widths)


def _head(content: Content) -> list[str]:
    with content.open() as stream:
        text = _decoded(b"".join(islice(stream, _HEAD_LINES)))
    return io.StringIO(text, newline="\n").readlines()


def _decoded(data: bytes, encoding: str = "utf-8") -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"{encoding!r} is not an encoding. Check --encoding") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line} is not {encoding.upper()} text. Name the file's encoding with "
            "--encoding, such as cp1252, utf-16 or gb18030"
        ) from None


def _checked(separator: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"--separator must be one plain character, or tab, not {separator!r}")
    return separator


def _find_separator(lines: list[str]) -> str:
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        return _checked(declared[1])
    filled = [line for line in lines if line.strip()]
    # Only marks that most lines have can be separators: the rest come from titles and free text.
    marks = [mark for mark in _SEPARATORS if 3 * sum(mark in line for line in filled) > len(filled)]
    if len(marks) > 1:
        from clevercsv import Detector

        count = max(2, _SNIFFED_CHARACTERS // max(map(len, filled)))
        sample = "".join(line[:_SNIFFED_CHARACTERS].rstrip() + "\n" for line in filled[-count:])
        dialect = Detector().detect(sample.replace("\0", ""), delimiters=marks)
        if dialect is None or not dialect.delimiter:
            choices = " or ".join(map(repr, marks))
            raise ValueError(f"its cells could be separated by {choices}. Say with --separator")
        return dialect.delimiter
    if marks := marks or [mark for mark in _SEPARATORS if filled and mark in filled[0]]:
        return marks[0]
    spaced = sum(bool(_NUMBERS_APART.search(line)) for line in filled)
    return " " if 2 * spaced > len(filled) else ","


def _head_rows(lines: list[str], separator: str) -> list[list[str]]:
    # The csv module refuses very long cells, and here only their number matters.
    long_cell = re.compile(rf'[^{re.escape(separator)}"\n]{{1000,}}')
    short = (long_cell.sub("…", line.replace("\r", "")) for line in lines)
    return list(csv.reader(short, delimiter=separator))


def _read_irregular(text: str, separator: str, width: int) -> pl.DataFrame:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    line = 1
    try:
        for row in reader:
            if any(row[width:]):
                raise ValueError(
                    f"line {line} has {len(row)} cells, but earlier lines have {width}. "
                    "Put quotes round cells that hold the separator, or check --separator"
                )
            rows.append(row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} has a quote mark out of place ({error})") from None
    return text_frame(rows, width)


def _has_bare_separators(content: Content, separator: str, cells: pl.DataFrame) -> bool:
    """Whether empty rows are written as ",,," (a row with nothing known) or as blank lines."""
    if not all(column.has_nulls() for column in cells):
        return False
    return bool(re.search(rb"\n%b+\r?\n" % re.escape(separator.encode()), content.read()))
