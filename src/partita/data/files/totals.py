"""Finds the rows that sum up other rows. A word can point to one, but only its numbers prove it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from partita.blocks import pool
from partita.blocks.kernel import Array

_SUM = r"(grand |sub[- ]?)?totals?|totaux|totale|totaal|sum|summe|suma|gesamt|insgesamt|overall|all"
_SUM += "|zwischensumme|somme|soma|summa|razem|celkem|toplam|合计|总计|小计|合計|합계|итого|всего"
_OTHER = r"means?|averages?|avg|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia|średnia|среднее"
_OTHER += r"|平均|median[ae]?|count|st(andar)?d?\.? ?(dev(iation)?|err(or)?)|std|variance|skew\w*"
_OTHER += r"|kurtosis|iqr|m([ií]n|[aá]x)(imum|imo)?|highest|lowest"
# These are answers as often as labels, so they only count beside other summaries.
_ALSO_ANSWERS = r"n|sd|sem?|cv|mode|range|q[13]|[0-9]{2}%"
_SUMMARY = rf"(?i)^\W*({_SUM}|{_OTHER}|{_ALSO_ANSWERS})\W*$"
_MENTION = r"(?i)total|\bsum\b|summe|gesamt|ergebnis|\b(average|mean)\b|合计|总计|小计"
_COMMON = re.compile(rf"(?i)\W*({_ALSO_ANSWERS})\W*")
_EXTREME = re.compile(r"(?i)\W*(m[ií]n|m[aá]x|highest|lowest)")
_LONGEST_BLOCK, _LONGEST_FOOT, _GROUPS_BACK, _TRIAL = 12, 24, 100, 200
_LEAST_ROWS_UNLABELLED = 5


class Rows(NamedTuple):
    """A chunk: the text that might label a summary, and the numbers that might make one."""

    labels: Sequence[pl.Series]
    numbers: Sequence[Array]
    ends_file: bool


class _Run(NamedTuple):
    """A row that may be a summary, or all the rows between two such."""

    start: int
    #: For each column: sum, count, count of cells other than 0, minimum and maximum.
    stats: Array
    #: Empty for ordinary rows.
    label: str
    #: Whether the label is a word for a summary and nothing more.
    exact: bool
    #: Whether no later row of the file has a number.
    last: bool


@np.errstate(all="ignore")
def find_totals(chunks: Iterable[Rows]) -> tuple[list[int], list[int]]:
    """The positions of summaries, and of last rows that are called one but do not add up."""
    runs = list(_runs(chunks))
    found, uses = _summaries(runs), Counter(run.label for run in runs)
    if not _are_most(found, runs):
        # The word is an answer, or part of names as in "Subtotal gastrectomy", so some rows match
        # by chance. Only a label that is used once still counts.
        runs = [r if r.exact and uses[r.label] == 1 else r._replace(exact=False) for r in runs]
        found = _summaries(runs, strict=True)
    doubtful = (run for run in runs if run.exact and run.last and run.start not in found)
    return sorted(found), [run.start for run in doubtful if not _COMMON.fullmatch(run.label)]


def _are_most(found: set[int], runs: Sequence[_Run]) -> bool:
    return 2 * len(found) > sum(bool(run.label) for run in runs)


def _suspects(column: pl.Series, numbers: Sequence[Array], ends_file: bool) -> dict[int, str]:
    at = column.str.contains(_MENTION).arg_true().to_list()
    if len(at) > _TRIAL:  # The first few show whether the rest are worth the time.
        trial = list(
            _runs([Rows([column[: at[_TRIAL]]], [c[: at[_TRIAL]] for c in numbers], False)])
        )
        at = at if _are_most(_summaries(trial), trial) else at[:_TRIAL]
    foot = column.tail(_LONGEST_FOOT * ends_file)
    at += [*(foot.str.contains(_SUMMARY).arg_true() + (len(column) - len(foot)))]
    return dict(zip(at, column[at], strict=True))


def _runs(chunks: Iterable[Rows]) -> Iterator[_Run]:
    start = 0
    for labels, numbers, ends_file in chunks:
        n = len(numbers[0])
        named: dict[int, str] = {}
        for column in labels:
            named = _suspects(column, numbers, ends_file) | named
        foot = np.asarray(np.isfinite([column[-_LONGEST_FOOT:] for column in numbers]).any(axis=0))
        last = n - 1 - int(foot[::-1].argmax()) if ends_file and foot.any() else -1
        single = np.array([*named, *[0] * (not start), *[last] * (last >= 0)], int)
        cuts = np.setdiff1d([0, *single, *(single + 1)], [n])
        by_cut = np.array(pool.run(partial(_stats, cuts), numbers)).T
        for cut, stats in zip(cuts.tolist(), by_cut, strict=True):
            label = named.get(cut, "")
            yield _Run(start + cut, stats, label, bool(re.match(_SUMMARY, label)), cut == last)
        start += n


@np.errstate(all="ignore")
def _stats(cuts: Array, column: Array) -> list[Array]:
    edges, gaps = np.append(cuts, len(column)), np.flatnonzero(np.isnan(column))
    counts = np.diff(edges - gaps.searchsorted(edges))
    zeros = np.diff(np.flatnonzero(column == 0).searchsorted(edges))
    sums = np.add.reduceat(np.nan_to_num(column) if len(gaps) else column, cuts)
    ends = (np.fmin, np.fmax) if len(gaps) else (np.minimum, np.maximum)
    return [sums, counts, counts - zeros, *(end.reduceat(column, cuts) for end in ends)]


def _summaries(runs: Sequence[_Run], strict: bool = False) -> set[int]:
    found: set[int] = set()
    whole = _nothing(runs[0].stats) if runs else np.empty(0)
    groups, at = [whole], 0
    while at < len(runs):
        run = runs[at]
        block = [*takewhile(attrgetter("exact"), runs[at : at + _LONGEST_BLOCK])] or [run]
        closes = True
        if (run.label or run.last) and _sums_up(block, _scopes(groups, whole), strict):
            found |= {each.start for each in block}
            at += len(block) - 1
        elif (not at or (run.label and not strict)) and _heads(runs, at):
            found.add(run.start)
        else:
            groups[-1], whole = _merged(groups[-1], run.stats), _merged(whole, run.stats)
            closes = run.last
        if closes and groups[-1][1].any():
            groups = [*groups[-_GROUPS_BACK:], _nothing(whole)]
        at += 1
    return found


def _nothing(like: Array) -> Array:
    return np.vstack([np.zeros_like(like[:3]), np.full_like(like[3:], np.nan)])


def _merged(first: Array, second: Array) -> Array:
    ends = np.fmin(first[3], second[3]), np.fmax(first[4], second[4])
    return np.vstack([first[:3] + second[:3], *ends])


def _scopes(groups: Sequence[Array], whole: Array) -> Array:
    """The stats of the last group, of the last two, and so on, and of all rows so far."""
    back = np.stack(groups[::-1], axis=1)
    ends = np.fmin.accumulate(back[3]), np.fmax.accumulate(back[4])
    scopes = np.concatenate([back[:3].cumsum(axis=1), np.stack(ends)])
    return np.concatenate([scopes, whole[:, None]], axis=1)


def _sums_up(block: Sequence[_Run], scopes: Array, strict: bool) -> bool:
    """One proven row vouches for the medians and deviations that stand with it."""
    sums, counts, busy, lows, highs = scopes
    extremes = 0
    for run in block:
        row = run.stats[3]
        if not (given := np.count_nonzero(~np.isnan(row))) or _COMMON.fullmatch(run.label):
            continue
        summed = _close(row, sums)
        complete = summed.sum(axis=1) == given
        # Columns that are nearly all zero can match by chance.
        if (complete & ((summed * busy).max(axis=1) >= _LEAST_ROWS_UNLABELLED)).any():
            return True
        if not run.label or (strict and not run.exact):
            continue
        if _EXTREME.match(run.label):
            extremes += any(((row == end).sum(axis=1) == given).any() for end in (lows, highs))
            continue
        averaged = _close(row, sums / counts) & (counts > 1)
        # A row of totals often has a mean or a ratio in some columns.
        telling = (summed & (busy > 1) & (np.abs(row) > np.fmax(highs, np.abs(lows)))).any(axis=1)
        enough = run.exact | (2 * (summed | averaged).sum(axis=1) >= given)
        # Whole numbers are often near their mean, so they prove it only at the foot of a file.
        precise = block[-1].last | (averaged & (row % 1 != 0)).any(axis=1)
        means = precise & (2 * averaged.sum(axis=1) > given)
        if (telling & enough).any() or means.any() or (complete.any() and not strict):
            return True
    return extremes > 1


def _heads(runs: Sequence[_Run], at: int) -> bool:
    """Whether the row is the sum of those under it, as in a pivot table."""
    run, stats = runs[at], _nothing(runs[at].stats)
    while (at := at + 1) < len(runs) and not runs[at].label:
        stats = _merged(stats, runs[at].stats)
    row, busy = run.stats[3], stats[2] * run.stats[2]
    enough = busy.max() >= (2 if run.label else _LEAST_ROWS_UNLABELLED)
    return bool(enough and (_close(row, stats[0]) | np.isnan(row)).all())


def _close(row: Array, exact: Array) -> Array:
    """A summary may be shown rounded, as may the cells that it was made from."""
    digits = sum(np.abs(np.round(row, places) - row) > 1e-9 for places in range(6))
    rounding = np.minimum(0.5 * 0.1**digits, 0.02 * np.abs(row))
    return np.asarray(np.abs(row - exact) <= np.maximum(rounding, 1e-3 * np.abs(row)) + 1e-12)
