"""Undoes one-hot coding."""

from dataclasses import dataclass, replace

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, dense
from partita.data.schema import Column, Schema
from partita.models.parts import Step, require_positions


@dataclass(frozen=True, eq=False)
class JoinDummies(Step):
    """Each group of `columns` becomes one category, in the place of its `host`. The rest go blank.

    The level is the number of the column that lies above its `cut`, or 0 if none does.
    """

    kind = "join_dummies"
    shapes = {"columns": "c", "hosts": "c", "cuts": "c"}

    columns: Array
    hosts: Array
    cuts: Array

    def apply(self, block: Matrix) -> Array:
        given = dense(block)
        block = np.array(given, np.float64)
        block[:, self.columns] = np.nan
        for host in np.unique(self.hosts):
            own = self.hosts == host
            cells = given[:, self.columns[own]]
            levels = ((cells > self.cuts[own]) * np.arange(1, own.sum() + 1)).max(axis=1)
            block[:, host] = np.where((levels == 0) & np.isnan(cells).any(axis=1), np.nan, levels)
        return block

    def schema_after(self, schema: Schema) -> Schema:
        columns = list(schema.columns or [Column("")] * schema.width)
        for host in self.hosts:
            columns[host] = replace(columns[host], role="category")
        return Schema(schema.width, tuple(columns))

    def sources(self, wanted: Array | None) -> Array | None:
        if wanted is None:
            return None
        return np.union1d(wanted, self.columns[np.isin(self.hosts, wanted)])

    def check(self, k: int, d: int) -> None:
        super().check(k, d)
        require_positions(self.columns, d)
        require_positions(self.hosts, d)
