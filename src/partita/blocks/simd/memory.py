"""Loads and stores, some of which change the cells' type or turn rows into columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from partita.blocks.kernel import Array
from partita.blocks.simd.arithmetic import width
from partita.blocks.simd.vector import (
    DOUBLES,
    FLOATS,
    I32,
    OUT_OF_BOUNDS,
    Cells,
    Code,
    Index,
    Vector,
    VectorType,
    constants,
    lowers,
    suffix,
    vector,
)

_INDEX, _COUNT = types.intp, FLOATS.count


def _span(array: Array, position: Index, count: int) -> Array:
    start = int(position)
    if not 0 <= start <= array.size - count:
        raise IndexError(OUT_OF_BOUNDS)
    return array.reshape(-1)[start : start + count]


def load(array: Array, position: Index) -> Vector:
    return vector(_span(array, position, width(array)))


def load_as_double(array: Array, position: Index) -> Vector:
    """One vector of float64, from an array of float32 or float64."""
    return vector(_span(array, position, DOUBLES.count), np.float64)


@lowers(load, lambda array, _: VectorType(array.dtype)(array, _INDEX))
@lowers(load_as_double, lambda array, _: DOUBLES(array, _INDEX))
def _load(code: Code, array: Cells, position: Any) -> Any:
    cells = code.load(code.address(array, position, code.result.count), align=1)
    return cells if cells.type == code.result else code.fpext(cells, code.result)


def store(array: Array, position: Index, lanes: Vector) -> None:
    _span(array, position, len(lanes))[:] = lanes


@lowers(store, lambda array, *_: types.none(array, _INDEX, VectorType(array.dtype)))
def _store(code: Code, array: Cells, position: Any, lanes: Any) -> None:
    code.store(lanes, code.address(array, position, lanes.type.count), align=1)


def store_whole(array: Array, position: Index, lanes: Vector) -> None:
    """Stores float32 lanes that hold whole numbers in an int32 array."""
    store(array, position, lanes)


@lowers(store_whole, lambda array, *_: types.none(array, _INDEX, FLOATS))
def _store_whole(code: Code, array: Cells, position: Any, lanes: Any) -> None:
    _store(code, array, position, code.fptosi(lanes, ir.VectorType(I32, _COUNT)))


def prefetch(array: Array, position: Index) -> None:
    """Starts to fetch a cell from memory. The position may lie beyond the array."""


@lowers(prefetch, lambda array, _: types.none(array, _INDEX))
def _prefetch(code: Code, array: Cells, position: Any) -> None:
    pointer = code.bitcast(code.gep(array.start, [position]), ir.IntType(8).as_pointer())
    code.intrinsic("prefetch.p0", ir.VoidType(), pointer, I32(0), I32(2), I32(1))


def _narrowing_load(most: int) -> Callable[..., Vector]:
    def plain(cells: Array, at: int, factor: float, origin: Array, column: int, count: int) -> Any:
        count = max(0, min(count, most))
        lanes = vector([0] * _COUNT, np.float32)
        lanes[:count] = _span(cells, at, count) * np.float64(factor) - _span(origin, column, count)
        return lanes

    def typer(cells: Any, _: Any, __: Any, origin: Any, *___: Any) -> Any:
        return FLOATS(cells, _INDEX, types.float64, origin, _INDEX, _INDEX)

    @lowers(plain, typer)
    def emit(
        code: Code, cells: Cells, at: Any, factor: Any, origin: Cells, column: Any, count: Any
    ) -> Any:
        bound = code.broadcast(code.trunc(count, I32), most)
        mask = code.icmp_signed("<", constants(I32, range(most)), bound)
        used = code.select(code.icmp_signed("<", count, count.type(most)), count, count.type(most))

        def read(array: Cells, position: Any) -> Any:
            pointer = code.address(array, position, most, used)
            lanes = pointer.type.pointee
            name = f"masked.load.{suffix(lanes)}.p0"
            found = code.intrinsic(name, lanes, pointer, I32(1), mask, lanes(None))
            return code.fpext(found, ir.VectorType(ir.DoubleType(), most))

        scaled = code.fmul(read(cells, at), code.broadcast(factor, most))
        centred = code.fsub(scaled, read(origin, column))
        narrow = code.fptrunc(centred, ir.VectorType(ir.FloatType(), most))
        order = constants(I32, (min(lane, most) for lane in range(_COUNT)))
        return code.shuffle_vector(narrow, narrow.type(ir.Undefined), order)

    return plain


def _transposition(columns: int) -> Callable[..., None]:
    def plain(cells: Array, at: int, stride: int) -> None:
        rows = np.array([_span(cells, at + row * stride, _COUNT) for row in range(_COUNT)])
        for column in range(columns):
            store(cells, at + column * stride, vector(rows[:, column]))

    @lowers(plain, lambda cells, *_: types.none(cells, _INDEX, _INDEX))
    def emit(code: Code, cells: Cells, at: Any, stride: Any) -> None:
        starts = [code.add(at, code.mul(stride, at.type(row))) for row in range(_COUNT)]
        rows = [code.load(code.address(cells, start, _COUNT), align=1) for start in starts]
        order = [lane // 2 + lane % 2 * _COUNT for lane in range(2 * _COUNT)]
        # Riffling the two halves log₂(lanes) times swaps the bits of row and column.
        for _ in range(_COUNT.bit_length() - 1):
            rows = [
                code.shuffle_vector(top, bottom, constants(I32, half))
                for top, bottom in zip(rows, rows[_COUNT // 2 :], strict=False)
                for half in (order[:_COUNT], order[_COUNT:])
            ]
        for start, lanes in zip(starts[:columns], rows, strict=False):
            _store(code, cells, start, lanes)

    return plain


#: `(cells, at, factor, origin, column, count)`: up to `count` lanes of
#: `cells[at:] * factor - origin[column:]`, rounded to float32 only at the end.
load_narrowed, load_four_narrowed = _narrowing_load(_COUNT), _narrowing_load(4)

#: `(cells, at, stride)`: row c of a float32 square, which is the vector at `at + c * stride`,
#: becomes its column c. The second does so for the first four rows only.
transpose, transpose_four = _transposition(_COUNT), _transposition(4)
