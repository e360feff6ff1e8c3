"""The profiles as tables: one long frame for programs, and a workbook for people."""

import math
import textwrap
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from partita.blocks.kernel import Array
from partita.report.findings import Findings
from partita.report.profiles import SHARE, TOP_TWO, Line, Profile
from partita.report.significance import ALPHA
from partita.report.words import cluster_lines

if TYPE_CHECKING:
    import polars as pl

#: Rows of cells, the first of them headings. An empty cell is "".
Sheet = list[list[Any]]

ROWS, WEIGHTED_SHARE, DEVIATION = "rows", "weighted share", "standard deviation"
_KEYS = ["column", "answer", "statistic", "clustered", "all"]
_BY_CLUSTER = ("Profiles", "Index", "Tests")
_TEXT_WIDTHS = {"column": 22, "answer": 22, "statistic": 22, "clustered": 13, "stability": 17}
_TEXT_WIDTHS |= {"name": 44, "marked by": 100, "notes": 90}
_MOST_PRINTED_COLUMNS = 17
# In points. Excel allows no taller row.
_LINE_HEIGHT, _TALLEST_ROW = 15, 409
_DATED = "docProps/core.xml"
_NOTES = (
    "Profiles: each cluster's figures, among the rows that have a value. Bold marks a real "
    "difference from the other clusters.",
    "Index: the same figures, where all clusters together are 100.",
    "Tests: each cluster against the rest, with p adjusted for all the tests here (Holm). Numbers "
    "take the Mann-Whitney test, and shares the G-test. Clustered columns differ by construction, "
    "so they are not tested.",
    "A top-two share is that of the two highest points of a scale.",
)


def profile_frame(
    profiles: Sequence[Profile], names: Sequence[str], sizes: Sequence[int], weighted: Array | None
) -> "pl.DataFrame":
    import polars as pl

    k, counts = len(sizes), np.array(sizes, np.float64)
    totals = [(ROWS, counts), (SHARE, counts / counts.sum()), (WEIGHTED_SHARE, weighted)]
    entries: list[tuple[Profile | None, Line]] = [
        (None, _plain(statistic, values, values.sum()))
        for statistic, values in totals
        if values is not None
    ]
    entries += [(profile, line) for profile in profiles for line in _all_lines(profile)]
    keys = pl.DataFrame(
        [(p and p.name, line.level or None, line.statistic, p and p.used) for p, line in entries],
        {"column": pl.String, "level": pl.String, "statistic": pl.String, "clustered": pl.Boolean},
        orient="row",
    )
    lines, none = [line for _, line in entries], np.full(k, np.nan)
    numbers = {
        "value": [line.values for line in lines],
        "overall": [np.full(k, line.overall) for line in lines],
        "index": [line.indexed if _is_indexed(line) and p else none for p, line in entries],
        "p_value": [none if line.p_values is None else line.p_values for line in lines],
    }
    return (
        keys[np.arange(len(lines)).repeat(k)]
        .with_columns(
            pl.Series("cluster", np.tile(np.arange(k), len(lines))),
            pl.Series("name", [*names] * len(lines)),
            *(
                pl.Series(name, np.concatenate(parts), nan_to_null=True)
                for name, parts in numbers.items()
            ),
        )
        .with_columns(significant=pl.col("p_value") < ALPHA)
    )


def sheets_of(findings: Findings) -> dict[str, Sheet]:
    heading = _KEYS + _headings(findings.names)
    sheets: dict[str, Sheet] = {"Clusters": _clusters(findings)}
    sheets |= {name: [heading] for name in _BY_CLUSTER}
    for profile in findings.profiles:
        for line in _all_lines(profile):
            keys = [profile.name, line.level, line.statistic, "yes" if profile.used else "no"]
            sheets["Profiles"].append([*keys, *_cells([line.overall, *line.values.tolist()])])
            if _is_indexed(line) and not np.isnan(index := line.indexed).all():
                sheets["Index"].append([*keys, 100, *_cells(index.tolist())])
            if line.p_values is not None:
                sheets["Tests"].append([*keys, "", *_cells(line.p_values.tolist())])
    weighted = ["Every figure but a count of rows is weighted."] * findings.weighted
    notes = ("notes", findings.methods, *_NOTES, *weighted, *findings.notices)
    return sheets | {"Notes": [[str(note)] for note in notes]}


def write_workbook(path: Path, sheets: Mapping[str, Sheet]) -> None:
    """Each cell is written as its own type, so no text is ever taken for a formula or a link."""
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as book:

        @cache
        def look(**properties: Any) -> Any:
            return book.add_format(properties)

        tests = {tuple(row[:3]): row for row in sheets["Tests"][1:]}
        for name, (heading, *rows) in sheets.items():
            sheet = book.add_worksheet(name)
            _lay_out(sheet, name, heading, rows, look)
            for number, row in enumerate(rows, 1):
                p_values = tests.get(tuple(row[:3])) if name in ("Profiles", "Index") else None
                # A row's figures are compared, so they get the same decimals.
                largest = max((abs(cell) for cell in row if not isinstance(cell, str)), default=0)
                for at, cell in enumerate(row):
                    if not isinstance(cell, str):
                        real = bool(p_values and p_values[at] != "" and p_values[at] < ALPHA)
                        what = heading[at] if name == "Clusters" else row[2]
                        shape = _number_format(name, what, cell, largest)
                        sheet.write_number(number, at, cell, look(num_format=shape, bold=real))
                    elif cell:
                        _write_text(sheet, number, at, cell)


