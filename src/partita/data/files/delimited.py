"""CSV and its kin, as grids of text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse, islice
from typing import IO, Any

import polars as pl

from partita.data.advice import Advice, Option
from partita.data.files.content import Content
from partita.data.files.grid import Grid, Notice, text_frame, text_schema

_SEPARATORS = ",;\t|"
# Two numbers with spaces between them, which are not the groups of one number such as 12 345.
_NUMBERS_APART = re.compile(r"(^|\s)-?[0-9][0-9.e+-]* +(?![0-9]{3}\s*$)-?[0-9][0-9.e+-]*(\s|$)")
_TAB_BETWEEN_CELLS = re.compile(r"[^,;|\s] *\t[\t ]*[^,;|\s]")
_QUOTED = re.compile(r'"(?<![^,;\t|\n ]")(?:[^"]++|"")*+(?:"(?![^,;\t|\r\n ])|\Z)')
_DECIMAL_COMMA = re.compile(r"[-+$€£]?[0-9][0-9. ]*,[0-9]+([eE][-+]?[0-9]+)?[^0-9,;\t|]{0,5}")
_HEAD_LINES, _HEAD_BYTES = 100, 1 << 22
_SNIFFED_CHARACTERS = 20_000
# What Excel writes.
_ENCODINGS = ["ascii", "utf-8", "utf-16", "utf-32", "cp874", "cp932", "cp949", "gb18030"]
_ENCODINGS += ["big5hkscs", *(f"cp{page}" for page in range(1250, 1257))]
# Digits and lone signs such as £ mislead the detector, so it sees each word once. Where they are
# too few to tell, some English tips it towards Windows-1252.
_ENGLISH = b"the names of the columns and the values in this table "
_WORDS = re.compile(rb"[@-\xff]{2,}")
_UTF8 = "utf-8"
_NAME_THE_ENCODING = Advice("Name it with ", Option("encoding"), ", such as cp1250 or gb18030")
_NOT_TEXT = Advice("it is not text, or its encoding is unclear. ", _NAME_THE_ENCODING)
_ONE_COLUMN = Notice(
    "Read one column with decimal commas, as there is one heading.",
    Advice("For two columns, give ", Option("separator", ","), "."),
)
CHECK_THE_SEPARATOR = Advice(
    "Put quotes round cells that hold the separator, or check ", Option("separator")
)


def encoding_of(content: Content) -> str:
    """From the first stretch of the text that is not ASCII."""
    with content.open() as stream:
        blocks = iter(partial(stream.read, 1 << 18), b"")
        if not (block := next(filterfalse(bytes.isascii, blocks), b"")):
            return _UTF8
        words = dict.fromkeys(_WORDS.findall(block + stream.readline(1 << 26)))
    from chardet import detect

    sample = block if b"\0" in block else _ENGLISH + b" ".join(words)
    return detect(sample, include_encodings=_ENCODINGS, prefer_superset=True)["encoding"] or _UTF8


def text_grids(
    content: Content, encoding: str, separator: str | None, usual: str | None, size: int
) -> Iterator[Grid]:
    """About `size` bytes at a time, or all at once for -1. `usual` separated the earlier files."""
    try:
        yield from _grids(content, encoding, separator and _checked(separator), usual, size)
    except LookupError:
        fault = f"{encoding!r} is not an encoding. Check "
        raise ValueError(Advice(fault, Option("encoding"))) from None
    except UnicodeError:
        line = 1
        with content.open() as stream, suppress(UnicodeError):
            lines = enumerate(io.TextIOWrapper(stream, encoding, "replace"), 1)
            line = next((number for number, text in lines if "\ufffd" in text), 1)
        fault = f"its encoding is not {encoding}: line {line} is not {encoding.upper()}. "
        raise ValueError(Advice(fault, _NAME_THE_ENCODING)) from None


def _grids(
    content: Content, encoding: str, separator: str | None, usual: str | None, size: int
) -> Iterator[Grid]:
    # Polars maps a plain file, where a piece would be a copy.
    whole, width, line = size < 0 and encoding == _UTF8, 0, 1
    for piece in [content] if whole else map(Content, _pieces(content, encoding, size)):
        if len(head := _head(piece)) == 1 and "\r" in head[0][:-1]:
            head = _head(piece := Content(piece.read().replace(b"\r", b"\n")))
        if not (width or "".join(head).strip()):
            if len(head) < _HEAD_LINES:
                return
            raise ValueError("it starts with a gap")
        notices = [_ONE_COLUMN] * (not (separator or usual) and _is_one_column(head))
        separator = separator or (";" if notices else _find_separator(head, usual))
        if separator == " " and b'"' not in (data := piece.read()):
            lines = (b" ".join(each.split()) + b"\n" for each in data.splitlines())
            head = _head(piece := Content(b"".join(lines)))
        widths = [] if width else [each.count(separator) + 1 for each in head]
        width = width or max(widths)
        cells = _cells(piece, separator, width, line)
        unknown = _unknown_rows(piece, separator, cells)
        yield Grid(cells, separator, unknown, widths, notices)
        line += 0 if whole else piece.read().count(b"\n")


def _pieces(content: Content, encoding: str, size: int) -> Iterator[bytes]:
    """Whole lines in UTF-8, cut outside quotes."""
    with content.open() as stream:
        plain = encoding == _UTF8
        source: IO[Any] = stream if plain else io.TextIOWrapper(stream, encoding, newline="")
        quote: Any = b'"' if plain else '"'
        while start := source.read(size):
            lines = [start, *islice(source, _HEAD_LINES)]
            quotes = sum(line.count(quote) for line in lines) if lines[1:] else 0
            # After so many lines it was a bare mark, as in 5" disk.
            while quotes % 2 and len(lines) < 10_000 and (line := source.readline()):
                lines.append(line)
                quotes += line.count(quote)
            yield b"".join(lines) if plain else "".join(lines).encode()


def _head(piece: Content) -> list[str]:
    """The first rows, each on one line and with nothing left of what is in quotes."""
    with piece.stored() as stream:
        lines = [*islice(stream, 2)]
        lines += islice(stream, min(_HEAD_BYTES // len(b"".join(lines) or b" "), 20 * _HEAD_LINES))
    text = b"".join(lines).decode("utf-8-sig", "replace")
    if 4 * text.count("\0") > len(text):
        raise ValueError(_NOT_TEXT)
    text = re.sub(r'\A"(sep=.)"', r"\1", text)
    return _QUOTED.sub("q", text).removesuffix("\n").split("\n")[:_HEAD_LINES]


def _checked(separator: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        fault = f" must be one plain character, or tab, not {separator!r}"
        raise ValueError(Advice(Option("separator"), fault))
    return separator


def _is_one_column(lines: list[str]) -> bool:
    """Whether one heading stands directly over cells whose only commas are within numbers."""
    split = [line for line in lines if "," in line]
    above = lines[lines.index(split[0]) - 1] if split and split[0] != lines[0] else ""
    return bool(above.strip()) and all(map(_DECIMAL_COMMA.fullmatch, split))


def _find_separator(lines: list[str], usual: str | None) -> str:
    if declared := re.fullmatch(r"sep=(.)\s*", lines[0]):
        return _checked(declared[1])
    filled = [line for line in lines if line.strip()]
    # Only marks that most lines have can be separators: the rest come from titles and free text.
    marks = [mark for mark in _SEPARATORS if 3 * sum(mark in line for line in filled) > len(filled)]
    if usual and (usual in marks or not marks):
        return usual
    if all(_TAB_BETWEEN_CELLS.search(line) for line in filled[len(filled) // 2 :] or [""]):
        return "\t"  # Cells hold commas far more often than tabs.
    if len(marks) > 1:
        from clevercsv import Detector

        count = max(2, _SNIFFED_CHARACTERS // max(map(len, filled)))
        sample = "".join(line[:_SNIFFED_CHARACTERS].rstrip() + "\n" for line in filled[-count:])
        dialect = Detector().detect(sample.replace("\0", ""), delimiters=marks)
        if dialect is None or not dialect.delimiter:
            fault = f"its cells could be separated by {' or '.join(map(repr, marks))}. Say with "
            raise ValueError(Advice(fault, Option("separator")))
        return dialect.delimiter
    if marks := marks or [mark for mark in _SEPARATORS if filled and mark in filled[0]]:
        return marks[0]
    spaced = sum(bool(_NUMBERS_APART.search(line)) for line in filled)
    return " " if 2 * spaced > len(filled) else ","


def _cells(piece: Content, separator: str, width: int, first_line: int) -> pl.DataFrame:
    schema = text_schema(width)
    try:
        with piece.stored() as file:
            source = piece.held if isinstance(piece.held, bytes) else file
            return pl.read_csv(
                source,
                has_header=False,
                separator=separator,
                schema=schema,
                missing_columns="insert",
                null_values="",
            )
    except (pl.exceptions.PolarsError, OSError):
        # Polars neither says where a file is irregular, nor takes a bare quote mark as in 5" disk.
        lines = io.StringIO(piece.read().decode("utf-8-sig"), newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    line = first_line
    try:
        for row in reader:
            if any(row[width:]):
                fault = f"line {line} has {len(row)} cells, but earlier lines have {width}. "
                raise ValueError(Advice(fault, CHECK_THE_SEPARATOR))
            rows.append(row)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line} has a quote mark out of place ({error})") from None
    return text_frame(rows, width)


def _unknown_rows(piece: Content, separator: str, cells: pl.DataFrame) -> list[int]:
    """Those written as ",,,", which Polars reads just as it does blank lines."""
    if not all(cells.to_series(at).has_nulls() for at in range(cells.width)):
        return []
    empty = cells.select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true().to_list()
    if cells.width == 1 or not empty:
        return empty
    text = _QUOTED.sub(
        lambda cell: cell[0][2:3] and "q", piece.read().decode("utf-8-sig", "replace")
    ).removesuffix("\n")
    lines = re.findall(rf"^({re.escape(separator)}*)\r?$", text, re.MULTILINE)
    return [at for at, line in zip(empty, lines, strict=False) if line]
