"""Settles each column's role, and which columns are features."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, cast, get_args

import narwhals as nw

from partita.data.advice import BY_ROLES, Advice, listed
from partita.data.arguments import one_of
from partita.data.frames import Series, folded
from partita.data.roles.guess import Guess
from partita.data.roles.personal import may_be_personal
from partita.data.roles.scales import no_answers, yes_or_no
from partita.data.roles.table import Columns, guess_all
from partita.data.roles.words import as_scale, levels_of
from partita.data.schema import Column, Role, Schema

_MOST_DECLARED_LEVELS = 10_000
_A_FEATURES_ROLE = Advice("the role of number, ordinal or category", BY_ROLES)


@dataclass(frozen=True)
class ColumnRole(Column):
    #: Why the column is not a feature, in words that quote no cell. Empty for a feature.
    left_out: str = ""

    @property
    def personal(self) -> bool:
        """Whether its levels may be people's names or contact details, and so are not shown."""
        return may_be_personal(self.name, self.levels)


@dataclass(frozen=True)
class Roles:
    """Every column of a frame, in order."""

    columns: tuple[ColumnRole, ...]

    @property
    def schema(self) -> Schema:
        """The features alone."""
        used = [Column(c.name, c.role, c.levels, c.missing) for c in self.columns if not c.left_out]
        return Schema(len(used), tuple(used))

    @property
    def left_out(self) -> dict[str, str]:
        """Why each other column is no feature."""
        return {column.name: column.left_out for column in self.columns if column.left_out}


def assign_roles(
    frame: Any,
    overrides: Mapping[str, str] | None = None,
    *,
    columns: Collection[str] | None = None,
    exclude: Collection[str] = (),
    reserved: Mapping[str, str] | None = None,
    answers: bool = True,
) -> Roles:
    """Gives each column a role: number, ordinal, category, code or date.

    Numbers, scales and yes/no columns are the features, and so are other categories if `answers`
    says that the method takes them. A column that `overrides` calls a number, an ordinal or a
    category is a feature too, and "ordinal:low,mid,high" gives an order. `columns` names the
    features outright. `reserved` maps columns with another job, such as weights, to its name.
    """
    series = Columns(frame)
    overrides = {str(name): role for name, role in (overrides or {}).items()}
    barred = dict.fromkeys(exclude, "excluded") | dict(reserved or {})
    names = dict.fromkeys(series.names).keys()
    for name in (*overrides, *(columns or ()), *barred):
        one_of("column", name, names)
    if clash := next((name for name in columns or () if name in barred), None):
        raise ValueError(f"column {clash!r} cannot be both a feature and {barred[clash]}")
    if (n := series.n) < 2:
        raise ValueError(f"too few rows: the table has {n}, and at least 2 are needed")

    guesses = guess_all(series)
    guesses |= {name: _declared(name, series[name], role) for name, role in overrides.items()}
    if columns is not None:
        doubted = [name for name in columns if guesses[name].objection]
        guesses |= {name: _insisted(name, series[name], guesses[name]) for name in doubted}
        barred = dict.fromkeys(names - set(columns), "not chosen") | barred
    else:
        barred = _earlier_results(names - overrides.keys()) | barred
    free = {name: found for name, found in guesses.items() if name not in barred}
    if all(found.objection for found in free.values()):
        free = {name: _relented(found) for name, found in free.items()}
    # With nothing else to use, the method itself will say that it takes no categories.
    usable = [found for found in free.values() if not found.objection]
    answers = answers or columns is not None or all(map(_is_unordered, usable))

    def settle(name: str, found: Guess) -> ColumnRole:
        unwanted = _is_unordered(found) and not (answers or name in overrides)
        left_out = barred.get(name) or found.objection or ("text" if unwanted else "")
        return ColumnRole(name, found.role, found.levels, found.missing, left_out)

    roles = Roles(tuple(settle(name, found) for name, found in (guesses | free).items()))
    if len(roles.left_out) == len(names):
        shown = listed([f"{name} ({reason})" for name, reason in roles.left_out.items()], spell=str)
        raise ValueError(Advice(f"no column is left to use: {shown}. Give one ", _A_FEATURES_ROLE))
    return roles


def _earlier_results(names: Collection[str]) -> dict[str, str]:
    """What an earlier run wrote beside its labels."""
    ours = re.compile(r"(certainty|far|cluster_name|cluster_k\d+|probability_\d+)(_input)*")
    found = filter(ours.fullmatch, names) if "cluster" in names else ()
    return dict.fromkeys(found, "an earlier result")


def _is_unordered(found: Guess) -> bool:
    return found.role == "category" and not yes_or_no(found.levels)


def _relented(found: Guess) -> Guess:
    if not found.tentative:
        return found
    return found._replace(objection="", role=found.role if found.levels else "number")


def _insisted(name: str, cells: Series, found: Guess) -> Guess:
    """The role of a column that has to be a feature."""
    if found.role in ("number", "ordinal") or (found.levels and not cells.dtype.is_numeric()):
        return found._replace(objection="")
    if cells.dtype.is_numeric():
        return Guess("number")
    fault = f"column {name!r} holds {found.objection}. To use it, give it "
    raise ValueError(Advice(fault, _A_FEATURES_ROLE))


def _declared(name: str, cells: Series, declaration: str) -> Guess:
    word, _, order = str(declaration).partition(":")
    role = cast(Role, one_of("role", word, get_args(Role)))
    if order and role != "ordinal":
        raise ValueError(f"column {name!r}: only an ordinal takes an order, not a {role}")
    if role in ("code", "date"):
        return Guess(role, f"declared a {role}")
    numeric = cells.dtype.is_numeric() or cells.dtype == nw.Boolean
    if role != "category" and numeric and not order:
        return Guess(role)
    if role == "number":
        raise ValueError(f"column {name!r} cannot be a number: it holds {cells.dtype}")
    if (distinct := cells.n_unique()) > _MOST_DECLARED_LEVELS:
        raise ValueError(
            f"column {name!r} has {distinct:,} distinct values, "
            f"but the limit for a category or an ordinal is {_MOST_DECLARED_LEVELS:,}"
        )
    levels = levels_of(cells)
    if role == "category":
        return Guess(role, "" if levels else "empty", levels)
    return _ordered(name, cells, levels, order)


def _ordered(name: str, cells: Series, levels: tuple[str, ...], order: str) -> Guess:
    if not order:
        if known := as_scale(cells, levels):
            return known._replace(role="ordinal")
        fault = f"the order of column {name!r} is not known. Give its levels from lowest to highest"
        raise ValueError(Advice(fault, BY_ROLES, f", in the form ordinal:{','.join(levels[:8])}"))
    given = tuple(level.strip() for level in order.split(","))
    placed = set(map(folded, given))
    unlisted = [level for level in levels if folded(level) not in placed]
    missing = no_answers(unlisted)
    if absent := [level for level in unlisted if level not in missing]:
        raise ValueError(f"the order given for column {name!r} lacks {listed(absent, spell=str)}")
    return Guess("ordinal", levels=given, missing=missing)
