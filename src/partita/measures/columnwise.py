"""Chebyshev, Minkowski and Canberra distance, and the exponential similarity."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.simd import absolute, exp2, log2, maximum, minimum, select_less, splat
from partita.data.advice import THE_ROWS, Advice, Option
from partita.data.rows import Matrix, Rows, dense
from partita.measures.dense import column_mean, fills_by_columns, in_panels
from partita.measures.geometric import Euclidean, Manhattan
from partita.measures.metric import Metric
from partita.measures.tiles import Pairs

_TINY = 5e-324
_MOST_MULTIPLICATIONS = 16
# Past this order, the power of even an everyday difference underflows.
_STEEP_ORDER = 64


class ChebyshevPairs(NamedTuple):
    left: Array
    right: Array


class CanberraPairs(NamedTuple):
    left: Array
    right: Array


class WholePowerPairs(NamedTuple):
    left: Array
    right: Array
    p: int


class PowerPairs(NamedTuple):
    left: Array
    right: Array
    p: float


class SteepPowerPairs(NamedTuple):
    """For powers beyond the range of float64. The total is the norm so far, not its power."""

    left: Array
    right: Array
    p: float


class ExponentialPairs(NamedTuple):
    left: Array
    right: Array
    #: Each column's term is 2 to the power of its rate times the squared difference.
    rates: Array


class Chebyshev(Metric):
    name = "chebyshev"
    in_units = True

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        return ChebyshevPairs(frozen(dense(left), np.float64), in_panels(dense(right)))


class Canberra(Metric):
    name = "canberra"

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        return CanberraPairs(frozen(dense(left), np.float64), in_panels(dense(right)))

    def pair_cost(self, points: Matrix) -> float:
        return 8 + 6 * points.shape[1]


@dataclass(frozen=True, eq=False)
class Minkowski(Metric):
    name = "minkowski"
    in_units = True
    p: float = 2.0

    @classmethod
    def fitted(cls, rows: Rows, weights: Array | None, *, p: float = 2.0) -> Self:
        if isinstance(p, bool) or not isinstance(p, numbers.Real) or not float(p) > 0:
            fault = f" must be a number above 0, not {p!r}"
            raise ValueError(Advice("minkowski's order ", Option("p", bare=True), fault))
        return cls(float(p))

    def check(self, rows: Rows, weights: Array | None = None, name: str = THE_ROWS) -> None:
        if self.p not in (1, 2):
            super().check(rows, weights, name)

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        if plain := {1: Manhattan(), 2: Euclidean(), math.inf: Chebyshev()}.get(self.p):
            return plain.pairs(left, right)
        sides = frozen(dense(left), np.float64), in_panels(dense(right))
        if self.p > _STEEP_ORDER or self._may_overflow(dense(left), dense(right)):
            return SteepPowerPairs(*sides, float(self.p))
        if self.p % 1 == 0 and self.p <= _MOST_MULTIPLICATIONS:
            return WholePowerPairs(*sides, int(self.p))
        return PowerPairs(*sides, float(self.p))

    def pair_cost(self, points: Matrix) -> float:
        return super().pair_cost(points) * (1 if self.p in (1, 2, math.inf) else 16)

    def _may_overflow(self, left: Array, right: Array) -> bool:
        widest_gap = sum(float(np.abs(side).max(initial=0)) for side in (left, right))
        return self.p * math.log2(widest_gap or 1) + math.log2(left.shape[1]) >= 1023


@dataclass(frozen=True, eq=False)
class Exponential(Metric):
    """One minus the mean over columns of exp(-0.75 (x - y)² / variance)."""

    name = "exponential"
    streams = False
    variances: Array

    @classmethod
    def fitted(cls, rows: Rows, weights: Array | None) -> Self:
        cls.require_dense(rows)
        shifted = np.subtract(rows.array, rows.array[:1], dtype=np.float64)
        squares = (shifted - np.average(shifted, axis=0, weights=weights)) ** 2
        return cls(np.average(squares, axis=0, weights=weights))

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        # In a constant column, any difference at all counts in full.
        rates = -0.75 / math.log(2) / np.maximum(self.variances, 1e-300)
        rates = frozen(np.broadcast_to(rates, left.shape[1]))
        return ExponentialPairs(frozen(dense(left), np.float64), in_panels(dense(right)), rates)

    def pair_cost(self, points: Matrix) -> float:
        return 8 + 12 * points.shape[1]

    def on_columns(self, kept: Array) -> Self:
        return type(self)(self.variances[kept])


def _keep_greatest(total: Any, x: Any, y: Any, pairs: Pairs, column: int) -> Any:
    return maximum(total, absolute(x - y))


def _add_relative(total: Any, x: Any, y: Any, pairs: Pairs, column: int) -> Any:
    return total + absolute(x - y) / maximum(absolute(x) + absolute(y), splat(x, _TINY))


def _add_whole_power(total: Any, x: Any, y: Any, pairs: WholePowerPairs, column: int) -> Any:
    gap = absolute(x - y)
    term = gap * gap * gap
    for _ in range(3, pairs.p):
        term = term * gap
    return total + term


def _add_power(total: Any, x: Any, y: Any, pairs: PowerPairs, column: int) -> Any:
    gap, zero = absolute(x - y), splat(x, 0)
    return total + select_less(zero, gap, exp2(splat(x, pairs.p) * log2(gap)), zero)


def _root(total: Any, pairs: PowerPairs | WholePowerPairs) -> Any:
    zero = splat(total, 0)
    return select_less(zero, total, exp2(log2(total) / splat(total, pairs.p)), zero)


def _extend_norm(total: Any, x: Any, y: Any, pairs: SteepPowerPairs, column: int) -> Any:
    gap, p = absolute(x - y), splat(x, pairs.p)
    larger = maximum(total, gap)
    ratio = minimum(total, gap) / maximum(larger, splat(x, _TINY))
    return larger * exp2(log2(splat(x, 1) + exp2(p * log2(ratio))) / p)


def _add_unlikeness(total: Any, x: Any, y: Any, pairs: ExponentialPairs, column: int) -> Any:
    return total + (splat(x, 1) - exp2(splat(x, pairs.rates[column]) * (x - y) * (x - y)))


fills_by_columns(ChebyshevPairs, _keep_greatest, lambda total, _: total)
fills_by_columns(CanberraPairs, _add_relative, lambda total, _: total)
fills_by_columns(WholePowerPairs, _add_whole_power, _root)
fills_by_columns(PowerPairs, _add_power, _root)
fills_by_columns(SteepPowerPairs, _extend_norm, lambda total, _: total)
fills_by_columns(ExponentialPairs, _add_unlikeness, column_mean)
