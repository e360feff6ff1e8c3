"""Tells the role of a column that does not hold numbers."""

import re
from collections import Counter

import narwhals as nw

from partita.data.frames import Series, folded, present, spelled
from partita.data.roles.guess import GLANCE, MOST_LEVELS, Guess
from partita.data.roles.names import hint
from partita.data.roles.personal import holds_contacts, may_be_personal
from partita.data.roles.scales import no_answers, scale_of, yes_or_no

_LONGEST_ANSWER = 60
# A column called "customer" or "patient" with more values than this names them, not their kinds.
_FEW_KINDS = 8

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d{{4}}-(\d\d|q\d)"
    rf"|(\d\d?[ -])?{_MONTH}[ -](\d\d?, )?\d\d(\d\d)?|\d\d?:\d\d(:\d\d)?)([ t].*)?"
)
NUMBER = re.compile(r"[-+]?[\d.,]*\d")


def guess_words(name: str, cells: Series) -> Guess:
    """`cells` has no gaps."""
    if not len(cells):
        return Guess("number", "empty")
    if cells.dtype.is_temporal():
        return Guess("date", "dates or times")
    if cells.dtype.is_nested():
        return Guess("code", "lists or records")
    spread = cells.gather_every(1 + len(cells) // GLANCE).to_list()
    glance = Counter(folded(spelled(cell)) for cell in spread)

    def share(pattern: re.Pattern[str]) -> float:
        return sum(rows for text, rows in glance.items() if pattern.fullmatch(text)) / len(spread)

    few = len(glance) <= MOST_LEVELS and cells.n_unique() <= 4 * MOST_LEVELS
    levels = levels_of(cells) if few else ()
    named, numbers = hint(name), share(NUMBER)
    if len(levels) == 1:
        return Guess("category", "constant", levels)
    if not (few and declared_order(cells)):
        if share(_DATE) > 0.8:
            return Guess("date", "dates or times")
        if numbers > 0.8 and (named == "code" or any(map(_zero_padded, glance))):
            return Guess("code", "identifiers")
    if few and (answers := as_scale(cells, levels)):
        return answers
    if named == "code":
        return Guess("code", "identifiers")
    if numbers >= 0.3:
        mixed = "numbers stored as text" if numbers == 1 else "numbers mixed with words"
        return Guess("code", mixed)
    repeats = 0 < len(levels) <= min(MOST_LEVELS, max(2, len(cells) / 2))
    if not repeats or sum(map(len, levels)) > _LONGEST_ANSWER * len(levels):
        return Guess("code", "identifiers or free text")
    plain_answers = len(levels) < 5 and all(map(str.islower, levels))  # Such as mobile and post.
    if (
        (named == "personal" and may_be_personal(name, levels) and not plain_answers)
        or (named == "serial" and len(levels) > _FEW_KINDS)
        or (any("@" in level for level in levels) and holds_contacts(levels))
    ):
        return Guess("code", "names or contact details")
    return as_category(levels)


def as_scale(cells: Series, levels: tuple[str, ...]) -> Guess | None:
    """The levels in the frame's own order, or in that of their words."""
    if order := declared_order(cells):
        found = as_category(order)
    elif scale := scale_of(levels):
        found = Guess("category", levels=scale.levels, missing=scale.missing)
    else:
        return None
    return found if yes_or_no(found.levels) else found._replace(role="ordinal")


def as_category(levels: tuple[str, ...]) -> Guess:
    missing = no_answers(levels)
    answers = tuple(level for level in levels if level not in missing)
    if len(answers) < 2:
        return Guess("category", levels=levels)
    return Guess("category", levels=answers, missing=missing)


def levels_of(cells: Series) -> tuple[str, ...]:
    """The distinct cells, sorted. Spellings that differ only in form count as the commonest."""
    counts = present(cells).value_counts(name="rows")
    spellings = Counter({spelled(cell): rows for cell, rows in sorted(counts.rows(), key=_by_cell)})
    commonest = {folded(text): text for text, _ in reversed(spellings.most_common())}
    kept = set(commonest.values())
    return tuple(text for text in spellings if text in kept)


def _by_cell(counted: tuple[object, ...]) -> tuple[float, str]:
    cell = counted[0]
    return (cell, "") if isinstance(cell, int | float) else (0, str(cell))


def declared_order(cells: Series) -> tuple[str, ...] | None:
    if not nw.is_ordered_categorical(cells):
        return None
    if isinstance(cells.dtype, nw.Enum):
        return tuple(map(spelled, cells.dtype.categories))
    return tuple(map(spelled, cells.cat.get_categories().to_list()))


def _zero_padded(text: str) -> bool:
    return len(text) > 1 and text.isdecimal() and (text[0] == "0" or len(text) > 15)
