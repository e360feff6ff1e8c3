"""A sheet of an Excel or OpenDocument workbook, as a grid of text."""

import datetime
import io
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from partita.data.advice import Advice, Option
from partita.data.arguments import one_of
from partita.data.files.grid import TYPED, Grid, Notice, text_frame
from partita.data.frames import spelled

_MOST_CELLS = 50_000_000


def read_sheet(data: bytes, sheet: str | int | None) -> Grid:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _first_with_a_table(book) if sheet is None else _named(book, str(sheet))
        chosen = book.get_sheet_by_name(name, load_merged_cells=False)
        top = chosen.start[0] if chosen.start else 0
        if chosen.height * chosen.width > _MOST_CELLS:
            raise ValueError(f"sheet {name!r} spans more than the limit of {_MOST_CELLS:,} cells")
        rows = [[_text(cell) for cell in row] for row in chosen.to_python(preserve_errors=True)]
    except CalamineError as error:
        raise ValueError(f"it is damaged, or is not a workbook ({error})") from None
    notices = []
    if sheet is None and len(book.sheet_names) > 1:
        others = ", ".join(other for other in book.sheet_names if other != name)
        remark = Advice(Option("sheet"), f" picks another: {others}.")
        notices.append(Notice(f"Read sheet {name!r}.", remark))
    # Empty rows above the table keep the numbers in messages those of the sheet.
    return Grid(text_frame([[]] * top + rows, max(chosen.width, 1)), notices=notices)


def _named(book: CalamineWorkbook, sheet: str) -> str:
    by_number = {str(at + 1): name for at, name in enumerate(book.sheet_names)}
    if sheet not in book.sheet_names and sheet in by_number:
        return by_number[sheet]
    return one_of("sheet", sheet, book.sheet_names)


def _first_with_a_table(book: CalamineWorkbook) -> str:
    """Passes over hidden sheets, charts and a cover page of notes."""
    areas = {}
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.height > 10 and sheet.width > 1:
                return about.name
            areas[about.name] = sheet.height * sheet.width
    return max(areas, key=areas.__getitem__, default=book.sheet_names[0])


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and not cell.is_integer():
        return f"{cell}{TYPED}"
    if isinstance(cell, str | int | float | datetime.date | datetime.time | datetime.timedelta):
        return spelled(cell)
    return str(cell.value)  # An error such as #DIV/0!.
