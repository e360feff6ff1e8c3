"""What is made of a column before the user's wishes, and the table as a whole, are heard."""

from typing import NamedTuple

from partita.data.schema import Role

MOST_LEVELS = 50
#: How many cells are enough to see a column's pattern.
GLANCE = 500


class Guess(NamedTuple):
    """`objection` says why the column is no feature unless asked for, and quotes no cell.

    A `tentative` objection rests on a pattern in the numbers, and yields if nothing else is left.
    """

    role: Role
    objection: str = ""
    levels: tuple[str, ...] = ()
    tentative: bool = False
    missing: tuple[str, ...] = ()
