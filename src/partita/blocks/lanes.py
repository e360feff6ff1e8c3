"""One vector register of floats, as a value that kernels can compute with.

LLVM vectorises simple loops by itself, but not a tile of sums held in registers. With these,
a kernel says so directly, and compiles for float32 and float64 on any processor:

    total = splat(values, 0)
    for at in range(0, values.size, width(values)):
        total = fma(load(values, at), load(values, at), total)

Positions count the cells of a C-ordered array from its start. Nothing checks them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model

# The features that Numba compiles for and files its cache under. "" means none, as for "generic".
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"lanes({dtype} x {self.count})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        cell = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(cell, lanes.count))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, position = signature.args[:2]
    start = context.make_array(array)(context, builder, args[0]).data
    cell = builder.gep(start, [context.cast(builder, args[1], position, types.intp)])
    return builder.bitcast(cell, context.get_value_type(LanesType(array.dtype)).as_pointer())


def _call(builder: Any, name: str, lanes: LanesType, args: Any, result: Any, **flags: Any) -> Any:
    shape = ir.FunctionType(result, [arg.type for arg in args])
    full_name = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
    function = cgutils.get_or_insert_function(builder.module, shape, full_name)
    return builder.call(function, args, **flags)


@intrinsic
def width(_: Any, like: Any) -> Any:
    """How many cells of an array's type fill a register."""
    count = LanesType(like.dtype).count
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return LanesType(array.dtype)(array, position), emit


@intrinsic
def store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.none(array, position, LanesType(array.dtype)), emit


@intrinsic
def splat(_: Any, like: Any, number: Any) -> Any:
    """`number` in every lane, with the cell type of `like`, an array or a register."""
    lanes = LanesType(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
        cell = context.cast(builder, args[1], signature.args[1], lanes.dtype)
        first = builder.insert_element(blank, cell, ir.IntType(32)(0))
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), lanes.count), None)
        return builder.shuffle_vector(first, blank, zeros)

    return lanes(like, number), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c."""
    return a(a, a, a), lambda _, builder, __, args: _call(builder, "fmuladd", a, args, args[0].type)


@intrinsic
def select_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, `otherwise` in the rest."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return a(a, a, a, a), emit


def _comparison(symbol: str) -> Any:
    def typer(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            bits = builder.bitcast(builder.fcmp_ordered(symbol, *args), ir.IntType(a.count))
            return builder.zext(bits, context.get_value_type(types.intp))

        return types.intp(a, a), emit

    return intrinsic(typer)


#: Integers whose bit i is set where a < b, a <= b or a != b in lane i. NaN sets no bit.
less_mask, at_most_mask, unequal_mask = map(_comparison, ("<", "<=", "!="))


@intrinsic
def blend(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes whose bit is set in `mask`, `otherwise` in the rest."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.trunc(args[0], ir.IntType(then.count))
        chosen = builder.bitcast(bits, ir.VectorType(ir.IntType(1), then.count))
        return builder.select(chosen, args[1], args[2])

    return then(types.intp, then, then), emit


@intrinsic
def lane_sum(_: Any, a: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        cell = args[0].type.element
        return _call(
            builder, "vector.reduce.fadd", a, [cell(-0.0), args[0]], cell, fastmath=("reassoc",)
        )

    return a.dtype(a), emit


def _across_lanes(name: str) -> Any:
    def typer(_: Any, a: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return _call(builder, name, a, args, args[0].type.element, fastmath=("nnan",))

        return a.dtype(a), emit

    return intrinsic(typer)


def _unary(name: str) -> Any:
    def typer(_: Any, a: Any) -> Any:
        return a(a), lambda _, builder, __, args: _call(builder, name, a, args, args[0].type)

    return intrinsic(typer)


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def typer(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _, builder, __, args: emit(builder, *args)

    return intrinsic(typer)


def _spell_as_operator(instruction: str, *symbols: Any) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b))

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        return (lambda a, b: apply(a, b)) if isinstance(a, LanesType) and a == b else None

    for symbol in symbols:
        overload(symbol)(choose)


lane_min = _across_lanes("vector.reduce.fmin")
lane_max = _across_lanes("vector.reduce.fmax")
sqrt = _unary("sqrt")
absolute = _unary("fabs")
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))

_spell_as_operator("fadd", operator.add, operator.iadd)
_spell_as_operator("fsub", operator.sub, operator.isub)
_spell_as_operator("fmul", operator.mul, operator.imul)
_spell_as_operator("fdiv", operator.truediv)
