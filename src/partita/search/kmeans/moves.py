"""What moving one row costs (Hartigan's test), for dense and sparse rows alike.

On the sphere a cluster's mass is the length of its rows' sum, and its centre is that sum's
direction. Costs there are squared chords, which are twice one minus the cosine.
"""

import math
from typing import NamedTuple

from partita.blocks.kernel import Array, kernel
from partita.search.sizes import Sizes


class Clusters(NamedTuple):
    """`sizes` count the rows of the data, which a sampled row stands for several of."""

    centres: Array
    masses: Array
    sizes: Array


class Limits(NamedTuple):
    """A descent ends once a pass gains less than `tolerance`, or cannot hope to get below `bar`."""

    sizes: Sizes
    tolerance: float
    bar: float = math.inf
    #: On dense rows, it also ends once a pass gains less than this share of all its gains.
    fading: float = 0.0


@kernel
def joining_cost(square: float, mass: float, weight: float, spherical: bool) -> float:
    pull, both = mass * weight * square, mass + weight
    return 2 * pull / (both + math.sqrt(max(both * both - pull, 0.0))) if spherical else pull / both


@kernel
def leaving_gain(square: float, mass: float, weight: float, spherical: bool) -> float:
    pull, rest = mass * weight * square, mass - weight
    if spherical:
        length = math.sqrt(rest * rest + pull)
        return 2 * pull / (length + rest) if rest > 0 else 2 * (length - rest)
    # What a far heavier row leaves behind is lost to rounding, so that row stays. The margin
    # keeps rounding from passing a row back and forth.
    return pull / rest * (1 - 1e-12) if rest > 1e-9 * mass else 0.0


@kernel
def is_over(limits: Limits, cost: float, gain: float, passes: int) -> bool:
    """Whether to stop after a pass that lowered the cost by `gain`, to `cost`."""
    return not gain > limits.tolerance * cost or (passes > 1 and cost - 4 * gain > limits.bar)
