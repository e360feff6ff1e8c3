"""Rearranges and converts the lanes of registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def interleave(_: Any, a: Any, b: Any) -> Any:
    """a₀ b₀ a₁ b₁ …, as two registers."""
    pair = types.UniTuple(a, 2)
    order = [lane // 2 + lane % 2 * a.count for lane in range(2 * a.count)]

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(32), a.count)
        halves = order[: a.count], order[a.count :]
        return context.make_tuple(
            builder, pair, [builder.shuffle_vector(*args, lanes(half)) for half in halves]
        )

    return pair(a, a), emit


@intrinsic
def store_whole(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    """Stores lanes that hold whole numbers in an array of integers."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        integers = ir.VectorType(context.get_value_type(array.dtype), lanes.count)
        start = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(start, [args[1]]), integers.as_pointer())
        builder.store(builder.fptosi(args[2], integers), address, align=1)

    return types.none(array, types.intp, lanes), emit
