"""Bit counts, logarithms and exponentials on vector registers of float64."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from partita.blocks.kernel import strict_kernel
from partita.blocks.lanes import fma, maximum, minimum, splat

_MANTISSA_BITS = 52
_BIAS = 1023
# Adding this rounds a number to an integer, which is left in the low bits of the sum.
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS
_EXP2_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in range(12, -1, -1))
_LOG2_SERIES = tuple(2 / (n * math.log(2)) for n in range(19, 0, -2))
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


def _on_bits(emit: Callable[..., Any]) -> Any:
    """A function of three registers that reads each lane as a 64-bit integer."""

    def typer(_: Any, a: Any, b: Any, c: Any) -> Any:
        def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
            words = ir.VectorType(ir.IntType(64), a.count)
            bits = [builder.bitcast(arg, words) for arg in args]
            result = emit(builder, lambda n: ir.Constant(words, [n] * a.count), *bits)
            return builder.bitcast(result, args[0].type)

        return a(a, a, a), lower

    return intrinsic(typer)


def _as_floats(builder: Any, words: Any) -> Any:
    return builder.sitofp(words, ir.VectorType(ir.DoubleType(), words.type.count))


def _add_counts(builder: Any, constant: Any, total: Any, x: Any, y: Any) -> Any:
    shape = ir.FunctionType(x.type, [x.type])
    count = cgutils.get_or_insert_function(builder.module, shape, f"llvm.ctpop.v{x.type.count}i64")
    both, one = builder.call(count, [builder.and_(x, y)]), builder.call(count, [builder.xor(x, y)])
    return builder.add(total, builder.add(both, builder.shl(one, constant(32))))


def _binade(builder: Any, constant: Any, x: Any) -> Any:
    """The integer e for which x / 2^e lies between √½ and √2."""
    return builder.ashr(builder.sub(x, constant(_ROOT_HALF_BITS)), constant(_MANTISSA_BITS))


#: (total, x, y): adds the bits set in both words to the low half of total, in one to the high.
add_counts = _on_bits(_add_counts)
_low = _on_bits(lambda b, n, x, *_: _as_floats(b, b.and_(x, n(2**32 - 1))))
_high = _on_bits(lambda b, n, x, *_: _as_floats(b, b.lshr(x, n(32))))
_exponent = _on_bits(lambda b, n, x, *_: _as_floats(b, _binade(b, n, x)))
_mantissa = _on_bits(lambda b, n, x, *_: b.sub(x, b.shl(_binade(b, n, x), n(_MANTISSA_BITS))))
_two_to = _on_bits(lambda b, n, x, *_: b.shl(b.add(x, n(_BIAS)), n(_MANTISSA_BITS)))


@strict_kernel
def counts(total: Any) -> tuple[Any, Any]:
    """The two sums that `add_counts` keeps, as floats."""
    return _low(total, total, total), _high(total, total, total)


@strict_kernel
def log2(x: Any) -> Any:
    """For x > 0. Zero gives -1023."""
    mantissa, one = _mantissa(x, x, x), splat(x, 1.0)
    ratio = (mantissa - one) / (mantissa + one)
    series, square = splat(x, 0.0), ratio * ratio
    for coefficient in _LOG2_SERIES:
        series = fma(series, square, splat(x, coefficient))
    return fma(series, ratio, _exponent(x, x, x))


@strict_kernel
def exp2(x: Any) -> Any:
    """Exactly 0 below the range of float64, and infinite above it."""
    x = minimum(maximum(x, splat(x, -_BIAS)), splat(x, _BIAS + 1))
    rounded = x + splat(x, _ROUNDER)
    series, rest = splat(x, 0.0), x - (rounded - splat(x, _ROUNDER))
    for coefficient in _EXP2_SERIES:
        series = fma(series, rest, splat(x, coefficient))
    return series * _two_to(rounded, rounded, rounded)
