"""Each index's choice among several partitions, and the choice of the majority."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from partita.indices.registry import Index
from partita.indices.several import Rung

_TIED = 1e-12


def choice_of(entry: Index, rungs: Sequence[Rung], values: Sequence[float]) -> int | None:
    """The position of the partition that an index prefers, if any. NaN never wins."""
    defined = [at for at in _by_preference(rungs) if not math.isnan(values[at])]
    if entry.rule:
        k = entry.rule.choose([(rungs[at], values[at]) for at in defined])
        return next((at for at in _by_preference(rungs) if rungs[at].k == k), None)
    if entry.direction == "none":
        return None
    sign = 1 if entry.direction == "max" else -1
    merits = {at: sign * values[at] for at in defined}
    return _best(_knees(rungs, merits) if entry.drifts else merits, rungs)


def majority(choices: Iterable[int], rungs: Sequence[Rung]) -> int | None:
    return _best(dict(Counter(choices)), rungs)


def _by_preference(rungs: Sequence[Rung]) -> list[int]:
    """Ties go to the partition with less noise, and then to the smaller k."""
    return sorted(range(len(rungs)), key=lambda at: (-rungs[at].here.coverage, rungs[at].k))


def _best(merits: dict[int, float], rungs: Sequence[Rung]) -> int | None:
    top = max(merits.values(), default=0)
    contenders = (at for at in _by_preference(rungs) if at in merits)
    return next((at for at in contenders if math.isclose(merits[at], top, rel_tol=_TIED)), None)


def _knees(rungs: Sequence[Rung], merits: dict[int, float]) -> dict[int, float]:
    """By how much the step to each k exceeds the step from it, where both span as many k."""
    counts = sorted({rung.k for rung in rungs})
    best = [_best({at: m for at, m in merits.items() if rungs[at].k == k}, rungs) for k in counts]
    knees = {}
    for at in range(1, len(counts) - 1):
        before, here, after = best[at - 1 : at + 2]
        if before is None or here is None or after is None:
            continue
        bend = abs(merits[here] - merits[before]) - abs(merits[after] - merits[here])
        if 2 * counts[at] == counts[at - 1] + counts[at + 1] and not math.isnan(bend):
            knees[here] = bend
    return knees
