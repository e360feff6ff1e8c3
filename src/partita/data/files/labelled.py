"""Writes a table back out, with results beside its cells."""

import json
import shutil
from collections.abc import Container, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array
from partita.data.chunked import alongside
from partita.data.files.columnar import DECIMAL_KEY, TOTALS_KEY, scan
from partita.data.files.grid import Columns
from partita.data.files.parts import Part
from partita.data.files.plan import Plan
from partita.data.files.spelling import FORMULA, cell_by_cell
from partita.data.files.table import Table
from partita.data.labels import NOISE, cluster_sums

NAME = "cluster_name"
_HARMLESS = r"^\s*(-+|[-+][$€£¥]?[0-9.,' ]+([eE][-+]?[0-9]+)? ?[%€]?)\s*$"


class Written(NamedTuple):
    """How many rows each cluster has, and how many are of each special kind."""

    sizes: Array
    far: int
    outliers: int
    unplaced: int


def write_labelled(
    path: Path, table: Table, k: int, results: Mapping[str, PerRow], names: Sequence[str] = ()
) -> Written:
    """Parquet if the path says so, and otherwise UTF-8 CSV.

    `results` are the new columns, `cluster` first, and `placed`: whether each row has a value.
    One with an entry for each cluster becomes a column for each. `names` are the clusters'.
    """
    # Each part is written by whichever process reads it, and the pieces are joined afterwards.
    parts = table.each_part()
    metadata = {DECIMAL_KEY: table.plan.decimal}
    metadata |= {TOTALS_KEY: "yes"} if any(part.aside for part in table.parts) else {}
    task = partial(_write_piece, path.resolve(), table.plan, metadata, k, [*results], names)
    beside = parts.first_rows(), *(alongside(each, parts, "labels") for each in results.values())
    (first, *later), counts = zip(*parts.each(task, *beside, stage="writing"), strict=True)
    if later and path.suffix == ".parquet":
        with path.open("wb") as file:
            scan([first, *later]).sink_parquet(file, compression="lz4", metadata=metadata)
    else:
        with first.replace(path).open("ab") as file:
            for piece in later:
                with piece.open("rb") as rest:
                    shutil.copyfileobj(rest, file)
    return Written(*(np.sum(each, axis=0) for each in zip(*counts, strict=True)))


def _write_piece(
    whole: Path,
    plan: Plan,
    metadata: dict[str, str],
    k: int,
    headings: list[str],
    cluster_names: Sequence[str],
    part: Part,
    start: int,
    *columns: Array,
) -> tuple[Path, Written]:
    """A row that could not be `placed` gets empty cells, and an outlier the cluster -1."""
    found = dict(zip(headings, columns, strict=True))
    placed, labels, far = found.pop("placed"), found["cluster"], found.get("far")
    results = {}
    for name, column in found.items():
        column = np.round(column, 3) if column.dtype.kind == "f" else column
        each = enumerate(column.T) if column.ndim > 1 else [(None, column)]
        for at, own in each:
            series = pl.Series(own, nan_to_null=True).set(pl.Series(~placed), None)
            results[name if at is None else f"{name}_{at}"] = series
        if name == "cluster" and cluster_names:
            naming = _named(pl.col("cluster"), cluster_names, whole)
            results[NAME] = pl.DataFrame(results).select(naming).to_series()
    with (path := whole.with_name(f"piece-{start}")).open("wb") as file:
        if whole.suffix == ".parquet":
            cells = plan.as_stored(part)
            frame = _beside(cells, list(cells), results)
            frame.write_parquet(file, compression="lz4", metadata=metadata)
        else:
            cells = _inert(plan.spread(part), plan)
            names = _defused(pl.Series(list(cells), dtype=pl.String)).to_list()
            frame = _beside(cells, names, results)
            frame.write_csv(file, include_header=not start, decimal_comma=plan.decimal == ",")
    kinds = placed & (False if far is None else far), placed & (labels == NOISE), ~placed
    return path, Written(cluster_sums(labels, k), *(int(np.count_nonzero(each)) for each in kinds))


def copy_with_names(source: Path, target: Path, names: Sequence[str], has_names: bool) -> None:
    """Copies what `write_labelled` wrote. `has_names` says that its column of names is ours."""
    is_parquet = source.suffix == ".parquet"
    table = scan(source) if is_parquet else pl.scan_csv(source, infer_schema=False, glob=False)
    if "cluster" not in (columns := table.collect_schema().names()):
        raise ValueError(f"{source} has no column 'cluster'")
    if NAME in columns and not has_names:
        table = table.rename({NAME: _spare(NAME, columns)})
    table = table.with_columns(_named(pl.col("cluster"), names, target).alias(NAME))
    # By position, since Polars would take a heading such as "*" for a pattern.
    columns = table.collect_schema().names()
    order = [at for at, name in enumerate(columns) if name != NAME]
    order.insert(order.index(columns.index("cluster")) + 1, columns.index(NAME))
    table = table.select(pl.nth(order))
    with target.open("wb") as file:
        if is_parquet:
            with source.open("rb") as stored:
                keys = pl.read_parquet_metadata(stored)
            metadata = {key: keys[key] for key in (DECIMAL_KEY, TOTALS_KEY) if key in keys}
            table.sink_parquet(file, compression="lz4", metadata=metadata)
        else:
            table.sink_csv(file)


def _named(labels: pl.Expr, names: Sequence[str], path: Path) -> pl.Expr:
    texts = pl.Series(names, dtype=pl.String)
    texts = texts if path.suffix == ".parquet" else _defused(texts)
    numbers = [str(label) for label in range(len(names))]
    return labels.cast(pl.String).replace_strict(numbers, texts, default=None)


def _beside(cells: Columns, names: Sequence[str], results: Mapping[str, pl.Series]) -> pl.DataFrame:
    """A column that has a result's name, or was renamed to another's, gains `_input`."""
    taken, kept = {*names, *results}, {}
    for name, (given, column) in zip(names, cells.items(), strict=True):
        if name in results or (name != given and name in cells):
            taken.add(name := _spare(name, taken))
        kept[name] = column
    return pl.DataFrame({**kept, **results})


def _spare(name: str, taken: Container[str]) -> str:
    return _spare(name + "_input", taken) if name in taken else name


def _inert(cells: Columns, plan: Plan) -> Columns:
    """The cells in a form that CSV can hold, and that no spreadsheet would run."""
    cells = {n: c if n in plan.bare or c.dtype.is_numeric() else _flat(c) for n, c in cells.items()}
    text = {n: c for n, c in cells.items() if c.dtype == pl.String and n not in plan.bare}
    return cells | cell_by_cell(_defused, text)


def _flat(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        texts = [c if c is None else json.dumps(c, default=str) for c in cells.to_list()]
        return pl.Series(texts, dtype=pl.String)
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("iso")
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _defused(text: pl.Series) -> pl.Series:
    at = text.str.contains(f"^({FORMULA})").arg_true()
    at = at.filter(~text.gather(at).str.contains(_HARMLESS))
    return text.clone().scatter(at, "'" + text.gather(at)) if len(at) else text
