"""Numba's IR to LLVM's, with short forms for what kernels do most: loop, index and add.

Numba keeps each array and iterator on the stack and copies it at each use, for LLVM to undo.
Writing that out and undoing it is much of a kernel's compile time. What is left means the same.
"""

import operator
from collections import defaultdict
from contextlib import suppress
from typing import Any

from llvmlite import ir as llvm
from numba import config, types
from numba.core import cgutils, ir, lowering
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.cpython.builtins import do_minmax

from partita.blocks.compiler.inference import extreme

_INDEX = cgutils.intp_t


class Lower(lowering.Lower):
    def _find_singly_assigned_variable(self) -> None:
        """Those that are set once, before every use, need no place on the stack."""
        homes, users = defaultdict(list), defaultdict(list)
        for label, names in compute_use_defs(self.blocks).usemap.items():
            for name in names:
                users[name].append(label)
        for label, block in self.blocks.items():
            for assignment in block.find_insts(ir.Assign):
                homes[assignment.target.name].append(label)
        above = compute_cfg_from_blocks(self.blocks).dominators()
        self._blk_local_varmap: dict[str, Any] = {}
        self._singly_assigned_vars = {
            name
            for name, (home, *others) in homes.items()
            if not others and all(home < user and home in above[user] for user in users[name])
        }

    def lower_expr(self, kind: Any, expr: Any) -> Any:
        if expr.op not in ("getattr", "getiter", "iternext", "pair_first", "pair_second"):
            return super().lower_expr(kind, expr)
        owner, value = self.typeof(expr.value.name), self.loadvar(expr.value.name)
        if expr.op == "getattr" and isinstance(owner, types.Array) and expr.attr == "shape":
            return self._member(owner, value, "shape")
        if expr.op == "getiter" and owner == types.range_state64_type:
            start, stop, step = (self._field(value, at) for at in range(3))
            if isinstance(step, llvm.Constant) and step.constant == 1:
                return self._counter(kind, start, stop)
        if expr.op == "iternext" and owner == types.range_iter64_type:
            return self._next(kind, owner, value)
        if isinstance(owner, types.Pair):
            return self._field(value, int(expr.op == "pair_second"))
        return super().lower_expr(kind, expr)

    def lower_call(self, kind: Any, expr: Any) -> Any:
        function, signature = self.typeof(expr.func.name), self.fndesc.calltypes[expr]
        is_range = kind == types.range_state64_type and function.typing_key is range
        if is_range and 0 < len(expr.args) < 3:
            bounds = [self._cast_var(bound, types.int64) for bound in expr.args]
            return self._packed(kind, *[_INDEX(0), *bounds][-2:], _INDEX(1))
        if beats := extreme(function, signature.args):
            values = self.fold_call_args(function, signature, expr.args, expr.vararg, expr.kws)
            best = do_minmax(self.context, self.builder, signature.args, values, beats)
            return self.context.cast(self.builder, best, signature.return_type, kind)
        return super().lower_call(kind, expr)

    def lower_binop(self, kind: Any, expr: Any, function: Any) -> Any:
        signature = self.fndesc.calltypes[expr]
        if function is not operator.pow and not any(each.mutable for each in signature.args):
            with suppress(NotImplementedError):
                emit = self.context.get_function(function, signature)
                operands = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args))
                result = emit(self.builder, operands)
                return self.context.cast(self.builder, result, signature.return_type, kind)
        return super().lower_binop(kind, expr, function)

    def lower_getitem(self, kind: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if (cell := self._cell(array, index)) is None:
            return super().lower_getitem(kind, expr, array, index, signature)
        return self.context.cast(self.builder, self.builder.load(cell), signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (cell := self._cell(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        return self.builder.store(self._cast_var(value, signature.args[0].dtype), cell)

    def _cell(self, array: Any, index: Any) -> Any:
        """The address of one number in a C-ordered array, or None for any other subscript."""
        kind, subscript = self.typeof(array.name), self.typeof(index.name)
        axes = list(subscript) if isinstance(subscript, types.BaseTuple) else [subscript]
        if (
            config.BOUNDSCHECK
            or not (isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned)
            or not isinstance(kind.dtype, types.Integer | types.Float)
            or not (len(axes) == kind.ndim > 0)
            or not all(isinstance(axis, types.Integer) for axis in axes)
        ):
            return None
        builder, cells, given = self.builder, self.loadvar(array.name), self.loadvar(index.name)
        shape, offset = self._member(kind, cells, "shape"), None
        for at, axis in enumerate(axes):
            position = given if axis is subscript else self._field(given, at)
            position = self.context.cast(builder, position, axis, types.intp)
            length = self._field(shape, at)
            if axis.signed:
                from_end = builder.icmp_signed("<", position, _INDEX(0))
                position = builder.select(from_end, builder.add(length, position), position)
            offset = builder.add(builder.mul(offset, length), position) if at else position
        return builder.gep(self._member(kind, cells, "data"), [offset])

    def _counter(self, kind: Any, start: Any, stop: Any) -> Any:
        """The iterator of `range(start, stop)`: its next value, stop, step and turns left."""
        builder = self.builder
        value, left = (cgutils.alloca_once(builder, _INDEX) for _ in range(2))
        builder.store(start, value)
        builder.store(builder.sub(stop, start), left)
        return self._packed(kind, value, stop, _INDEX(1), left)

    def _next(self, kind: Any, owner: Any, iterator: Any) -> Any:
        builder = self.builder
        at, step, turns = (self._member(owner, iterator, f) for f in ("iter", "step", "count"))
        value, left = builder.load(at), builder.load(turns)
        builder.store(builder.add(value, step), at)
        builder.store(builder.sub(left, _INDEX(1), flags=["nsw"]), turns)
        return self._packed(kind, value, builder.icmp_signed(">", left, _INDEX(0)))

    def _packed(self, kind: Any, *fields: Any) -> Any:
        return cgutils.make_anonymous_struct(
            self.builder, fields, self.context.get_value_type(kind)
        )

    def _member(self, kind: Any, value: Any, name: str) -> Any:
        return self._field(value, self.context.data_model_manager[kind].get_field_position(name))

    def _field(self, aggregate: Any, at: int) -> Any:
        """Looks through the instructions that built it, so as to add none."""
        built = aggregate
        while isinstance(built, llvm.InsertValue) and len(built.indices) == 1:
            if built.indices[0] == at:
                return built.value
            built = built.aggregate
        return self.builder.extract_value(aggregate, at)
