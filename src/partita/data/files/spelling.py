"""What one cell can spell: a number as people write it, or a gap."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import TypeVar

import polars as pl

from partita.blocks.calls import groups
from partita.blocks.pool import run
from partita.data.files.grid import TYPED, Columns

Result = TypeVar("Result")

NO_ANSWER = ["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "<na>", "\\n", "?", "-", "--", "."]
NO_ANSWER += [":", "–", "—", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
# Among words, these are answers in their own right.
_NO_NUMBER = frozenset([*NO_ANSWER, "none", "missing", "nil", "unknown", "..", "...", "n.d.", "nd"])

# The same syntax serves Python and Polars.
#: Statistical offices put these after a value, or after the colon that stands for none.
FLAGS = r" [bcdefinprsuz]{1,3}"
# These point to a footnote, and are never a unit.
_FOOTNOTE = r" ?(?:\*{1,3}|[†‡]|\([bepru]\)|\[(?:[bceprsuxz]|(?:note )?[0-9]{1,2})\])"
#: What a spreadsheet would run.
FORMULA = r"[\t\r]|\s*[=+\-@＝＋－＠]"
_DECORATED = (
    r"^(?P<sign>[-+−–(]?)(?P<currency>[$€£¥₹]?) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?(?:[eE][-+]?[0-9]+)?|(?i:infinity|inf))\)?"
    r"(?:\.|(?P<outer>-)|(?P<suffix> ?(?:[%$€£¥₹]|°?[A-Za-zμ]{1,5}(?:/[A-Za-z]{1,3})?|°)))?"
    rf"(?:{_FOOTNOTE})?$"
)
_FLAGGED_GAP = rf"^(:{FLAGS}|\[[cuxz]\])$"
_NUMBER = re.compile(_DECORATED)
_GAPS = "|".join(map(pl.escape_regex, sorted(_NO_NUMBER)))
#: A quick test that all numbers and gaps pass, and few words.
NUMBER_OR_GAP = (
    r"^\W*\d[\d.,'’\s]*([eE][-+]?\d+)?(\D{0,12}|.{0,12}\])$|[\uff00-\uffef]"
    rf"|(?i:^\W*(inf(inity)?|[a-z]{{0,3}}|{_GAPS})\W*$)"
)
_CELLS_AT_ONCE = 1 << 19


def _written_with(point: str) -> str:
    group = {".": ",", ",": r"\."}[point]
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{2}})*(?:[{group}'’ ][0-9]{{3}})+)"
    return rf"^(?:(?:{whole})(?:[{point}][0-9]*)?(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


def is_missing(cell: str) -> bool:
    return cell.casefold() in _NO_NUMBER or bool(re.match(_FLAGGED_GAP, cell))


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.match(" ".join(cell.split())))


def undefused(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it, or space around it."""
    return (cell[1:] if cell[:1] == "'" and re.match(FORMULA, cell[1:]) else cell).strip()


def tidied(text: pl.Series) -> pl.Series:
    """As `undefused`."""
    if text.str.starts_with("'").any():
        text = text.str.replace(f"^'({FORMULA})", "$1")
    return text.str.strip_chars()


def words(text: pl.Series, keep_na: bool) -> pl.Series:
    """Tidied, with nulls for gaps."""
    gap = "|".join(pl.escape_regex(word) for word in NO_ANSWER if word != "na" or not keep_na)
    tidy = tidied(text)
    return tidy.set(tidy.str.contains(f"(?i)^({gap})$").fill_null(False), None)


def bare_numbers(text: pl.Series, mark: str) -> pl.Series:
    """The cells that hold digits, a sign and this decimal mark alone, by one quick cast."""
    if mark == ",":  # A point spoils its cell, since it may group digits.
        text = text.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False).rechunk()


def parsed(text: pl.Series) -> pl.DataFrame:
    """Each cell's `currency` and `suffix`, and its value if "." or if "," marks decimals."""
    # Normalising alone would make 103 of 10³.
    tidy = tidied(text).str.replace_all(r"\p{No}", "^$0").str.normalize("NFKC")
    cell, digits = pl.col("cell"), pl.col("digits")
    negative = pl.col("sign").is_in(["-", "−", "–", "("]) | (pl.col("inner") == "-")
    negative |= pl.col("outer").is_not_null()
    typed = cell.str.strip_suffix(TYPED).cast(pl.Float64, strict=False)

    def value(mark: str) -> pl.Expr:
        bare = digits.str.replace_all("[,'’ ]" if mark == "." else "[.'’ ]", "")
        number = bare.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        signed = pl.when(negative).then(-number).otherwise(number)
        spelled = pl.when(digits.str.contains(_written_with(mark))).then(signed)
        return pl.when(cell.str.ends_with(TYPED)).then(typed).otherwise(spelled).alias(mark)

    # Capturing costs ten times what matching does.
    numeric = pl.when(cell.str.contains(_DECORATED) & ~cell.str.contains(r"^\([^)]*$")).then(cell)
    groups = numeric.str.extract_groups(_DECORATED).struct.unnest()
    gap = cell.str.to_lowercase().is_in(list(_NO_NUMBER)) | cell.str.contains(_FLAGGED_GAP)
    parts = tidy.to_frame("cell").lazy().with_columns(groups)
    affixes = pl.col("currency", "suffix").fill_null("")
    return parts.select(cell, affixes, value("."), value(","), gap=gap).collect()


def in_batches(
    task: Callable[[pl.Series, list[str]], Iterable[Result]], columns: Columns
) -> dict[str, Result]:
    """Gives the task several columns end to end, and their names. It gives a result for each.

    A call to Polars costs as much as ten thousand cells, so a wide table cannot afford one each.
    """
    step = max(_CELLS_AT_ONCE // max(len(next(iter(columns.values()), "")), 1), 1)

    def results(names: list[str]) -> Iterable[Result]:
        return task(pl.concat([columns[name] for name in names], rechunk=step > 1), names)

    return dict(zip(columns, chain(*run(results, [*groups(columns, step)])), strict=True))


def cell_by_cell(change: Callable[[pl.Series], pl.Series], columns: Columns) -> Columns:
    def apart(stacked: pl.Series, names: list[str]) -> list[pl.Series]:
        changed, height = change(stacked), len(stacked) // len(names)
        return [changed.slice(at * height, height) for at in range(len(names))]

    return in_batches(apart, columns)
