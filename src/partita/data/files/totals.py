"""Finds the rows that sum up other rows. A word can point to one, but only its numbers prove it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from partita.blocks.kernel import Array

_SUM = r"(grand |sub[- ]?)?totals?|totaux|totale|totaal|sum|summe|suma|gesamt|insgesamt|overall|all"
_SUM += "|zwischensumme|合计|总计|小计|合計|итого"
_OTHER = r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|平均|median|count|n|sd|std"
_OTHER += r"|st(andar)?d?\.? ?dev(iation)?|variance|range|min(imum)?|max(imum)?|[0-9]{2}%"
_SUMMARY = rf"(?i)^\W*({_SUM}|{_OTHER})\W*$"
_MENTION = r"(?i)total|\bsum\b|summe|gesamt|ergebnis|\b(average|mean)\b|合计|总计|小计"
# These are answers and letters as often as labels, so they cannot open a block of summaries.
_COMMON = re.compile(r"(?i)\W*(n|sd|range|[0-9]{2}%)\W*")
_LONGEST_BLOCK, _GROUPS_BACK, _PATIENCE = 12, 100, 300
_LEAST_ROWS_UNLABELLED = 5


class Rows(NamedTuple):
    """A chunk: the text that might label a summary, and the numbers that might make one."""

    labels: Sequence[pl.Series]
    numbers: Array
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


def find_totals(chunks: Iterable[Rows]) -> tuple[list[int], list[int]]:
    """The positions of summaries, and of last rows that are called one but do not add up."""
    runs = list(_runs(chunks))
    found, tried = _summaries(runs, strict=False)
    if 2 * len(found) < tried:
        # The word is part of names, as in "Subtotal gastrectomy", so some rows match by chance.
        found, _ = _summaries(runs, strict=True)
    doubtful = [run.start for run in runs if run.exact and run.last and run.start not in found]
    return sorted(found), doubtful


def _runs(chunks: Iterable[Rows]) -> Iterator[_Run]:
    start = 0
    for labels, numbers, ends_file in chunks:
        known = ~np.isnan(numbers)
        named: dict[int, str] = {}
        for column in labels:
            hits = column.str.contains(_MENTION).fill_null(False)
            foot = column.tail(2 * _LONGEST_BLOCK * ends_file).str.contains(_SUMMARY)
            at = [*hits.arg_true(), *(foot.arg_true() + (len(column) - len(foot)))]
            named = dict(zip(at, column[at], strict=True)) | named
        last = int(np.flatnonzero(known.any(axis=1)).max(initial=-1)) if ends_file else -1
        single = np.array([*named, *[last] * (last >= 0)], int)
        cuts = np.setdiff1d([0, *single, *(single + 1)], [len(numbers)])
        values = np.where(known, numbers, 0)
        sums = (np.add.reduceat(each, cuts, dtype=float) for each in (values, known, values != 0))
        ends = (extreme.reduceat(numbers, cuts) for extreme in (np.fmin, np.fmax))
        for cut, stats in zip(cuts.tolist(), np.stack([*sums, *ends], axis=1), strict=True):
            label = named.get(cut, "")
            yield _Run(start + cut, stats, label, bool(re.match(_SUMMARY, label)), cut == last)
        start += len(numbers)


def _summaries(runs: Sequence[_Run], strict: bool) -> tuple[set[int], int]:
    """Also gives the number of rows that were suspected."""
    found: set[int] = set()
    groups = [_nothing(runs[0].stats)] if runs else []
    whole, tried, at = groups[0] if runs else np.empty(0), 0, 0
    while at < len(runs):
        run, block = runs[at], runs[at : at + 1]
        for later in runs[at + 1 : at + _LONGEST_BLOCK] if run.exact else ():
            if not later.exact or later.label in {each.label for each in block}:
                break
            block = [*block, later]
        suspected = run.label and (
            found or tried < _PATIENCE or run.start >= runs[-_LONGEST_BLOCK:][0].start
        )
        tried += bool(suspected)
        if (suspected or run.last) and _sums_up(block, _scopes(groups, whole), strict):
            found |= {each.start for each in block}
            closes = True
        elif suspected and not strict and _heads(run, runs[at + 1 : at + 3]):
            found.add(run.start)
            block, closes = [run], True
        else:
            groups[-1], whole = _merged(groups[-1], run.stats), _merged(whole, run.stats)
            block, closes = [run], run.last
        if closes and groups[-1][1].any():
            groups = [*groups[-_GROUPS_BACK:], _nothing(whole)]
        at += len(block)
    return found, tried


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
    sums, counts, busy, lows, highs = scopes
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
        with np.errstate(invalid="ignore"):
            averaged = _close(row, sums / counts) & (counts > 1)
        # A row of totals often has a mean or a ratio in some columns.
        telling = (summed & (busy > 1) & (np.abs(row) > np.fmax(highs, np.abs(lows)))).any(axis=1)
        enough = 2 * (summed | averaged).sum(axis=1) >= given
        says_mean = re.search(rf"(?i)\b({_OTHER}|overall|all)\b", run.label)
        mostly_means = 2 * averaged.sum(axis=1) > given
        if (telling & (enough | run.exact)).any() or (complete.any() and not strict):
            return True
        if (
            (says_mean or run.exact)
            and mostly_means.any()
            and not re.search("(?i)^m(in|ax)", run.label)
        ):
            return True
    ends = [
        (run.stats[3] == each) | np.isnan(run.stats[3]) for run in block for each in (lows, highs)
    ]
    return len(block) > 1 and sum(each.all(axis=1).any() for each in ends) > 1


def _heads(run: _Run, below: Sequence[_Run]) -> bool:
    """Whether the row is the sum of those under it, as in a pivot table."""
    stats = _nothing(run.stats)
    for later in below:
        if later.label:
            break
        stats = _merged(stats, later.stats)
    row = run.stats[3]
    return bool(
        stats[2].max() > 1 and run.stats[2].any() and (_close(row, stats[0]) | np.isnan(row)).all()
    )


def _close(row: Array, exact: Array) -> Array:
    """A summary may be shown rounded, as may the cells that it was made from."""
    digits = sum(np.abs(np.round(row, places) - row) > 1e-9 for places in range(6))
    rounding = np.minimum(0.5 * 10.0**-digits, 0.02 * np.abs(row))
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(row - exact) <= np.maximum(rounding, 1e-3 * np.abs(row)) + 1e-12)
