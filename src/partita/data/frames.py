"""Turns pandas, Polars and other frames into numbers."""

import unicodedata
import weakref
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, Literal, NamedTuple

import narwhals as nw
import numpy as np
from narwhals import dependencies as libraries

from partita.blocks.copying import frozen_rows
from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.blocks.runner import spans
from partita.data.advice import Advice, Option
from partita.data.rows import float_type
from partita.data.schema import TICKS, Column, Schema

Series = nw.Series[Any]

# A frame has no place for units, so they are kept here by its identity, for as long as it lives.
_UNITS: dict[int, Mapping[str, str]] = {}
_LIBRARIES: dict[type, str] = {}


def record_units(frame: Any, units: Mapping[str, str]) -> None:
    if units:
        _UNITS[id(frame)] = units
        weakref.finalize(frame, _UNITS.pop, id(frame), None)


def frame_values(native: Any, categories: bool, like: Schema | None) -> tuple[Array, Schema]:
    """A frame's cells, with NaN for the missing ones. With `like`, its columns, found by name."""
    units = _UNITS.get(id(native), {})
    plain = None if units else _plain_schema(native)
    if plain and (like is None or like.columns in (None, plain.columns)):
        values = plain_values(native)
        if values is not None:
            return frozen_rows(values, values.dtype), plain
    series, absent = named_series(native), tuple[int, ...]()
    if like is not None and like.columns is not None:
        columns, absent = like.columns, like.lacking(series, "X")
        for at in absent:
            some = next(iter(series.values()))
            blank = [None] * len(some)
            series[columns[at].name] = nw.new_series(
                "", blank, nw.Float64, backend=some.implementation
            )
    else:
        columns = tuple(plain_column(name, cells, categories) for name, cells in series.items())
    for column in columns:
        if column.unit == TICKS != units.get(column.name):
            series[column.name] = _ticked(series[column.name])
    columns = tuple(_in_unit(c, units[c.name]) if c.name in units else c for c in columns)
    schema = Schema(len(columns), columns, absent)
    chosen = [series[column.name] for column in columns]
    as_they_are = not any(column.levels or column.missing for column in columns)
    if chosen and as_they_are and chosen[0].implementation.is_polars():
        natives = {str(at): cells.to_native() for at, cells in enumerate(chosen)}
        if (values := plain_values(libraries.get_polars().DataFrame(natives))) is not None:
            return values, schema
    return _side_by_side(chosen, columns), schema


def plain_values(native: Any, order: Literal["c", "fortran"] = "c") -> Array | None:
    """The cells of a pandas or Polars frame of floats and integers alone, and otherwise None.

    Such a frame converts in one call, where each column on its own costs up to 100 µs.
    `order` is only a wish: pandas keeps its own layout.
    """
    if (library := _library_of(native)) == "pandas":
        kinds = _pandas_dtypes(native)
        if kinds and all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in kinds):
            return native.to_numpy(float_type(kinds, native.shape[1]))
    elif library == "polars":
        kinds, polars = frozenset(native.dtypes), libraries.get_polars()
        if kinds and all(kind.is_float() or kind.is_integer() for kind in kinds):
            wanted = (
                polars.Float32 if float_type(kinds, native.width) is np.float32 else polars.Float64
            )
            # Polars fills the rows straight from its chunks, on all cores.
            return (native if kinds == {wanted} else native.cast(wanted)).to_numpy(order=order)
    return None


def plain_names(native: Any) -> list[Any] | None:
    """The column names of a pandas or Polars frame, and otherwise None."""
    if (library := _library_of(native)) == "pandas":
        names = native.columns
        return names.array.__arrow_array__().to_pylist() if _in_arrow(names) else names.tolist()
    return native.columns if library else None


def _library_of(native: Any) -> str:
    """Empty for other objects. Asking Narwhals each time would slow the calls on small frames."""
    if (kind := type(native)) not in _LIBRARIES:
        otherwise = "polars" if libraries.is_polars_dataframe(native) else ""
        _LIBRARIES[kind] = "pandas" if libraries.is_pandas_dataframe(native) else otherwise
    return _LIBRARIES[kind]


def _in_arrow(cells: Any) -> bool:
    return getattr(cells.dtype, "storage", "") == "pyarrow"


def _pandas_dtypes(native: Any) -> frozenset[Any]:
    try:  # `dtypes` builds a series, which takes longer than converting a small frame.
        return frozenset([block.dtype for block in native._mgr.blocks])
    except AttributeError:
        return frozenset(native.dtypes)


class Factors(NamedTuple):
    #: Of each cell among the distinct ones, or -1 if it is missing.
    positions: Array
    distinct: list[Any]
    has_gaps: bool


def factorised(native: Any) -> Factors | None:
    """A series of text or categories, by its own library. None for anything else."""
    if libraries.is_pandas_series(native) and native.dtype.name in ("str", "string", "category"):
        cells = native.array
        if _in_arrow(cells):
            coded = cells.__arrow_array__().dictionary_encode()
            if coded.num_chunks == 1 and not coded.null_count:
                whole = coded.chunk(0)
                return Factors(whole.indices.to_numpy(), whole.dictionary.to_pylist(), False)
        positions, distinct = cells.factorize()
        return Factors(positions, distinct.tolist(), positions.min(initial=0) < 0)
    if _is_polars_text(native):
        polars = libraries.get_polars()
        distinct = native.unique().drop_nulls().cast(polars.String)
        positions = native.cast(polars.Enum(distinct)).to_physical().cast(polars.Int32)
        return Factors(positions.fill_null(-1).to_numpy(), distinct.to_list(), native.has_nulls())
    return None


