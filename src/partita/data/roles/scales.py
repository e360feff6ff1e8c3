"""Puts worded answers in order, from how they are built. If unsure, it gives no order."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from partita.data.frames import folded

Order = tuple[str, ...]

_NO_ANSWER = re.compile(
    r"(i )?(don'?t|do not) know( ?[/,].*| or .*)?|dk(/\w+)?|can'?t (say|choose)|refused"
    r"|(i'?d )?(prefer|rather) not to (say|answer)|no (answer|response)|not (applicable|answered)"
    r"|n/a|does not apply|weiß nicht|keine angabe|(je )?ne sai[st] pas|no sabe|no sé"
)
# The middle of a scale that has no other, and otherwise no answer.
_UNSURE = re.compile(r"unsure|not sure|undecided|uncertain|no opinion")
_MIDDLE = re.compile(rf"neutral|neither( .*)?|moderate|mixed|(about )?the same|{_UNSURE.pattern}")

# How far each adverb takes an answer from the middle. Below zero it negates.
_DEGREES = {
    -6: "not at all|not in the least",
    -4: "not",
    -1: "not very|not too|not so|not that|not really|not particularly",
    1: "slightly|a little|a bit|mildly",
    2: "somewhat|tend to|partly|partially|probably",
    3: "moderately|fairly|rather|pretty",
    3.5: "quite|quite a bit|mostly",
    5: "very|strongly|highly|much|very much|a lot|definitely",
    6: "extremely|completely|totally|entirely|absolutely|very strongly",
}
_DEGREE_OF = {word: degree for degree, words in _DEGREES.items() for word in words.split("|")}
_PLAIN = 4
_ADVERB = "|".join(sorted(_DEGREE_OF, key=len, reverse=True))
_ANSWER = re.compile(rf"(?:({_ADVERB})(?: |$))?(.*?)(?: (at all|{_ADVERB}))?")
_NEGATION = re.compile(r"(un|in|im|il|ir|dis|non)[ -]?")
# Which of two unrelated poles comes first. The order itself does not depend on this.
_LOW_POLES = re.compile(r"oppose.*|difficult|hard|negative|bad|poor|worse|less|low.*|false|weak")

# Scales with no structure to go by, lowest first. Bars part the wordings of one step.
_LADDERS = [
    "never,almost never|very rarely,rarely|seldom,occasionally,sometimes,often|frequently,"
    "usually|very often|most of the time,almost always,always",
    "never,rarely,yearly|annually,quarterly,monthly,weekly,daily",
    "terrible|very (poor|bad),poor|bad,fair,average|ok|okay|neutral,good,very good,excellent",
    "none,very low,low,medium|moderate|mid|middle|average,high,very high",
    "none,mild,moderate,severe,very severe",
    "none|not at all,a little,some,a lot,a great deal",
    "xs|very small,s|small,m|medium,l|large,xl|very large,xxl",
    "no,maybe|sometimes,yes",
]
_YES_OR_NO = "no|n|false|nein|non|nee|não|нет|否,yes|y|true|ja|oui|sí|sim|да|是"
_BAND = re.compile(
    r"(<=? ?|under |less than |below |up to )?(>=? ?|over |more than |above )?"
    r"[$€£]?(-?\d+(?:\.\d+)?)(.*)"
)
_BAND_WORDS = re.compile(
    r"\b(to|or|and|more|less|over|under|above|older|plus|up)\b|(?<=\d)(st|nd|rd|th)\b|s\b|[\W\d]"
)
_NUMBERED = re.compile(r"\(?(\d+) ?[-.:=)]? *(.*)")


class Scale(NamedTuple):
    """Answers from lowest to highest, and those that decline to answer."""

    levels: Order
    missing: Order


def scale_of(levels: Sequence[str]) -> Scale | None:
    """The scale that the levels lie on, if they do. Yes and no make a scale of two."""
    declined = no_answers(levels)
    unsure = tuple(level for level in levels if _UNSURE.fullmatch(_words(level)))
    for missing in (declined, declined + unsure):
        answers = [level for level in levels if level not in missing]
        if len(answers) > 1 and (order := yes_or_no(answers) or _in_order(answers)):
            return Scale(order, missing)
    return None


def no_answers(levels: Sequence[str]) -> Order:
    """The levels such as "Don't know"."""
    return tuple(level for level in levels if _NO_ANSWER.fullmatch(_unnumbered(level)))


def yes_or_no(levels: Sequence[str]) -> Order | None:
    """The levels, with no before yes, if that is all they say."""
    return _along(_YES_OR_NO, levels)


def _in_order(levels: Sequence[str]) -> Order | None:
    return _by_words(levels) or _as_bands(levels) or _by_numbering(levels)


def _by_words(levels: Sequence[str]) -> Order | None:
    orders = (_along(ladder, levels) for ladder in _LADDERS)
    return next(filter(None, orders), None) or _by_degree(levels)


def _words(level: str) -> str:
    return folded(level.replace("_", " ").replace("’", "'"))


def _unnumbered(level: str) -> str:
    numbered = _NUMBERED.fullmatch(_words(level))
    return numbered[2] if numbered else _words(level)


def _ranked(ranks: Mapping[str, Any]) -> Order | None:
    distinct = len(set(ranks.values())) == len(ranks)
    return tuple(sorted(ranks, key=ranks.__getitem__)) if distinct else None


def _along(ladder: str, levels: Sequence[str]) -> Order | None:
    steps = ladder.split(",")
    ranks = {}
    for level in levels:
        words = _words(level)
        rank = next((at for at, step in enumerate(steps) if re.fullmatch(step, words)), None)
        if rank is None:
            return None
        ranks[level] = rank
    return tuple(sorted(levels, key=ranks.__getitem__))


def _by_degree(levels: Sequence[str]) -> Order | None:
    """Orders answers that are degrees of one quality, or of a quality and its opposite."""
    answers = {level: _degree(level) for level in levels if not _MIDDLE.fullmatch(_words(level))}
    poles = sorted({pole for _, pole in answers.values()} - {""})
    low = None
    if len(poles) == 2:
        low = _low_pole(poles, list(answers.values()))
        # "Not very unhappy" could lie on either side.
        if low is None or any(degree < 0 and pole == low for degree, pole in answers.values()):
            return None
    elif len(poles) > 2 or len(answers) < 2:
        return None
    ranks = {level: -degree if pole == low else degree for level, (degree, pole) in answers.items()}
    return _ranked(dict.fromkeys(levels, 0.0) | ranks)


def _degree(level: str) -> tuple[float, str]:
    """How strongly an answer says what."""
    before, pole, after = _ANSWER.fullmatch(_words(level)).groups()  # type: ignore[union-attr]
    if after == "at all":
        before, after = f"{before} at all", None
    if before and after:
        return _PLAIN, _words(level)
    return _DEGREE_OF.get(before or after, _PLAIN), pole


def _low_pole(poles: list[str], answers: list[tuple[float, str]]) -> str | None:
    for low, high in (poles, poles[::-1]):
        if low.endswith(high) and _NEGATION.fullmatch(low.removesuffix(high)):
            return low
    first, second = ({degree for degree, said in answers if said == pole} for pole in poles)
    # Unrelated words are opposites if each comes in the same several degrees.
    known = [pole for pole in poles if _LOW_POLES.fullmatch(pole)]
    if (first == second and len(first) > 1) or (len(known) == 1 and first & second):
        return (known or poles)[0]
    return None


def _as_bands(levels: Sequence[str]) -> Order | None:
    """Orders bands in one unit, such as "under 18", "18-24" and "65+"."""
    ranks, units = {}, set()
    for level in levels:
        found = _BAND.fullmatch(folded(level).replace(",", ""))
        if not found:
            return None
        ranks[level] = float(found[3]), bool(found[2]) - bool(found[1])
        units.add(_BAND_WORDS.sub("", found[3] + found[4]))
    units = {re.sub(r"^(.+)\1$", r"\1", unit) for unit in units}  # As in "10k-20k".
    return _ranked(ranks) if len(units - {""}) <= 1 else None


def _by_numbering(levels: Sequence[str]) -> Order | None:
    """Numbered answers are a scale if their words are one, or if only some points have words."""
    found = {level: _NUMBERED.fullmatch(_words(level)) for level in levels}
    numbers = {level: int(match[1]) for level, match in found.items() if match}
    if len(numbers) < len(levels) or not (order := _ranked(numbers)):
        return None
    words = tuple(map(_unnumbered, order))
    if not all(words):
        return order if words[0] or words[-1] else None
    by_words = yes_or_no(words) or _by_words(words)
    return order if by_words in (words, words[::-1]) else None
