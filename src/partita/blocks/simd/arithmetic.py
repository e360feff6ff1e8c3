"""Arithmetic and comparisons lane by lane, and reductions across the lanes."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from partita.blocks.simd.vector import Code, Vector, VectorType, alike, lowers, suffix, vector
from partita.blocks.target import VECTOR_BYTES


def width(like: Any) -> int:
    """How many cells of an array's type fill a vector."""
    return VECTOR_BYTES // like.itemsize


@lowers(width, lambda like: types.intp(like))
def _width(code: Code, like: Any) -> Any:
    return code.result(VectorType(code.kinds[0].dtype).count)


def splat(like: Any, number: Any) -> Vector:
    """`number` in every lane, with the cell type of `like`, an array or a vector."""
    return vector([number] * width(like), like.dtype)


@lowers(splat, lambda like, _: VectorType(like.dtype)(like, like.dtype))
def _splat(code: Code, like: Any, number: Any) -> Any:
    return code.broadcast(number, code.result.count)


def fma(a: Vector, b: Vector, c: Vector) -> Vector:
    """a·b + c, rounded once where the processor can."""
    return vector(a * b + c)


def sqrt(a: Vector) -> Vector:
    return vector(np.sqrt(a))


def absolute(a: Vector) -> Vector:
    return vector(np.abs(a))


def _by_intrinsic(plain: Callable[..., Any], name: str) -> None:
    @lowers(plain, alike)
    def emit(code: Code, *vectors: Any) -> Any:
        return code.intrinsic(f"{name}.{suffix(code.result)}", code.result, *vectors)


def _by_instruction(name: str, *operators: Callable[..., Any]) -> None:
    for each in operators:
        lowers(each, alike, VectorType, VectorType)(lambda code, a, b: getattr(code, name)(a, b))


_by_intrinsic(fma, "fmuladd")
_by_intrinsic(sqrt, "sqrt")
_by_intrinsic(absolute, "fabs")
_by_instruction("fadd", operator.add, operator.iadd)
_by_instruction("fsub", operator.sub, operator.isub)
_by_instruction("fmul", operator.mul, operator.imul)
_by_instruction("fdiv", operator.truediv)


def select_less(a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    """`then` in the lanes where a < b, `otherwise` in the rest."""
    return vector(np.where(a < b, then, otherwise))


@lowers(select_less, alike)
def _select_less(code: Code, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return code.select(code.fcmp_ordered("<", a, b), then, otherwise)


def minimum(a: Vector, b: Vector) -> Vector:
    """b where either is NaN."""
    return select_less(a, b, a, b)


def maximum(a: Vector, b: Vector) -> Vector:
    """b where either is NaN."""
    return select_less(b, a, a, b)


lowers(minimum, alike)(lambda code, a, b: _select_less(code, a, b, a, b))
lowers(maximum, alike)(lambda code, a, b: _select_less(code, b, a, a, b))


def less_mask(a: Vector, b: Vector) -> int:
    """An integer whose bit i is set where a < b in lane i. NaN sets no bit, in any mask."""
    return _as_bits(a < b)


def at_most_mask(a: Vector, b: Vector) -> int:
    return _as_bits(a <= b)


def unequal_mask(a: Vector, b: Vector) -> int:
    return _as_bits((a < b) | (a > b))


def _as_bits(truths: Any) -> int:
    return sum(1 << lane for lane, truth in enumerate(truths) if truth)


def _by_comparison(plain: Callable[..., Any], symbol: str) -> None:
    @lowers(plain, lambda a, _: types.intp(a, a))
    def emit(code: Code, a: Any, b: Any) -> Any:
        bits = code.bitcast(code.fcmp_ordered(symbol, a, b), ir.IntType(a.type.count))
        return code.zext(bits, code.result)


_by_comparison(less_mask, "<")
_by_comparison(at_most_mask, "<=")
_by_comparison(unequal_mask, "!=")


def blend(mask: int, then: Vector, otherwise: Vector) -> Vector:
    """`then` in the lanes whose bit is set in `mask`, `otherwise` in the rest."""
    return vector(np.where([mask >> lane & 1 for lane in range(len(then))], then, otherwise))


@lowers(blend, lambda _, then, __: then(types.intp, then, then))
def _blend(code: Code, mask: Any, then: Any, otherwise: Any) -> Any:
    count = then.type.count
    chosen = code.bitcast(code.trunc(mask, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))
    return code.select(chosen, then, otherwise)


def lane_sum(a: Vector) -> Any:
    return np.asarray(a).sum()


def lane_min(a: Vector) -> Any:
    """No lane may be NaN."""
    return np.asarray(a).min()


def lane_max(a: Vector) -> Any:
    """No lane may be NaN."""
    return np.asarray(a).max()


def _by_reduction(plain: Callable[..., Any], name: str, flag: str, *start: float) -> None:
    @lowers(plain, lambda a: a.dtype(a))
    def emit(code: Code, a: Any) -> Any:
        full_name, args = f"vector.reduce.{name}.{suffix(a.type)}", (*map(code.result, start), a)
        return code.intrinsic(full_name, code.result, *args, fastmath=(flag,))


_by_reduction(lane_sum, "fadd", "reassoc", -0.0)
_by_reduction(lane_min, "fmin", "nnan")
_by_reduction(lane_max, "fmax", "nnan")
