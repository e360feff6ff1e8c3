"""The passes that a kernel needs, in order."""

from collections import defaultdict
from typing import Any

from numba import types
from numba.core import analysis, compiler, ir_utils, ssa, typed_passes, untyped_passes
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack

from partita.blocks.compiler.inference import Typing
from partita.blocks.compiler.linking import HelperLibrary, KernelLibrary
from partita.blocks.compiler.lowering import Lower

# Numba files its own subroutines without their flags, so these are kept from everyone else's.
_SUBROUTINES: dict[str, dict[Any, Any]] = defaultdict(dict)


class Pipeline(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        if not state.flags.nrt:
            try:
                return self._anew(_Lean).compile_extra(function)
            except Exception:  # The usual path either compiles it, or says best what is wrong.
                if state.flags.no_cpython_wrapper:
                    raise
        state.flags.nrt = True
        return self._anew(compiler.Compiler).compile_extra(function)

    def _anew(self, kind: type) -> Any:
        state, contexts = self.state, (cpu_target.typing_context, cpu_target.target_context)
        return kind(*contexts, None, state.args, state.return_type, state.flags, state.locals)


class _Lean(compiler.CompilerBase):
    def _compile_core(self) -> Any:
        state = self.state
        context, is_helper = state.targetctx, state.flags.no_cpython_wrapper
        context.cached_internal_func = _SUBROUTINES[repr(state.flags.fastmath)]
        library = HelperLibrary if is_helper else KernelLibrary
        state.library = library(context.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        if is_helper:
            # Numba files a helper's IR under a built-in function, which is never called.
            context.get_executable = lambda *_: [].append
        with ConfigStack().enter(state.flags.copy()):
            self._read()
            self._infer_types()
            if not is_helper and _holds_array(state.return_type):
                raise TypeError("only counted references can return an array to Python")
            state.func_ir = typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
            _Lowering().run_pass(state)
            typed_passes.NoPythonBackend().run_pass(state)
        return state.cr

    def _read(self) -> None:
        state = self.state
        untyped_passes.TranslateByteCode().run_pass(state)
        untyped_passes.FixupArgs().run_pass(state)
        analysis.dead_branch_prune(state.func_ir, state.args)
        untyped_passes.GenericRewrites().run_pass(state)
        _to_ssa(state.func_ir)

    def _infer_types(self) -> None:
        state = self.state
        state.typemap, state.return_type, state.calltypes, _ = typed_passes.type_inference_stage(
            Typing(state.typingctx), state.targetctx, state.func_ir, state.args, state.return_type
        )


class _Lowering(typed_passes.NativeLowering):
    lowering_class = Lower


def _to_ssa(function: Any) -> None:
    """Numba's method, but each variable's turn visits only the blocks that it can change."""
    blocks, mentions = function.blocks, defaultdict(set)
    for names_by_block in analysis.compute_use_defs(blocks):
        for label, names in names_by_block.items():
            for name in names:
                mentions[name].add(label)
    graph, listed = analysis.compute_cfg_from_blocks(blocks), ssa._CacheListVars()
    frontiers = ssa._iterated_domfronts(graph)
    for name in ssa._find_defs_violators(blocks, graph):
        labels = mentions[name].union(*(frontiers[label] for label in mentions[name]))
        some = {label: block for label, block in blocks.items() if label in labels}
        some, definitions = ssa._fresh_vars(some, name)
        blocks |= ssa._fix_ssa_vars(some, name, definitions, graph, frontiers, listed)
    function._definitions = ir_utils.build_definitions(blocks)


def _holds_array(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(_holds_array, kind))
    return isinstance(getattr(kind, "type", kind), types.Array)
