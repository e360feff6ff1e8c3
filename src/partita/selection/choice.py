"""What choosing among partitions gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from partita.models.parts import Rule, Step
from partita.search.problem import Solution


@dataclass(frozen=True)
class Counts:
    """The numbers of clusters to choose from, ascending. If `open_ended`, more may be tried."""

    ks: tuple[int, ...] = tuple(range(1, 13))
    open_ended: bool = True

    @property
    def least(self) -> int:
        return self.ks[0]

    @property
    def most(self) -> int:
        return self.ks[-1]


@dataclass(frozen=True)
class Candidate:
    """One partition that was tried. Candidates are listed best first, and higher scores win."""

    k: int
    criterion: str
    description: str
    score: float
    scored_by: str


class Outline(NamedTuple):
    """A partition as a model alone, before it has labelled the rows."""

    k: int
    criterion: str
    steps: tuple[Step, ...]
    rule: Rule
    explanation: str


@dataclass(frozen=True)
class Choice:
    """The `solution` is found, and its value measured, in the columns that `steps` make."""

    k: int
    criterion: str
    metric: str
    solution: Solution
    steps: tuple[Step, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    explanation: str = ""
    notices: tuple[str, ...] = ()
    #: Other answers that were fitted on the way, by k and best first.
    alternatives: Mapping[int, Outline] = field(default_factory=dict)
    #: Whether the rows are one population, however they were cut. None if that was not examined.
    one_population: bool | None = None