def rename_in_workbook(source: Path, target: Path, names: Sequence[str]) -> None:
    """It is written anew from its cells, so it is refused if that would lose anything."""
    sheets = _as_written(source, target)
    if sheets is None:
        raise ValueError(
            f"{source} has been edited or saved by another program, and renaming would lose "
            "that work. Move it out of the folder, and rename again"
        )
    if len(sheets["Clusters"]) != len(names) + 1:
        raise ValueError(f"{source} is of another run. Move it out of the folder, and rename again")
    for row, name in zip(sheets["Clusters"][1:], names, strict=True):
        row[1] = name
    for name in _BY_CLUSTER:
        sheets[name][0] = _KEYS + _headings(names)
    write_workbook(target, sheets)


def _as_written(path: Path, scratch: Path) -> dict[str, Sheet] | None:
    """The cells, if writing them gives the same workbook again, formats and all."""
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError, zipfile.BadZipFile, LookupError, TypeError, ValueError):
        with CalamineWorkbook.from_path(path) as book:
            sheets: dict[str, Sheet] = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in ("Clusters", *_BY_CLUSTER, "Notes")
            }
        write_workbook(scratch, sheets)
        if _checksums(path) == _checksums(scratch):
            return sheets
    return None


def _checksums(workbook: Path) -> dict[str, int]:
    with zipfile.ZipFile(workbook) as parts:
        return {part.filename: part.CRC for part in parts.infolist() if part.filename != _DATED}


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and leave it unescaped.
        text += " "
    sheet.write_string(row, column, text)


def _plain(statistic: str, values: Array, overall: float) -> Line:
    return Line(statistic, "", values.astype(np.float64), float(overall), np.zeros(len(values)))


def _all_lines(profile: Profile) -> Iterator[Line]:
    yield from profile.lines
    if profile.spreads is not None and profile.kind != "flag":
        yield _plain(DEVIATION, profile.spreads, profile.spread)
    yield _plain(ROWS, profile.counts, profile.counts.sum())


def _is_indexed(line: Line) -> bool:
    return line.statistic not in (ROWS, DEVIATION)


def _headings(names: Sequence[str]) -> list[str]:
    return [f"{label}: {name}" for label, name in enumerate(names)]


def _cells(values: list[float]) -> list[float | str]:
    return [value if math.isfinite(value) else "" for value in values]


def _clusters(findings: Findings) -> Sheet:
    weighted, placed = findings.weighted_shares, sum(findings.sizes)
    sizes = [ROWS, SHARE, *[WEIGHTED_SHARE] * findings.weighted]
    rows: Sheet = [["cluster", "name", *sizes, "stability", "marked by"]]
    for line in cluster_lines(findings, findings.k):
        shares = [line.size / placed, *([] if weighted is None else [weighted[line.label]])]
        marks = "; ".join(line.portrait.phrases)
        rows.append([line.label, line.name, line.size, *shares, line.solidity, marks])
    return rows


def _number_format(sheet: str, statistic: str, value: float, largest: float) -> str:
    if sheet == "Tests":
        return "0.000" if value >= 0.001 else "0E+00"
    if sheet == "Index" or statistic in (ROWS, "cluster"):
        return "#,##0"
    if statistic in (SHARE, TOP_TWO, WEIGHTED_SHARE):
        return "0.0%"
    return "#,##0" if largest >= 1000 else "0.00E+00" if 0 < largest < 0.1 else "0.00"


def _lay_out(
    sheet: Any, name: str, heading: list[str], rows: Sheet, look: Callable[..., Any]
) -> None:
    """Headings stand over their cells: to the left for text, and to the right for numbers."""
    for at, text in enumerate(heading):
        side = {"align": "left", "indent": 1} if text in _TEXT_WIDTHS else {"align": "right"}
        cells = look(text_wrap=True, valign="top", **side) if name == "Notes" else look(**side)
        sheet.set_column(at, at, _TEXT_WIDTHS.get(text, 15), cells)
        sheet.write_string(0, at, text, look(bold=True, text_wrap=True, bottom=1, **side))
    sheet.set_landscape()
    sheet.fit_to_pages(1 if len(heading) <= _MOST_PRINTED_COLUMNS else 0, 0)
    sheet.repeat_rows(0)
    if name == "Notes":
        # Not every spreadsheet program fits a row's height to its text.
        for number, (note,) in enumerate(rows, 1):
            lines = len(textwrap.wrap(str(note), _TEXT_WIDTHS["notes"]))
            sheet.set_row(number, min(_LINE_HEIGHT * (lines + 0.5), _TALLEST_ROW))
    if name in _BY_CLUSTER:
        sheet.freeze_panes(1, 3)
        sheet.set_row(0, 48)
    if name == "Index" and rows:
        scale = {"type": "3_color_scale", "mid_color": "#ffffff"}
        scale |= {"min_color": "#c1bbde", "max_color": "#fbc580"}
        ends = {"min_value": 25, "mid_value": 100, "max_value": 200}
        kinds = dict.fromkeys(["min_type", "mid_type", "max_type"], "num")
        sheet.conditional_format(1, len(_KEYS), len(rows), len(heading) - 1, scale | ends | kinds)
