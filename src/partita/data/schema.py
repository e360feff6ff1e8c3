"""What the columns of a matrix of rows stand for."""

from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from partita.data.advice import listed

Role = Literal["number", "ordinal", "category", "code", "date"]
#: The unit of a box that is ticked or left blank, and stored as 1 or 0.
TICKS = "ticks"
#: The unit of counts that a file abridged, as in 4.9K.
ONES = "ones"
_MOST_LISTED = 20


@dataclass(frozen=True)
class Column:
    """A named column. With `levels`, its cells are stored as positions in that tuple.

    Cells spelled as one of `missing`, such as "99" or "Don't know", are stored as NaN.
    """

    name: str
    role: Role = "number"
    levels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    #: What a file wrote beside the numbers, such as "kg". New rows must not have another.
    unit: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class Schema:
    """`columns` is None for data without names, whose columns are all numbers."""

    width: int
    columns: tuple[Column, ...] | None = None
    #: Positions of the columns that the rows came without, whose cells are all NaN. In a schema
    #: that new rows must be `like`: of those that they may come without.
    absent: tuple[int, ...] = field(default=(), compare=False)

    @property
    def names(self) -> list[str] | None:
        return None if self.columns is None else [column.name for column in self.columns]

    @property
    def shown_columns(self) -> tuple[Column, ...]:
        """As a report calls them, even where they have no names."""
        return self.columns or tuple(Column(f"column {at}") for at in range(self.width))

    @property
    def categories(self) -> list[int]:
        """Positions of the columns whose cells can only be equal or unequal."""
        return [at for at, column in enumerate(self.columns or ()) if column.role == "category"]

    @cached_property
    def has_words(self) -> bool:
        return any(column.levels for column in self.columns or ())

    @cached_property
    def has_missing_codes(self) -> bool:
        return any(column.missing for column in self.columns or ())

    def lacking(self, present: Container[str], name: str) -> tuple[int, ...]:
        """Positions of the columns that are not `present`. Raises ValueError if one must be."""
        absent = {at: each for at, each in enumerate(self.names or ()) if each not in present}
        if needed := [absent[at] for at in sorted(absent.keys() - self.absent)]:
            lacked = listed(needed, _MOST_LISTED, str)
            raise ValueError(f"{name} lacks columns that the model needs: {lacked}")
        return tuple(absent)

    def notices(self) -> tuple[str, ...]:
        """Which cells count as missing, and the order of each scale."""
        if not any(column.missing or column.levels for column in self.columns or ()):
            return ()
        from partita.data.roles.notices import notices_of

        return notices_of(self)

    def describe(self, position: int) -> str:
        return f"column {self.columns[position].name!r}" if self.columns else f"column {position}"
