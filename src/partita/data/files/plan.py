"""How any part's cells become a frame, once that has been settled for the whole table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from partita.data.files.grid import TYPED, Columns
from partita.data.files.parts import Part, loaded
from partita.data.files.readings import NUMERIC, Reading
from partita.data.files.spelling import cell_by_cell, words
from partita.data.frames import record_units


class Origin(NamedTuple):
    """Where a column of the frame comes from: a column of cells, or one place in its vectors."""

    column: str
    dtype: pl.DataType
    place: int | None = None


@dataclass(frozen=True)
class Plan:
    #: The columns of cells, as the files hold them.
    types: Mapping[str, pl.DataType]
    #: The columns of the frame.
    origins: Mapping[str, Origin]
    readings: Mapping[str, Reading]
    #: The columns of text that hold bare numbers and gaps alone, and the type that they take.
    bare: Mapping[str, pl.DataType]
    #: The length of the vectors in each column that has them.
    vectors: Mapping[str, int]
    missing: Sequence[str]
    #: The mark that outputs must state, if they are to be read back to the same numbers.
    decimal: str
    has_typed: bool

    @property
    def numeric(self) -> list[str]:
        return [name for name, origin in self.origins.items() if origin.dtype.is_numeric()]

    def places(self, column: str) -> list[str]:
        """The columns of the frame that a column of vectors becomes."""
        return [name for name, origin in self.origins.items() if origin.column == column]

    def frame(self, part: Part, names: Collection[str]) -> pl.DataFrame:
        origins = {name: self.origins[name] for name in names}
        wanted = {origin.column: None for origin in origins.values()}
        kinds = {name: self.readings[name].kind for name in wanted if name in self.readings}
        columns = loaded(part.numbers, [name for name in kinds if kinds[name] in NUMERIC])
        columns |= self.cells(part, [name for name in wanted if name not in columns])
        for kind in ("words", "initials"):
            chosen = {name: columns[name] for name in kinds if kinds[name] == kind}
            columns |= cell_by_cell(partial(words, keep_na=kind == "initials"), chosen)
        matrices = {n: self._matrix(columns[n], n) for n in wanted if n in self.vectors}
        found = {}
        for name, (column, dtype, place) in origins.items():
            cells = columns[column] if place is None else matrices[column][place]
            cells = cells if cells.dtype == dtype else cells.cast(dtype)
            found[name] = _without(self.missing, cells) if self.missing else cells
        return self.with_units(pl.DataFrame(part.blanked(found)))

    def with_units(self, frame: pl.DataFrame) -> pl.DataFrame:
        record_units(frame, self._units)
        return frame

    @cached_property
    def _units(self) -> dict[str, str]:
        readings = ((name, self.readings.get(each.column)) for name, each in self.origins.items())
        return {name: how.unit for name, how in readings if how and how.unit}

    def cells(self, part: Part, names: Collection[str]) -> Columns:
        columns = part.load({name: self.types[name] for name in names})
        for name, cells in columns.items() if self.has_typed else ():
            if cells.dtype == pl.String:
                typed = rf"^([^.]*)\.(.*){TYPED}$"
                text = cells.str.replace(typed, f"${{1}}{self.decimal}${{2}}")
                columns[name] = text.str.strip_suffix(TYPED)
        return columns

    def as_stored(self, part: Part) -> Columns:
        """The cells, with numbers as numbers wherever nothing is lost by it."""
        columns = self.cells(part, [name for name in self.types if name not in self.bare])
        for name, cells in loaded(part.numbers, list(self.bare)).items():
            columns[name] = cells.cast(self.bare[name])
        return {name: columns[name] for name in self.types}

    def spread(self, part: Part) -> Columns:
        """The cells, with a column for each place in a vector."""
        found: Columns = {}
        for name, cells in self.cells(part, self.types).items():
            if name in self.vectors:
                found |= zip(self.places(name), self._matrix(cells, name), strict=True)
            else:
                found[name] = cells
        return found

    def _matrix(self, cells: pl.Series, name: str) -> list[pl.Series]:
        kind = self.types[name]
        assert isinstance(kind, pl.List | pl.Array)
        rows = cells.cast(pl.Array(kind.inner, self.vectors[name]))
        values = np.ascontiguousarray(rows.to_numpy().reshape(len(rows), self.vectors[name]).T)
        return [pl.Series(column, nan_to_null=True) for column in values]


def as_number(code: str) -> float | None:
    try:
        return float(code)
    except ValueError:
        return None


def spelled_as(codes: Sequence[str], text: pl.Series) -> pl.Series:
    return text.str.strip_chars().is_in(list(codes)).fill_null(False)


def _without(missing: Sequence[str], cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric():
        codes = [number for number in map(as_number, missing) if number is not None]
        values = cells.cast(pl.Float32 if cells.dtype == pl.Float32 else pl.Float64).to_numpy()
        gaps = pl.Series(np.isin(values, np.array(codes, values.dtype)))
    elif cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        gaps = spelled_as(missing, cells.cast(pl.String))
    else:
        return cells
    return cells.gather(pl.int_range(len(cells), eager=True).set(gaps, None))
