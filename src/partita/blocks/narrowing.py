"""Lanes that change type or place: float64 to float32, rows to columns, floats to integers.

As in `lanes`, positions count cells from an array's start, and nothing checks them.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from partita.blocks.lanes import LanesType

_FLOATS, _INTEGERS = LanesType(types.float32), LanesType(types.int32)
_COUNT = _FLOATS.count
_I16, _I32 = ir.IntType(16), ir.IntType(32)


def _vector(cell: Any, values: Any) -> Any:
    return ir.VectorType(cell, len(values))(list(values))


def _splat(builder: Any, cell: Any, width: int) -> Any:
    blank = ir.VectorType(cell.type, width)(ir.Undefined)
    first = builder.insert_element(blank, cell, _I32(0))
    return builder.shuffle_vector(first, blank, _vector(_I32, [0] * width))


def _pointer(context: Any, builder: Any, array: Any, value: Any, position: Any) -> Any:
    lanes = ir.VectorType(context.get_value_type(array.dtype), _COUNT)
    start = context.make_array(array)(context, builder, value).data
    return builder.bitcast(builder.gep(start, [position]), lanes.as_pointer())


def _narrowing_load(width: int) -> Any:
    def typer(
        _: Any, cells: Any, at: Any, factor: Any, origin: Any, column: Any, count: Any
    ) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            most = _splat(builder, builder.trunc(args[5], _I32), width)
            mask = builder.icmp_signed("<", _vector(_I32, range(width)), most)

            def read(array: Any, value: Any, position: Any) -> Any:
                lanes = ir.VectorType(context.get_value_type(array.dtype), width)
                pointer = _pointer(context, builder, array, value, position)
                shape = ir.FunctionType(lanes, [pointer.type, _I32, mask.type, lanes])
                name = f"llvm.masked.load.v{width}f{array.dtype.bitwidth}.p0"
                masked = cgutils.get_or_insert_function(builder.module, shape, name)
                found = builder.call(masked, [pointer, _I32(1), mask, lanes(None)])
                return builder.fpext(found, ir.VectorType(ir.DoubleType(), width))

            scaled = builder.fmul(read(cells, args[0], args[1]), _splat(builder, args[2], width))
            centred = builder.fsub(scaled, read(origin, args[3], args[4]))
            narrow = builder.fptrunc(centred, ir.VectorType(ir.FloatType(), width))
            order = _vector(_I32, [min(lane, width) for lane in range(_COUNT)])
            return builder.shuffle_vector(narrow, narrow.type(ir.Undefined), order)

        return _FLOATS(cells, types.intp, types.float64, origin, types.intp, types.intp), emit

    return intrinsic(typer)


def _transposing_store(columns: int) -> Any:
    order = [lane // 2 + lane % 2 * _COUNT for lane in range(2 * _COUNT)]

    def typer(_: Any, square: Any, target: Any, at: Any, stride: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
            index = args[2].type
            starts = (index(row * _COUNT) for row in range(_COUNT))
            rows = [
                builder.load(_pointer(context, builder, square, args[0], start), align=1)
                for start in starts
            ]
            # Riffling the two halves log₂(lanes) times swaps the bits of row and column.
            for _riffle in range(_COUNT.bit_length() - 1):
                rows = [
                    builder.shuffle_vector(top, bottom, _vector(_I32, half))
                    for top, bottom in zip(rows, rows[_COUNT // 2 :], strict=False)
                    for half in (order[:_COUNT], order[_COUNT:])
                ]
            for column, lanes in enumerate(rows[:columns]):
                position = builder.add(args[2], builder.mul(args[3], index(column)))
                builder.store(lanes, _pointer(context, builder, target, args[1], position), align=1)

        return types.none(square, target, types.intp, types.intp), emit

    return intrinsic(typer)


#: `(cells, at, factor, origin, column, count)`: up to `count` lanes of
#: `cells[at:] * factor - origin[column:]`, rounded to float32 only at the end.
load_narrowed, load_four_narrowed = _narrowing_load(_COUNT), _narrowing_load(4)

#: `(square, target, at, stride)`: column c of a float32 square, one register wide, goes to
#: `target[at + c * stride:]`.
store_transposed, store_four_transposed = _transposing_store(_COUNT), _transposing_store(4)


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Starts to fetch a cell from memory. The position may lie beyond the array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = builder.bitcast(_pointer(context, builder, array, *args), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
        fetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(fetch, [pointer, _I32(0), _I32(2), _I32(1)])

    return types.none(array, types.intp), emit


@intrinsic
def store_whole(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    """Stores float32 lanes that hold whole numbers in an int32 array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        integers = builder.fptosi(args[2], context.get_value_type(_INTEGERS))
        builder.store(integers, _pointer(context, builder, array, args[0], args[1]), align=1)

    return types.none(array, types.intp, lanes), emit


@intrinsic
def paired(_: Any, low: Any, high: Any) -> Any:
    """Two float32 registers, rounded to int16, side by side in the int32 lanes of one."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def rounded(lanes: Any) -> Any:
            # Adding 1.5·2²³ leaves the nearest integer in the lowest bits.
            shifted = builder.fadd(lanes, _vector(ir.FloatType(), [1.5 * 2**23] * _COUNT))
            return builder.bitcast(shifted, context.get_value_type(_INTEGERS))

        first = builder.and_(rounded(args[0]), _vector(_I32, [0xFFFF] * _COUNT))
        return builder.or_(first, builder.shl(rounded(args[1]), _vector(_I32, [16] * _COUNT)))

    return _INTEGERS(low, high), emit


@intrinsic
def add_pair_products(_: Any, a: Any, b: Any, total: Any) -> Any:
    """Adds both int16 products in each lane to `total`: twice the work of a float32 `fma`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        halves, wide = ir.VectorType(_I16, 2 * _COUNT), ir.VectorType(_I32, 2 * _COUNT)
        products = builder.mul(
            *(builder.sext(builder.bitcast(arg, halves), wide) for arg in args[:2])
        )
        even, odd = (
            builder.shuffle_vector(products, products, _vector(_I32, range(first, 2 * _COUNT, 2)))
            for first in (0, 1)
        )
        return builder.add(args[2], builder.add(even, odd))

    return a(a, a, a), emit


@intrinsic
def as_floats(_: Any, integers: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.sitofp(args[0], context.get_value_type(_FLOATS))

    return _FLOATS(integers), emit
