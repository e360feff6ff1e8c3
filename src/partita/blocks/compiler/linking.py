"""LLVM's part: a kernel and its helpers are optimised once, together.

Numba optimises each function three times, makes machine code of it, and repeats all that in each
caller.
"""

from typing import Any

from llvmlite import binding
from numba import config
from numba.core.codegen import JITCodeLibrary

_WRAPPER = "_ZN7cpython"


class _Library(JITCodeLibrary):
    def add_linking_library(self, library: Any) -> None:
        if library.name != "nrt":  # The functions that count references.
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class HelperLibrary(_Library):
    """It stays IR, as it was written."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelLibrary(_Library):
    def _get_module_for_linking(self) -> Any:
        """Nothing links to it, so the cache needs only the wrapper's name, and not all the IR."""
        names = (each.name for each in self._final_module.functions)
        (wrapper,) = (name for name in names if name.startswith(_WRAPPER))
        return binding.parse_assembly(f'define void @"{wrapper}"() {{ ret void }}')

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.name.startswith(_WRAPPER):
                # It only unpacks the arguments: a tenth of a microsecond is all there is to gain.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
            elif not function.is_declaration:
                function.linkage = binding.Linkage.internal
        tuning = binding.create_pipeline_tuning_options(speed_level=int(config.OPT))
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        # Vector loops are still interleaved. Unrolling them further made no kernel faster.
        tuning.loop_unrolling = False
        passes = binding.create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(self._final_module, passes)
