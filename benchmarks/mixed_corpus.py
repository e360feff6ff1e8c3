"""The labelled mixed tables that the automatic rule is fitted and judged on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import corpus, mixed_tables
from benchmarks.corpus import Case
from benchmarks.harness import data_folder
from partita.data.roles import assign_roles
from partita.data.rows import as_rows
from partita.data.schema import Schema

# KEEL's tables with words or short scales that the other lists lack.
_KEEL = ("breast", "contraceptive", "crx", "german", "saheart", "splice")
_MOST_RECODED = 40


def cases_of(kind: str, tables: Iterable[mixed_tables.Table]) -> Iterator[Case]:
    for name, frame, classes in tables:
        rows = as_rows(frame, like=assign_roles(frame).schema, allow_missing=True)
        yield Case(kind, name, rows, [pd.factorize(classes)[0]], name)


def suite(data: Path | None) -> Iterator[Case]:
    return cases_of("mixed", mixed_tables.tables_in(data_folder(data, "suite/mixed")))


def other_real() -> Iterator[Case]:
    found = [*mixed_tables.real_tables()]
    for name in _KEEL:
        frame = pd.read_csv(corpus.keel_file(name), header=None, skipinitialspace=True)
        frame = frame.sample(min(len(frame), 2000), random_state=0).add_prefix("x")
        found.append(mixed_tables.Table(name, frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()))
    return cases_of("other mixed", found)


def unseen_real() -> Iterator[Case]:
    return cases_of("unseen mixed", mixed_tables.real_tables(mixed_tables.UNSEEN))


def drawn_from(parent: Case, count: int) -> Iterator[Case]:
    """As `corpus.drawn_from`, which is given the positions of the cells to draw from."""
    (n, d), columns = parent.rows.values.shape, parent.rows.schema.columns
    places = parent._replace(rows=np.arange(n * d).reshape(n, d))
    for case in corpus.drawn_from(places, count):
        schema = Schema(case.rows.shape[1], tuple(columns[at % d] for at in case.rows[0]))
        rows = as_rows(parent.rows.values.take(case.rows), allow_missing=True)
        yield case._replace(kind="drawn mixed", rows=replace(rows, schema=schema))


def recoded(case: Case) -> Case:
    """A table of numbers with some columns cut into categories or scales, and some of noise."""
    rng, (n, d) = corpus.rng_for("recoded " + case.name), case.rows.shape
    share, as_words, columns = rng.choice([0.25, 0.5, 1, 1]), rng.random() < 0.7, {}
    for at in rng.permutation(d)[:_MOST_RECODED]:
        cells = case.rows[:, at]
        if rng.random() < share:
            cuts = np.quantile(cells, rng.uniform(0.1, 0.9, rng.integers(1, 6)))
            cells = np.searchsorted(np.unique(cuts), cells)
            cells = np.array([*"uvwxyz"])[rng.permutation(6)][cells] if as_words else cells + 1
        columns[f"x{at}"] = cells
    for at in range(rng.integers(1, 3)):
        columns[f"noise{at}"] = rng.choice([*"abcd"][: 3 + at], n)
    table = mixed_tables.Table(case.name, pd.DataFrame(columns), case.references[0])
    return next(cases_of("recoded", [table]))._replace(parent=case.parent)


def generated(seeds: range) -> Iterator[Case]:
    tables = mixed_tables.generated_tables(seeds)
    named = (table._replace(name=f"{table.name} {at}") for at, table in enumerate(tables))
    return cases_of("generated mixed", named)


def cases(data: Path | None) -> list[Case]:
    real = [*suite(data), *other_real()]
    drawn = [case for parent in real for case in drawn_from(parent, 3)]
    numeric = [*corpus.suite(data, "tables"), *corpus.classic(data), *corpus.other_real()]
    parts = (case for parent in numeric for case in (parent, *corpus.drawn_from(parent, 2)))
    return [*real, *drawn, *map(recoded, parts), *generated(range(3))]