def text_hashes(native: Any) -> Array | None:
    """Of a Polars series of text, which takes ten times as long to be `factorised`."""
    return native.hash().to_numpy() if _is_polars_text(native) and len(native) else None


def _is_polars_text(native: Any) -> bool:
    if not libraries.is_polars_series(native):
        return False
    polars = libraries.get_polars()
    return isinstance(native.dtype, (polars.String, polars.Categorical, polars.Enum))


def named_series(native: Any) -> dict[str, Series]:
    try:
        frame = nw.from_native(native, eager_only=True, allow_series=True)
    except nw.exceptions.DuplicateError:
        name = Counter(native.columns).most_common(1)[0][0]
        raise ValueError(f"several columns are called {name!r}. Give each its own name") from None
    if isinstance(frame, nw.Series):
        return {str(frame.name or 0): _unboxed(frame)}
    # Polars would take a series' own name for a pattern, if it were * or ^x$.
    return {str(name): _unboxed(frame.get_column(name).alias("cells")) for name in frame.columns}


def spelled(cell: Any) -> str:
    """A cell as text. A whole number is spelled alike whether it is stored as 3 or as 3.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return str(cell)


def folded(text: str) -> str:
    """What is left of a word once case, spacing, a full stop and Unicode form are set aside."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def present(cells: Series) -> Series:
    cells = cells.drop_nulls()
    if cells.dtype.is_float() and (gaps := cells.is_nan()).any():
        return cells.filter(~gaps)
    return cells


def encode(cells: Series, column: Column) -> Array:
    """The column's numbers, or its cells' positions among its levels."""
    if column.levels:
        return _positions(cells, column)
    if not _is_numeric(cells):
        raise TypeError(
            Advice(
                f"column {column.name!r} holds {cells.dtype}, not numbers. Leave it out, or use ",
                Option("metric", "gower"),
                " for mixed columns",
            )
        )
    numbers = (cells if cells.dtype.is_float() else cells.cast(nw.Float64)).to_numpy()
    return without_codes(numbers, column)


def without_codes(numbers: Array, column: Column) -> Array:
    """A column of numbers, with NaN for its codes for a missing cell."""
    if column.levels or not column.missing:
        return numbers
    return np.where(np.isin(numbers, list(map(float, column.missing))), np.nan, numbers)


def _in_unit(column: Column, unit: str) -> Column:
    if column.unit not in ("", unit) and TICKS not in (column.unit, unit):
        raise ValueError(
            f"column {column.name!r} is in {unit}, but the model was fitted on {column.unit}. "
            "Convert it"
        )
    return replace(column, unit=column.unit or unit)


def _ticked(cells: Series) -> Series:
    """In a few rows a reader cannot tell a tick box, but a model knows one."""
    return (cells.fill_null(0) != 0 if cells.dtype.is_numeric() else ~cells.is_null()).cast(nw.Int8)


def _unboxed(cells: Series) -> Series:
    """pandas may hold numbers as Python objects, or in a type that Narwhals does not know."""
    if not cells.implementation.is_pandas() or cells.dtype not in (nw.Object, nw.Unknown):
        return cells
    objects = cells.to_native().astype(object)
    if not all(isinstance(cell, Real | Decimal) for cell in objects.dropna()):
        return cells
    return nw.from_native(objects.where(objects.notna(), np.nan).astype(float), series_only=True)


def _positions(cells: Series, column: Column) -> Array:
    exact = {level: float(at) for at, level in enumerate(column.levels)}
    exact |= dict.fromkeys(column.missing, np.nan)
    loose = {folded(level): at for level, at in exact.items()}
    # A level that the model has not seen matches none of those it has.
    unseen = -1.0 if column.role == "category" else np.nan

    def position(cell: Any) -> float:
        text = spelled(cell)
        return exact[text] if text in exact else loose.get(folded(text), unseen)

    if coded := factorised(cells.to_native()):
        return np.array([*map(position, coded.distinct), np.nan])[coded.positions]
    known = {cell: position(cell) for cell in present(cells).unique().to_list()}
    return np.fromiter((known.get(cell, np.nan) for cell in cells.to_list()), float, len(cells))


def _plain_schema(native: Any) -> Schema | None:
    names = plain_names(native)
    return None if names is None else _numbers_named(tuple(map(str, names)))


@lru_cache(maxsize=8)
def _numbers_named(names: tuple[str, ...]) -> Schema | None:
    return Schema(len(names), tuple(map(Column, names))) if len({*names}) == len(names) else None


def _side_by_side(series: list[Series], roles: Sequence[Column]) -> Array:
    kinds = {"levels" if c.levels else cells.dtype for cells, c in zip(series, roles, strict=True)}
    dtype = float_type(frozenset(kinds), len(series))
    columns: list[Array] = [each.astype(dtype, copy=False) for each in map(encode, series, roles)]
    values: Array = np.empty((n := len(columns[0]) if columns else 0, len(columns)), dtype)

    def fill(span: slice) -> None:
        for at, column in enumerate(columns):
            values[span, at] = column[span]

    # A block at a time, so that its scattered writes stay in the cache.
    run(fill, spans(n, min(8 * len(columns), 256)))
    return values


def _is_numeric(cells: Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype == nw.Boolean or bool(cells.is_null().all())


def plain_column(name: str, cells: Series, categories: bool) -> Column:
    if _is_numeric(cells) or not categories:
        return Column(name)
    coded = factorised(cells.to_native())
    distinct = coded.distinct if coded else present(cells).unique().to_list()
    return Column(name, "category", tuple(sorted({*map(spelled, distinct)})))
