"""The parts of the automatic rule that are a mixed table's own."""

from partita.selection.auto.handling import Handling
from partita.selection.auto.mixed.all_rows import on_all_rows
from partita.selection.auto.mixed.decision import MixedDecision
from partita.selection.auto.mixed.finishing import MixedFinishing
from partita.selection.auto.mixed.plain import plain_choice
from partita.selection.auto.mixed.sample import drawn_from
from partita.selection.auto.mixed.survey import surveyed

MIXED = Handling(drawn_from, plain_choice, surveyed, MixedDecision, MixedFinishing, on_all_rows)
