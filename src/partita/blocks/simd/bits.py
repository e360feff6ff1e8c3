"""Counts of bits, and products of 16-bit integers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from partita.blocks.simd.vector import (
    DOUBLES,
    FLOATS,
    I32,
    INTEGERS,
    Code,
    Index,
    Vector,
    alike,
    constants,
    lowers,
    suffix,
    vector,
)

_COUNT, _I64 = FLOATS.count, ir.IntType(64)
_WORDS = ir.VectorType(_I64, DOUBLES.count)


def trailing_zeros(mask: Index) -> int:
    """The place of the lowest bit that is set. One must be."""
    return (int(mask) & -int(mask)).bit_length() - 1


def leading_zeros(number: Index) -> int:
    """Of a 64-bit integer that is not negative."""
    return 64 - int(number).bit_length()


def _by_counting(plain: Callable[..., int], name: str) -> None:
    @lowers(plain, lambda _: types.int64(types.int64))
    def emit(code: Code, number: Any) -> Any:
        return code.intrinsic(f"{name}.i64", _I64, number, ir.IntType(1)(0))


_by_counting(trailing_zeros, "cttz")
_by_counting(leading_zeros, "ctlz")


def as_words(code: Code, lanes: Any) -> Any:
    """Reads float64 lanes as 64-bit integers."""
    return code.bitcast(lanes, _WORDS)


def words_of(number: int) -> Any:
    return constants(_I64, [number] * DOUBLES.count)


def add_counts(total: Vector, x: Vector, y: Vector) -> Vector:
    """Adds the bits set in both words to the low half of `total`, and in just one to the high."""
    sums, a, b = (lanes.view(np.uint64) for lanes in (total, x, y))
    both, one = (np.bitwise_count(bits).astype(np.uint64) for bits in (a & b, a ^ b))
    return vector((sums + both + (one << 32)).view(np.float64))


@lowers(add_counts, alike)
def _add_counts(code: Code, *vectors: Any) -> Any:
    sums, a, b = (as_words(code, lanes) for lanes in vectors)
    both, one = (
        code.intrinsic(f"ctpop.{suffix(_WORDS)}", _WORDS, bits)
        for bits in (code.and_(a, b), code.xor(a, b))
    )
    return code.bitcast(code.add(sums, code.add(both, code.shl(one, words_of(32)))), code.result)


def counts(total: Vector) -> tuple[Vector, Vector]:
    """The two sums that `add_counts` keeps, as floats."""
    one, both = divmod(total.view(np.uint64), 2**32)
    return vector(both, np.float64), vector(one, np.float64)


@lowers(counts, lambda total: types.UniTuple(total, 2)(total))
def _counts(code: Code, total: Any) -> Any:
    sums, pair = as_words(code, total), code.result(ir.Undefined)
    halves = code.and_(sums, words_of(2**32 - 1)), code.lshr(sums, words_of(32))
    for place, half in enumerate(halves):
        pair = code.insert_value(pair, code.sitofp(half, total.type), place)
    return pair


def paired(low: Vector, high: Vector) -> Vector:
    """Two float32 vectors, rounded to int16, side by side in the int32 lanes of one."""
    first, second = (np.rint(lanes).astype(np.int32) for lanes in (low, high))
    return vector(first & 0xFFFF | second << 16)


@lowers(paired, lambda *_: INTEGERS(FLOATS, FLOATS))
def _paired(code: Code, *vectors: Any) -> Any:
    # Adding 1.5·2²³ leaves the nearest integer in the lowest bits.
    rounder = constants(ir.FloatType(), [1.5 * 2**23] * _COUNT)
    low, high = (code.bitcast(code.fadd(lanes, rounder), code.result) for lanes in vectors)
    first = code.and_(low, constants(I32, [0xFFFF] * _COUNT))
    return code.or_(first, code.shl(high, constants(I32, [16] * _COUNT)))


def add_pair_products(a: Vector, b: Vector, total: Vector) -> Vector:
    """Adds both int16 products in each lane to `total`: twice the work of a float32 `fma`."""
    products = a.view(np.int16).astype(np.int32) * b.view(np.int16)
    return vector(total + products[::2] + products[1::2])


@lowers(add_pair_products, alike)
def _add_pair_products(code: Code, a: Any, b: Any, total: Any) -> Any:
    halves, wide = ir.VectorType(ir.IntType(16), 2 * _COUNT), ir.VectorType(I32, 2 * _COUNT)
    products = code.mul(*(code.sext(code.bitcast(lanes, halves), wide) for lanes in (a, b)))
    even, odd = (
        code.shuffle_vector(products, products, constants(I32, range(first, 2 * _COUNT, 2)))
        for first in (0, 1)
    )
    return code.add(total, code.add(even, odd))


def as_floats(integers: Vector) -> Vector:
    return vector(integers, np.float32)


@lowers(as_floats, lambda _: FLOATS(INTEGERS))
def _as_floats(code: Code, integers: Any) -> Any:
    return code.sitofp(integers, code.result)
