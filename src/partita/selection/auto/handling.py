"""What the automatic rule does one way for numbers, and another way for mixed tables."""

from collections.abc import Callable
from typing import NamedTuple

from partita.models.model import Model
from partita.search.problem import Problem, Solution
from partita.selection.auto.decision import Decision
from partita.selection.auto.refine import Finishing
from partita.selection.auto.sample import Drawn
from partita.selection.auto.survey import Survey
from partita.selection.choice import Choice


class Handling(NamedTuple):
    """In the order of use."""

    drawn_from: Callable[[Problem, int], Drawn]
    plain_choice: Callable[..., Choice | None]
    surveyed: Callable[..., Survey]
    decision: type[Decision]
    finishing: type[Finishing]
    on_all_rows: Callable[[Problem, Model, str], Solution]
