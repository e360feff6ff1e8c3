"""Puts worded answers in order."""

import re
from collections.abc import Sequence

from partita.data.frames import folded

# Lowest first. Commas separate the steps, and bars the wordings of one step.
_MIDDLE = "neutral|neither|undecided|unsure|not sure|no opinion"
_OPPOSITES = [
    ("disagree", "agree"),
    ("dissatisfied", "satisfied"),
    ("unsatisfied", "satisfied"),
    ("unlikely", "likely"),
    ("unimportant", "important"),
    ("unhappy", "happy"),
    ("difficult", "easy"),
    ("negative", "positive"),
    ("oppose", "support"),
]
_SCALES = [
    *(
        f"(strongly|very|extremely|completely) {low},{low},(somewhat|slightly|fairly) {low},"
        f"{_MIDDLE}|neither \\w+ n?or \\w+,"
        f"(somewhat|slightly|fairly) {high},{high},(strongly|very|extremely|completely) {high}"
        for low, high in _OPPOSITES
    ),
    "never,almost never|very rarely,rarely|seldom,occasionally,sometimes,often|frequently,"
    "usually|very often,almost always,always",
    "never,rarely,yearly|annually,quarterly,monthly,weekly,daily",
    "terrible|very (poor|bad),poor|bad,fair,average|ok|okay|neutral,good,very good,excellent",
    "none,very low,low,medium|moderate|mid|middle|average,high,very high",
    "none,mild,moderate,severe,very severe",
    "xs|very small,s|small,m|medium,l|large,xl|very large,xxl",
    r"not( at all)?( \w+)?|none,slightly( \w+)?|a little,somewhat( \w+)?|some,"
    r"moderately( \w+)?,quite( a bit| \w+)?|important,very( \w+)?|a lot,extremely( \w+)?",
    "no,maybe|sometimes,yes",
]
_YES_OR_NO = "no|n|false|nein|non|否,yes|y|true|ja|oui|sí|是"
_LEADING_NUMBER = re.compile(r"(<|under |less than )?(>|over |more than )?[$€£]?(\d+(?:\.\d+)?)")


def yes_or_no(levels: Sequence[str]) -> tuple[str, ...] | None:
    """The levels, with no before yes, if that is all they say."""
    return _along(_YES_OR_NO, levels)


def in_order(levels: Sequence[str]) -> tuple[str, ...] | None:
    """The levels from lowest to highest, if they lie on a known scale or start with numbers."""
    orders = (_along(scale, levels) for scale in _SCALES)
    return next(filter(None, orders), None) or _by_leading_number(levels)


def _along(scale: str, levels: Sequence[str]) -> tuple[str, ...] | None:
    steps = scale.split(",")
    ranks = {}
    for level in levels:
        words = folded(level.replace("_", " "))
        rank = next((at for at, step in enumerate(steps) if re.fullmatch(step, words)), None)
        if rank is None:
            return None
        ranks[level] = rank
    return tuple(sorted(levels, key=ranks.__getitem__))


def _by_leading_number(levels: Sequence[str]) -> tuple[str, ...] | None:
    """Orders bands such as "under 18", "18-24" and "65+", and answers such as "1 - poor"."""
    ranks = {}
    for level in levels:
        found = _LEADING_NUMBER.match(folded(level).replace(",", ""))
        if not found:
            return None
        ranks[level] = float(found[3]), bool(found[2]) - bool(found[1])
    distinct = len(set(ranks.values())) == len(levels)
    return tuple(sorted(levels, key=ranks.__getitem__)) if distinct else None
