"""What marks each cluster out, and a short name from that."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from itertools import pairwise
from operator import add
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.report.figures import percent, rounded, shortened
from partita.report.profiles import MEAN, RARER, TOP_TWO, Line, Profile
from partita.report.significance import ALPHA

# In standard deviations from the other clusters' rows.
_LEAST_MARK, _LEAST_ASIDE = 0.4, 0.2
_MOST_MARKS, _MOST_ASIDES, _MOST_WORDS, _MOST_WEIGHED = 3, 2, 5, 15
_TELLING_RATIO, _LEAST_LOG_SPREAD = 3.0, 0.2
_LONGEST_NAME = 48
_UNIT = re.compile(r"([_ ][kcm]m|_k?g|_pct| \(([kcm]?m|k?g|[%$€£])\))$")


class Mark(NamedTuple):
    #: Such as "low debt" or "home: rent".
    phrase: str
    #: The cluster's own figure and that of all rows, and what they are unless that is plain.
    figure: str
    overall: str
    statistic: str

    def __str__(self) -> str:
        return f"{self.phrase} ({f'{self.statistic} {self.figure}'.strip()})"


class Portrait(NamedTuple):
    #: From the clustered columns.
    marks: tuple[Mark, ...]
    #: From columns that have no say: real differences, or a large one if they were offered.
    asides: tuple[Mark, ...]
    words: tuple[str, ...]
    #: What to say in place of marks.
    otherwise: str

    @property
    def phrases(self) -> list[str]:
        return [*self.words] or [*map(str, self.marks)] or [self.otherwise]


def portraits(
    profiles: Sequence[Profile], shares: Array, carrying: Container[str]
) -> list[Portrait]:
    """`shares` are those of the clusters among the rows. Only `carrying` columns can mark one."""
    used = [each for each in profiles if each.used and each.name in carrying]
    idle = [each for each in profiles if each.used and each.name not in carrying]
    tested = [each for each in profiles if not each.used and each.kind != "words"]
    marks = _marks(used, shares, _LEAST_MARK, _MOST_MARKS)
    marks = [own or _by_spread(used, label) for label, own in enumerate(marks)]
    real = _marks(tested, shares, _LEAST_ASIDE, _MOST_ASIDES)
    asides = [*map(add, real, _marks(idle, shares, _LEAST_MARK, 1))]
    terms = [line for profile in profiles if profile.kind == "words" for line in profile.lines]
    shown = sum((~np.isnan(profile.lines[0].values) for profile in used), np.zeros(len(shares)))
    remarks = np.where(shown, "near the overall averages", "too few rows to describe" * bool(used))
    return [
        Portrait(marks[label], asides[label], words, str(remarks[label]))
        for label, words in enumerate(_words(terms, shares))
    ]


def default_names(portraits: Sequence[Portrait]) -> tuple[str, ...]:
    """As few marks as tell a cluster from the others, and two if they are short."""
    if len(portraits) == 1:
        return ("All rows",)
    names = [_name(portrait, 2, _LONGEST_NAME) for portrait in portraits]
    # "High a and b" is no other name than "High b and a".
    leading = [
        frozenset(each.words[:3] or (m.phrase for m in each.marks[:2])) for each in portraits
    ]
    taken, shared = Counter(names), Counter(leading)
    names = [
        _name(portrait, 3, 2 * _LONGEST_NAME) if taken[name] > 1 or shared[lead] > 1 else name
        for name, lead, portrait in zip(names, leading, portraits, strict=True)
    ]
    taken = Counter(names)
    return tuple(
        f"Cluster {label}" if not name else name if taken[name] == 1 else f"{name} ({label})"
        for label, name in enumerate(names)
    )


def figure_of(value: float, line: Line, profile: Profile) -> str:
    if line.is_share:
        return percent(value)
    # An amount's spread is mostly its tail, and would round its typical values away.
    typical = profile.line(MEAN).overall if profile.kind == "amount" else np.inf
    return rounded(value, min(profile.spread, typical) or None)


def _name(portrait: Portrait, count: int, longest: int) -> str:
    if portrait.words:
        return ", ".join(portrait.words[: count + 1])
    phrases = [_UNIT.sub("", mark.phrase).replace("_", " ") for mark in portrait.marks[:count]]
    if not phrases:
        return "Near the average" * portrait.otherwise.startswith("near")
    name = listed = phrases[0]
    for earlier, phrase in pairwise(phrases):
        side, _, rest = phrase.partition(" ")
        alike = side in ("high", "low", "middling", "spread-out") and earlier.startswith(f"{side} ")
        longer = f"{listed} and {rest}" if alike else f"{name}, {phrase}"
        if len(longer) <= longest:
            name, listed = longer, f"{listed}, {rest}" if alike else longer
    return name[:1].upper() + name[1:]


def _marks(
    profiles: Sequence[Profile], shares: Array, least: float, most: int
) -> list[tuple[Mark, ...]]:
    """For each cluster, the columns in which it departs most, each by its strongest line."""
    if not profiles or len(shares) == 1:
        return [()] * len(shares)
    by_line = [np.array([_strength(line, p) for line in _marking(p)]) for p in profiles]
    # A large cluster cannot lie far from a whole that is mostly itself.
    strengths = np.array([each.max(axis=0) for each in by_line]) / np.maximum(1 - shares, 0.5)
    ranked = np.argsort(-strengths, axis=0, kind="stable")[:_MOST_WEIGHED].T
    found = [
        [(at, int(by_line[at][:, label].argmax())) for at in best[strengths[best, label] >= least]]
        for label, best in enumerate(ranked)
    ]
    twins = defaultdict(list)
    for label, own in enumerate(found):
        sides = ((at, line, profiles[at].lines[line].departures[label] > 0) for at, line in own[:2])
        twins[frozenset(sides)].append(label)
    # Of clusters that share their first two marks, the third is what best tells them apart.
    for labels in (each for each in twins.values() if len(each) > 1):
        for label in labels:
            departures = (profiles[at].lines[line].departures for at, line in found[label][2:])
            gaps = np.array([abs(each[label] - each[labels].mean()) for each in departures])
            found[label][2:] = [found[label][2 + at] for at in np.argsort(-gaps, kind="stable")]
    return [
        tuple(_mark(profiles[at], line, label) for at, line in own[:most])
        for label, own in enumerate(found)
    ]


def _by_spread(profiles: Sequence[Profile], label: int) -> tuple[Mark, ...]:
    """For a cluster with the same middle as the whole, such as one ring of two."""
    found = []
    for profile in profiles:
        if profile.kind == "number" and profile.spreads is not None and profile.spread:
            ratio = (own := profile.spreads[label]) / profile.spread
            # The log of a standard deviation has an error of about 1 / sqrt(2n).
            least = max(_LEAST_LOG_SPREAD, 4 / np.sqrt(2 * max(profile.counts[label], 1)))
            if (size := abs(np.log(max(ratio, 1e-9)))) > least:
                phrase = (
                    f"{'spread-out' if ratio > 1 else 'middling'} {shortened(profile.name, 36)}"
                )
                figures = (f"± {rounded(each, profile.spread)}" for each in (own, profile.spread))
                found.append((size, Mark(phrase, next(figures), next(figures), "")))
    return tuple(mark for _, mark in sorted(found, reverse=True)[:_MOST_MARKS])


def _marking(profile: Profile) -> tuple[Line, ...]:
    return profile.lines if profile.levels else profile.lines[:1]


def _strength(line: Line, profile: Profile) -> Array:
    departures = np.nan_to_num(line.departures) * (line.level != RARER)
    strength = np.maximum(departures, 0) if line.level else np.abs(departures)
    if profile.kind == "amount":
        # Next to none of something is a mark, even where most rows have none of it either.
        ratios = np.nan_to_num(profile.line(MEAN).indexed, nan=100) / 100
        sure = strength * np.sqrt(profile.counts) > 2
        far_below = sure & (ratios < 1 / _TELLING_RATIO) & (departures < 0)
        strength = np.where(far_below, np.maximum(strength, 0.7 - ratios), strength)
    return strength if line.p_values is None else strength * (line.p_values < ALPHA)


def _mark(profile: Profile, at: int, label: int) -> Mark:
    line, name = profile.lines[at], shortened(profile.name, 36)
    side = "high" if line.departures[label] > 0 else "low"
    phrase = f"{name}: {shortened(line.level, 40)}" if line.level else f"{side} {name}"
    if profile.kind == "amount" and line.values[label] == line.overall:
        line = profile.lines[1]
    own, overall = (figure_of(each, line, profile) for each in (line.values[label], line.overall))
    statistic = line.statistic * (profile.kind == "amount")
    return Mark(phrase, own, overall, "top two" if line.statistic == TOP_TWO else statistic)


def _words(terms: Sequence[Line], shares: Array) -> list[tuple[str, ...]]:
    """Ranked by their part in the divergence of the cluster's words from everyone's."""
    own = np.nan_to_num([line.values for line in terms]).reshape(len(terms), len(shares))
    overall = np.array([line.overall for line in terms])[:, None]
    telling = own * (1 - shares) > 2 * (overall - own * shares)
    scores = np.where(telling, own * np.log(np.maximum(own, 1e-9) / overall), 0)
    return [
        tuple(dict.fromkeys(terms[at].level for at in best if scores[at, label] > 0))
        for label, best in enumerate(np.argsort(-scores, axis=0, kind="stable")[:_MOST_WORDS].T)
    ]
