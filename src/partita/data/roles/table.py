"""Guesses the role of every column of a frame."""

from collections.abc import Iterator
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies as libraries

from partita.data.frames import Series, named_series, plain_values, present
from partita.data.roles.guess import Guess
from partita.data.roles.names import hint
from partita.data.roles.numbers import (
    Numbers,
    guess_numbers,
    is_long,
    is_short_scale,
    may_number_records,
    summarised,
)
from partita.data.roles.words import guess_words

_CELLS_AT_ONCE = 1 << 23


class Columns:
    """A frame's columns by name. Plain numbers are read in bulk: one at a time costs 100 µs."""

    def __init__(self, native: Any) -> None:
        self._native = native
        if libraries.is_pandas_dataframe(native) and native.columns.is_unique:
            self._by_position = native.iloc
            plain = [isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in native.dtypes]
        elif libraries.is_polars_dataframe(native):
            self._by_position = native
            plain = [kind.is_float() or kind.is_integer() for kind in native.dtypes]
        else:
            self._series, self._plain = named_series(native), []
            self.names = list(self._series)
            self.n = min(map(len, self._series.values()), default=0)
            return
        self.names, self.n = list(map(str, native.columns)), len(native)
        self._plain = np.flatnonzero(plain).tolist()
        others = [at for at, is_plain in enumerate(plain) if not is_plain]
        self._series = named_series(self._by_position[:, others]) if others else {}

    def __getitem__(self, name: str) -> Series:
        if name in self._series:
            return self._series[name]
        return named_series(self._by_position[:, [self.names.index(name)]])[name]

    def numbers(self) -> Iterator[tuple[str, Numbers]]:
        width = max(1, _CELLS_AT_ONCE // self.n)
        for start in range(0, len(self._plain), width):
            chosen = self._plain[start : start + width]
            part = self._native if len(chosen) == len(self.names) else self._by_position[:, chosen]
            found = summarised(np.asarray(plain_values(part, "fortran")).T)
            yield from zip((self.names[at] for at in chosen), found, strict=True)
        for name, cells in self._series.items():
            if cells.dtype.is_numeric():
                yield name, next(summarised(cells.cast(nw.Float64).to_numpy()[None]))

    def words(self) -> Iterator[tuple[str, Series]]:
        return (pair for pair in self._series.items() if not pair[1].dtype.is_numeric())


def guess_all(columns: Columns) -> dict[str, Guess]:
    guesses = dict.fromkeys(columns.names, Guess("number"))
    for name, cells in columns.words():
        filled = present(cells)
        guesses[name] = _vetted(name, guess_words(name, filled), len(filled) / columns.n)
    first = columns.names[0]
    numbered, scales = False, []
    for name, column in columns.numbers():
        guesses[name] = _vetted(name, guess_numbers(hint(name), column), column.filled / columns.n)
        if name == first:
            numbered = hint(name) == "unnamed" and may_number_records(column)
        elif numbered and is_long(column):
            numbered = False  # They are measurements on one scale, such as map coordinates.
        if guesses[name].role == "number" and (guesses[name].missing or is_short_scale(column)):
            scales.append(name)
    if numbered and not guesses[first].objection:
        guesses[first] = Guess("code", "row identifiers", tentative=True)
    # A survey has one set of codes, and new rows may use them where these rows did not.
    if codes := tuple(sorted({code for name in scales for code in guesses[name].missing})):
        guesses |= {name: guesses[name]._replace(missing=codes) for name in scales}
    return guesses


def _vetted(name: str, found: Guess, share_filled: float) -> Guess:
    named = hint(name)
    if named == "index":
        return Guess("code", "row identifiers")
    if found.objection:
        return found
    if named == "label":
        return found._replace(objection="earlier labels")
    if share_filled < 0.5:
        return found._replace(objection="more than half empty", tentative=True)
    return found
