"""Everything that the report and the command's answer say, as plain data."""

from dataclasses import dataclass
from typing import NamedTuple

from partita.blocks.kernel import Array
from partita.data.roles import ColumnRole
from partita.indices.scores import Scores
from partita.report.profiles import Profile
from partita.report.projection import Projection
from partita.selection.choice import Candidate


class Silhouettes(NamedTuple):
    """`curves` has a row per cluster: its rows' widths at evenly spaced ranks, falling."""

    means: Array
    curves: Array
    overall: float
    #: The number of rows behind an estimate, or None if every row was measured.
    sample: int | None


@dataclass(frozen=True)
class Findings:
    title: str
    n: int
    sizes: tuple[int, ...]
    outliers: int
    unplaced: int
    weighted: bool
    criterion: str
    metric: str
    value: float
    explanation: str
    candidates: tuple[Candidate, ...]
    runner_up: Candidate | None
    #: None where a part cannot be had, as for one cluster.
    projection: Projection | None
    silhouettes: Silhouettes | None
    stability: Array | None
    scores: Scores | None
    #: The columns that separate the clusters most come first.
    profiles: tuple[Profile, ...]
    columns: tuple[ColumnRole, ...]
    notices: tuple[str, ...]
    command: str
    seed: int
    version: str
    #: Whether scales, tiny clusters and rare answers may be shown.
    details: bool

    @property
    def k(self) -> int:
        return len(self.sizes)
