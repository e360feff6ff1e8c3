"""Learns how to read columns as levels and as standardised numbers."""

import numpy as np

from partita.blocks.kernel import Array
from partita.models.coding import NO_LEVEL, Levels, Numbers
from partita.models.transforms import Rescale, signed_log
from partita.search.mixture.mixed.columns import Feature
from partita.summaries.skewness import LOG_UNITS, WINSORISED, skewness

_SKEWED = 1.0
# At this variance, in squared steps, a density summed over a lattice is still a probability.
_ROUNDING = 0.2
_TIE_BLUR, _LEAST_VARIANCE = 0.7, 1e-4


def levels_for(features: list[Feature], categories: list[int]) -> tuple[Levels, Array]:
    """How to read the features as levels, and where each one's levels start and the last's end."""
    lines, cuts, starts = [], [], [NO_LEVEL + 1]
    for feature in features:
        values, ranks = feature.values, feature.keys.argsort().argsort()
        if feature.kind == "amount":
            pile = values[feature.pile]
            cuts.append(np.array([np.nextafter(pile, -np.inf), pile]))
            line = starts[-1] + np.array([1, 0, 1])
        elif feature.position in categories:
            cuts.append(values[:0])
            line = np.full(int(values[-1]) + 1, NO_LEVEL)
            line[values.astype(int)] = starts[-1] + ranks
        else:
            cuts.append(values[:-1] + np.diff(values) / 2)
            line = starts[-1] + ranks
        lines.append(line)
        starts.append(line.max() + 1)
    positions = np.array([feature.position for feature in features], np.intp)
    return Levels(positions, _stacked(cuts, np.inf), _stacked(lines, NO_LEVEL)), np.array(starts)


def numbers_for(features: list[Feature]) -> tuple[Numbers, Array, Array]:
    """How to read the features as numbers, each one's least variance, and each scale's step."""
    piles, points, rescalings, floors, steps = [], [], [], [], []
    for feature in features:
        values, counts, is_scale = feature.values, feature.counts, feature.kind == "scale"
        piles.append(values[feature.pile] if feature.kind == "amount" else np.nan)
        uneven = is_scale and np.diff(values).max() > 1.01 * np.diff(values).min()
        points.append(values if uneven else values[:0])
        if uneven:
            values = np.arange(float(len(values)))
        if feature.kind == "amount":
            values, counts = np.delete(values, feature.pile), np.delete(counts, feature.pile)
        rescalings.append(_rescaling(values.repeat(counts), may_log=not is_scale))
        scores = Rescale(*(np.array([part]) for part in rescalings[-1])).apply(values[:, None])
        step = np.median(np.diff(scores[:, 0]))
        ties = 0 if is_scale else _TIE_BLUR * (counts.max() - 1) / counts.sum()
        floors.append(max(_ROUNDING * step**2, ties**2, _LEAST_VARIANCE))
        steps.append(step if is_scale else 1.0)
    origins, units, logged, centres, scales = np.array(rescalings).reshape(-1, 5).T
    rescale = Rescale(origins, units, logged > 0, centres, scales)
    positions = np.array([feature.position for feature in features], np.intp)
    numbers = Numbers(positions, np.array(piles), _stacked(points, np.nan), rescale)
    return numbers, np.array(floors), np.array(steps)


def _rescaling(ordered: Array, may_log: bool) -> tuple[float, float, bool, float, float]:
    """A sorted column's part of a `Rescale`, with the logarithm that best removes a strong skew."""
    cut = int(WINSORISED * len(ordered)) * may_log
    low, high = ordered[cut], ordered[-1 - cut]
    core = np.clip(ordered, low, high) if low < high else ordered
    span = core[-1] - core[0]
    shares = (core - core[0]) / span
    deviation, skew = span * shares.std(), skewness(shares, axis=0)
    if not may_log or abs(skew) < _SKEWED:
        return core[0] + span * shares.mean(), deviation, False, 0.0, 1.0
    edge, direction = (core[0], 1) if skew > 0 else (core[-1], -1)
    units = direction * deviation * np.array(LOG_UNITS)
    bent = signed_log((core - edge) / units[:, None])
    best = np.abs(skewness(bent, axis=1)).argmin()
    return edge, units[best], True, bent[best].mean(), direction * bent[best].std()


def _stacked(lines: list[Array], fill: float) -> Array:
    table = np.full((len(lines), max([1, *map(len, lines)])), fill)
    for line, cells in zip(table, lines, strict=True):
        line[: len(cells)] = cells
    return table
