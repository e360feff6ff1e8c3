"""Logarithms and exponentials of float64 vectors, to within a few units of the last place."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir

from partita.blocks.simd.bits import as_words, words_of
from partita.blocks.simd.vector import DOUBLES, Code, Vector, constants, lowers, suffix, vector

_MANTISSA_BITS = 52
_BIAS = 1023
# Adding this rounds a number to an integer, which is left in the low bits of the sum.
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS
_EXP2_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in range(12, -1, -1))
_LOG2_SERIES = tuple(2 / (n * math.log(2)) for n in range(19, 0, -2))
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
# Numba gives a kernel's leave to reorder only to sums without flags. This flag does nothing.
_IN_ORDER = ("arcp",)


def log2(x: Vector) -> Vector:
    """For x > 0. Zero gives -1023."""
    return vector(np.log2(np.maximum(x, 2.0**-_BIAS)))


@lowers(log2, lambda _: DOUBLES(DOUBLES))
def _log2(code: Code, x: Any) -> Any:
    bits, shift, one = as_words(code, x), words_of(_MANTISSA_BITS), _all(1.0)
    # The exponent for which the mantissa lies between √½ and √2.
    exponent = code.ashr(code.sub(bits, words_of(_ROOT_HALF_BITS)), shift)
    mantissa = code.bitcast(code.sub(bits, code.shl(exponent, shift)), x.type)
    ratio = code.fdiv(code.fsub(mantissa, one), code.fadd(mantissa, one))
    series = _horner(code, _LOG2_SERIES, code.fmul(ratio, ratio))
    return _fma(code, series, ratio, code.sitofp(exponent, x.type))


def exp2(x: Vector) -> Vector:
    """Exactly 0 below the range of float64, and infinite above it."""
    with np.errstate(over="ignore"):
        return vector(np.where(x > 0.5 - _BIAS, np.exp2(x), 0))


@lowers(exp2, lambda _: DOUBLES(DOUBLES))
def _exp2(code: Code, x: Any) -> Any:
    for symbol, bound in ((">", _all(-_BIAS)), ("<", _all(_BIAS + 1))):
        x = code.select(code.fcmp_ordered(symbol, x, bound), x, bound)
    rounded = code.fadd(x, _all(_ROUNDER), flags=_IN_ORDER)
    rest = code.fsub(x, code.fsub(rounded, _all(_ROUNDER), flags=_IN_ORDER), flags=_IN_ORDER)
    power = code.shl(code.add(as_words(code, rounded), words_of(_BIAS)), words_of(_MANTISSA_BITS))
    return code.fmul(_horner(code, _EXP2_SERIES, rest), code.bitcast(power, x.type))


def _all(number: float) -> Any:
    return constants(ir.DoubleType(), [float(number)] * DOUBLES.count)


def _fma(code: Code, *vectors: Any) -> Any:
    return code.intrinsic(f"fmuladd.{suffix(code.result)}", code.result, *vectors)


def _horner(code: Code, coefficients: Iterable[float], x: Any) -> Any:
    series, *others = map(_all, coefficients)
    for coefficient in others:
        series = _fma(code, series, x, coefficient)
    return series
