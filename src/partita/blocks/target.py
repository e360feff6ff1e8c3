"""What kernels are compiled for."""

import os
import platform

from llvmlite import binding
from numba import config


def _features() -> list[str]:
    # "" means none, as for the processor "generic".
    if config.CPU_FEATURES is not None:
        return config.CPU_FEATURES.split(",")
    try:
        return binding.get_host_cpu_features().flatten().split(",") if config.ENABLE_AVX else []
    except RuntimeError:  # LLVM cannot ask on every system.
        return []


def _vector_bytes() -> int:
    if asked := os.environ.get("PARTITA_VECTOR_BYTES"):
        if asked not in ("16", "32", "64"):
            raise ValueError(f"PARTITA_VECTOR_BYTES must be 16, 32 or 64, not {asked!r}")
        return int(asked)
    if platform.machine().lower() in ("arm64", "aarch64"):
        return 32  # NEON's 32 registers, in pairs, hold the same tiles of sums as AVX2's 16.
    features = _features()
    return 64 if "+avx512f" in features else 32 if "+avx" in features or "+avx2" in features else 16


#: The size of a vector. Any size runs on any processor, since LLVM splits what is too wide.
VECTOR_BYTES = _vector_bytes()

#: The settings that change compiled code, and that Numba's cache does not know of.
SETTINGS = f"{VECTOR_BYTES} bytes, bounds checks {bool(config.BOUNDSCHECK)}"
