"""The vector in Python and in compiled code, and how an operation gets its IR."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import lower_builtin, models, register_model, type_callable

from partita.blocks.target import VECTOR_BYTES

Vector: TypeAlias = Any
Index: TypeAlias = int | np.integer[Any]

I32 = ir.IntType(32)
OUT_OF_BOUNDS = "vector is out of bounds"


class _Value(np.ndarray[Any, np.dtype[Any]]):
    """A register outside compiled code. It is a value, so `+=` makes a new one."""

    __iadd__: Any = np.ndarray.__add__
    __isub__: Any = np.ndarray.__sub__
    __imul__: Any = np.ndarray.__mul__


def vector(lanes: Any, dtype: Any = None) -> Vector:
    return np.array(lanes, dtype).view(_Value)


class VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"vector({dtype} x {self.count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: VectorType) -> None:
        cell = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(cell, lanes.count))


FLOATS, DOUBLES, INTEGERS = map(VectorType, (types.float32, types.float64, types.int32))


def constants(cell: Any, values: Iterable[float]) -> Any:
    lanes = list(values)
    return ir.VectorType(cell, len(lanes))(lanes)


class Cells(NamedTuple):
    """An array, as an emitter gets it."""

    start: Any
    size: Any


class Code:
    """LLVM's builder at one use of an operation, with the instructions that several need."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self._context, self._builder = context, builder
        #: Numba's types of the arguments, and LLVM's type of what the operation returns.
        self.kinds, self.result = signature.args, context.get_value_type(signature.return_type)

    def __getattr__(self, instruction: str) -> Any:
        return getattr(self._builder, instruction)

    def intrinsic(self, name: str, result: Any, *args: Any, **flags: Any) -> Any:
        module, shape = self._builder.module, ir.FunctionType(result, [arg.type for arg in args])
        function = module.globals.get(f"llvm.{name}") or ir.Function(module, shape, f"llvm.{name}")
        return self.call(function, args, **flags)

    def broadcast(self, cell: Any, count: int) -> Any:
        blank = ir.VectorType(cell.type, count)(ir.Undefined)
        first = self.insert_element(blank, cell, I32(0))
        return self.shuffle_vector(first, blank, ir.VectorType(I32, count)(None))

    def address(self, cells: Cells, position: Any, count: int, used: Any = None) -> Any:
        """Points at `count` cells. All are to be touched, or only the first `used`."""
        if config.BOUNDSCHECK:
            used = position.type(count) if used is None else used
            before = self.icmp_signed("<", position, position.type(0))
            beyond = self.icmp_signed(">", self.add(position, used), cells.size)
            with self.if_then(self.or_(before, beyond), likely=False):
                self._context.call_conv.return_user_exc(self._builder, IndexError, (OUT_OF_BOUNDS,))
        cell = self.gep(cells.start, [position])
        return self.bitcast(cell, ir.VectorType(cells.start.type.pointee, count).as_pointer())


def suffix(lanes: Any) -> str:
    """How the name of an LLVM intrinsic spells a vector type."""
    return f"v{lanes.count}{lanes.element.intrinsic_name}"


def lowers(plain: Callable[..., Any], typer: Callable[..., Any], *only: Any) -> Any:
    """Has kernels run the IR of the decorated `emit(code, *arguments)` where they call `plain`.

    `typer` gives the signature for the arguments' types. `only` narrows the types that it is for.
    """

    def typed(*arguments: Any) -> Any:
        return typer(*arguments)

    typed.__signature__ = inspect.signature(plain)  # type: ignore[attr-defined]
    type_callable(plain)(lambda _: typed)

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        @lower_builtin(plain, *(only or [types.VarArg(types.Any)]))
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def opened(kind: Any, value: Any) -> Any:
                if not isinstance(kind, types.Array):
                    return value
                array = context.data_model_manager[kind]
                return Cells(array.get(builder, value, "data"), array.get(builder, value, "nitems"))

            result = emit(Code(context, builder, signature), *map(opened, signature.args, values))
            return context.get_dummy_value() if signature.return_type == types.none else result

        return emit

    return register


def alike(*vectors: Any) -> Any:
    """The signature of an operation on vectors of one type, which gives another."""
    first = vectors[0]
    same = isinstance(first, VectorType) and all(other == first for other in vectors)
    return first(*vectors) if same else None
