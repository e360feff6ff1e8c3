"""Decides, from the tallies of a whole table, how each column of text is read."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple

from partita.data.advice import Advice, Option, listed
from partita.data.files.grid import Notice
from partita.data.files.parts import Parts
from partita.data.files.spelling import FLAGS, is_missing
from partita.data.files.tally import BARE, MOST_STEPS, WORDED_STEP, Form, Span, Tally
from partita.data.schema import ONES, TICKS

#: Below this share of numbers, a column holds words. Above it, its words are strays.
_MOSTLY = 0.7
_POWERS = {"k": 3, "K": 3, "m": 6, "M": 6, "mn": 6, "b": 9, "B": 9, "bn": 9, "T": 12}
_CURRENCIES = tuple("$€£¥₹")
_UNITS_LIKE_FLAGS = (" s", " d", " in", " pc", " pcs", " sec", " psi", " ppb", " deg", " ns")
_TICK_MARKS = ("1", "x", "✓", "✔", "y", "yes", "true", "on", "checked", "selected")
# Fewer blanks than this share are gaps in a constant column.
_LEAST_UNTICKED = 0.1
# A box may be ticked with its own number. A larger one is a measurement.
_MOST_BOXES = 30
# Without its unit, a number this many times beyond those that have it may be in another.
_LEEWAY = 3

_COMMA, _POINT = Option("decimal", ","), Option("decimal", ".")
_SAY_THE_MARK = Advice(
    " could mark decimals or thousands. Say which mark is the decimal one: ", _COMMA, " or ", _POINT
)
_DECIMAL_POINTS = Notice(
    "Took the points in {} for decimal points.", Advice("If they mark thousands, use ", _COMMA, ".")
)
_GROUPING_POINTS = Notice(
    "Took the points in {} to mark thousands.",
    Advice("Other columns have decimal commas. ", Option("decimal"), " overrides."),
)


class Reading(NamedTuple):
    kind: Literal["numbers", "ticks", "words", "initials"]
    #: Empty if the cells prove both marks. Each is then read by the one that it proves.
    mark: str = "."
    #: The forms that are read, and the power of ten that each stands for.
    powers: tuple[tuple[Form, int], ...] = ((BARE, 0),)
    unit: str = ""
    steps: tuple[tuple[str, int], ...] = ()
    #: Bare numbers, other than 0, are read only between these.
    limits: tuple[float, float] | None = None


PLAIN, WORDS = Reading("numbers"), Reading("words")
NUMERIC = "numbers", "ticks"


def decide(
    tallies: Mapping[str, Tally], rows: int, roles: Mapping[str, str], files: Parts
) -> tuple[dict[str, Reading], str, list[Notice]]:
    """With the mark that outputs must state: a comma, if some numbers are right only by it."""
    decimal, points_may_group = files.options.decimal, files.separator == ";"
    said: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    boxes = _boxes(tallies, rows, roles)
    flagged = any(_is_flag(suffix) for tally in tallies.values() for _, suffix in tally.forms)
    readings = {}
    for name, tally in tallies.items():
        known_box = roles.get(name) == TICKS and tally.distinct != ("0",) and not tally.distinct[1:]
        if name in boxes or known_box:
            readings[name], fact = Reading("ticks", unit=TICKS), "Read {} as 1 if filled, else 0."
        else:
            readings[name], fact = _reading(tally, roles.get(name), flagged)
        if fact:
            said[fact, ""].append(name)
    numeric = {name: tallies[name] for name, how in readings.items() if how.kind == "numbers"}
    proven, grouped = files.decimal or _proven_mark(numeric), False
    for name, tally in numeric.items():
        mark = decimal or tally.marks or (proven if tally.doubt else ".")
        if tally.doubt and not (decimal or tally.marks):
            at, example = tally.doubt
            if not mark and "," in example:
                where = f"in column {name!r}, {files.place(at)}, the comma of {example!r}"
                raise ValueError(Advice(where, _SAY_THE_MARK))
            if not mark and (points_may_group or any("," in t.marks for t in numeric.values())):
                said[_DECIMAL_POINTS].append(name)
            elif mark == "," and "." in example:
                said[_GROUPING_POINTS].append(name)
        grouped |= mark == "," and tally.doubt is not None and "," not in tally.marks
        if mark not in ("", "."):
            readings[name] = readings[name]._replace(mark="," if mark == "," else "")
    notices = [Notice(fact.format(listed(names)), more) for (fact, more), names in said.items()]
    return readings, "," if grouped else ".", notices


def _proven_mark(tallies: Mapping[str, Tally]) -> str:
    """The mark on which the columns that leave no doubt agree. Our own labels state theirs."""
    own = [tallies["certainty"]] if {"cluster", "certainty"} <= tallies.keys() else []
    marks = {mark for tally in own or tallies.values() for mark in tally.marks}
    return marks.pop() if len(marks) == 1 else ""


def _reading(tally: Tally, role: str | None, flagged: bool) -> tuple[Reading, str]:
    """With what to tell the user, in which {} stands for the columns."""
    known, abridged = tally.filled - tally.gaps, role == ONES
    role = "number" if abridged else role
    if (tally.codes or 0 < tally.dashes == tally.numbers) and not (
        tally.marks or tally.fractions or role == "number"
    ):
        return WORDS, ""
    if tally.numbers == known and tally.forms.keys() <= {BARE}:
        # A column of None and Unknown alone holds answers.
        return PLAIN if known or role == "number" or not tally.gaps else WORDS, ""
    if steps := _steps(tally, role):
        reading, fact = PLAIN._replace(steps=steps), "Read the worded steps of {} as their numbers."
    else:
        reading, fact = _by_affixes(tally.forms, flagged, abridged)
    read = sum(tally.forms[form].cells for form, _ in reading.powers if form in tally.forms)
    read += sum(tally.steps[step] for step, _ in reading.steps)
    # One number among words, as in 5k and marathon, is another word.
    lone = len({end for span in tally.forms.values() for end in span[1:]}) == 1 and read < known
    if role == "number" or read >= (1 if role or (lone and not steps) else _MOSTLY) * known:
        return reading, fact
    if tally.initials == tally.filled or tally.initials > max(known, 1):
        return Reading("initials"), ""  # Among US and GB, NA is Namibia.
    varied = 1 < len(tally.forms) < 8 and any(s.low < s.high for s in tally.forms.values())
    mixed = not role and varied and tally.numbers >= _MOSTLY * known
    return WORDS, "Left {} as text: the numbers have different units or endings." * mixed


def _steps(tally: Tally, role: str | None) -> tuple[tuple[str, int], ...]:
    """Worded steps count as numbers if they complete a short scale of bare whole numbers."""
    bare = tally.forms.get(BARE)
    if tally.marks or tally.fractions or len(tally.steps) > MOST_STEPS:
        return ()
    matches = filter(None, (re.match(WORDED_STEP, step) for step in sorted(tally.steps)))
    steps = {match.string: int(next(filter(None, match.groups()))) for match in matches}
    numbers = sorted(steps.values())
    if not steps or len({*numbers}) < len(steps) or not (bare or role == "number"):
        return ()
    low, high = (
        min(numbers[0], bare.low if bare else 99),
        max(numbers[-1], bare.high if bare else -99),
    )
    ends = not bare or ({bare.low, bare.high}.isdisjoint(numbers) and {low, high} & {*numbers})
    return tuple(steps.items()) if ends and high - low < MOST_STEPS else ()


def _by_affixes(forms: Mapping[Form, Span], flagged: bool, abridged: bool) -> tuple[Reading, str]:
    """Finds the usual unit, once flags and magnitudes are set apart."""
    suffixes = {suffix for _, suffix in forms} - {""}
    flags = {s for s in suffixes if _is_flag(s) or (flagged and s in (" s", " d"))}
    magnitudes = _magnitudes(forms, suffixes - flags, abridged)

    def unit_of(form: Form) -> str:
        suffix = "" if form[1] in flags | magnitudes else form[1].strip()
        return form[0] + (suffix.removesuffix("s") if len(suffix) > 3 else suffix)

    counts: Counter[str] = Counter()
    for form, span in sorted(forms.items()):
        counts[unit_of(form)] += span.cells
    unit = max(counts, key=counts.__getitem__, default="")
    if not unit and len(counts) == 2:
        unit = next((other for other in counts if other in _CURRENCIES), "")
    spans = [span for form, span in forms.items() if unit_of(form) == unit]
    low, high = min((s.low for s in spans), default=0), max((s.high for s in spans), default=0)
    names_a_number = unit.isalpha() and low == high and len(counts) > 1  # As in "1 Male".
    lettered = ("", unit) in forms and len(unit) == 1 and len(counts.keys() - {""}) > 1  # 25M, 30F.
    if names_a_number or lettered or unit in ("st", "nd", "rd", "th"):
        return PLAIN, ""
    powers = {BARE: 0} | {
        form: _POWERS[form[1].strip()] if form[1] in magnitudes else 0
        for form in sorted(forms)
        if unit_of(form) in ("", unit)
    }
    limits = None
    if unit and unit not in _CURRENCIES and "" in counts:
        limits = min(low / _LEEWAY, low * _LEEWAY), max(high / _LEEWAY, high * _LEEWAY)
    fact = f"Read {{}} as numbers in {unit}." if unit else ""
    if magnitudes:
        unit = unit or ONES
        fact = "Read k, M and B in {} as thousands, millions and billions."
    elif flags:
        fact = "Read the numbers in {} without the flags that follow them."
    return Reading("numbers", ".", tuple(powers.items()), unit, limits=limits), fact


def _is_flag(suffix: str) -> bool:
    return bool(re.fullmatch(FLAGS, suffix)) and suffix not in _UNITS_LIKE_FLAGS


def _magnitudes(forms: Mapping[Form, Span], suffixes: set[str], expected: bool) -> set[str]:
    """All of the suffixes or none. K may be kelvin, m metres and B bytes, so they need company."""
    letters = {suffix.strip() for suffix in suffixes}
    if not letters <= _POWERS.keys():
        return set()
    sure = expected or any(currency for currency, _ in forms)
    ladder = len({_POWERS[letter] for letter in letters}) > 1 and letters & {"k", "K", "M"}
    abridged = BARE in forms and suffixes <= {"K", "M"} and forms[BARE].high < 1e6
    if any(span.high >= 100 for form, span in forms.items() if form[1].strip() in ("B", "m")):
        return suffixes if sure else set()  # 512B and 4K are sizes of files, 800m and 5k races.
    return suffixes if sure or ladder or abridged or letters <= {"k", "mn", "bn"} else set()


def _boxes(tallies: Mapping[str, Tally], rows: int, roles: Mapping[str, str]) -> set[str]:
    """Columns of one answer or nothing, if it is a tick or if several stand side by side."""
    runs: list[list[str]] = [[]]
    for name, tally in tallies.items():
        single = len(tally.distinct) == 1 and not is_missing(tally.distinct[0])
        single &= all(span.high <= _MOST_BOXES for span in tally.forms.values())
        if single and 0 < tally.filled < rows and name not in roles:
            runs[-1].append(name)
        elif runs[-1] and tally.filled:
            runs.append([])

    def are_boxes(run: list[str]) -> bool:
        ticked = len(run) > 1 or (tallies[run[0]].distinct[0].casefold() in _TICK_MARKS)
        return ticked and min(tallies[n].filled for n in run) <= (1 - _LEAST_UNTICKED) * rows

    if rows < 10:
        return set()
    return {name for run in runs if run and are_boxes(run) for name in run}
