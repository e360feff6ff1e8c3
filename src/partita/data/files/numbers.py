"""Applies a reading to columns of text."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array
from partita.data.files.grid import Columns
from partita.data.files.readings import Reading
from partita.data.files.spelling import bare_numbers, in_batches, parsed
from partita.data.files.tally import BARE, Cast


class Numbers(NamedTuple):
    """NaN where a cell is a gap or a stray."""

    values: Array
    #: The positions of cells that are neither numbers nor gaps.
    strays: Array = np.empty(0, int)


def read_numbers(
    columns: Columns, readings: Mapping[str, Reading], casts: Mapping[str, Cast]
) -> dict[str, Numbers]:
    found: dict[str, Numbers] = {}
    alike: defaultdict[Reading, Columns] = defaultdict(dict)
    for name, cells in columns.items():
        how, cast = readings[name], casts.get(name)
        if cast and cast[0] in ("", how.mark) and how.kind != "ticks" and not how.limits:
            found[name] = Numbers(cast[1])
        else:
            alike[how][name] = cells
    for how, some in alike.items():
        found |= in_batches(partial(_numbers, how), some)
    return found


def _numbers(reading: Reading, text: pl.Series, names: list[str]) -> list[Numbers]:
    width, filled = len(names), text.is_not_null().to_numpy()
    if reading.kind == "ticks":
        return [*map(Numbers, filled.astype(float).reshape(width, -1))]
    values = np.full(len(text), np.nan)
    if reading.mark and not reading.limits:
        values = bare_numbers(text, reading.mark).to_numpy(writable=True)
    strays = np.zeros(len(text), bool)
    if len(at := np.flatnonzero(filled & np.isnan(values))):
        cells = text[at].to_frame("text")
        distinct = cells.unique()
        meanings = distinct.hstack(_meanings(parsed(distinct["text"]), reading))
        found = cells.join(meanings, "text", "left", maintain_order="left")
        values[at], strays[at] = found["value"].to_numpy(), found["stray"].to_numpy()
    rows = zip(values.reshape(width, -1), strays.reshape(width, -1), strict=True)
    return [Numbers(numbers, np.flatnonzero(odd)) for numbers, odd in rows]


def _meanings(parts: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    point, comma = pl.col("."), pl.col(",")
    proven = pl.when((point == comma).fill_null(True)).then(pl.coalesce(point, comma))
    number = pl.col(reading.mark) if reading.mark else proven
    form = pl.col("currency") + "|" + pl.col("suffix")
    factors = {"|".join(form): 10.0**power for form, power in reading.powers}
    factor = form.replace_strict(factors, default=None, return_dtype=pl.Float64)
    # 4.1 times a million falls just short of 4,100,000.
    value = pl.when(factor == 1).then(number).otherwise((number * factor).round(3))
    if reading.limits:
        fits = (form != "|".join(BARE)) | (number == 0) | number.is_between(*reading.limits)
        value = pl.when(fits).then(value)
    if reading.steps:
        steps = pl.col("cell").replace_strict(dict(reading.steps), default=None)
        value = pl.coalesce(steps.cast(pl.Float64), value)
    return parts.select(value=value, stray=value.is_null() & ~pl.col("gap"))
