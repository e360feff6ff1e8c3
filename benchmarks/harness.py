"""What the suites share: timing, tables, generated rows, and optional peers."""

import shutil
import subprocess
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

#: Each library's own setting for what it would do on a processor with AVX2 but no AVX-512.
AVX2 = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FAISS_OPT_LEVEL": "avx2",
}


class Skipped(Exception):
    """A part lacks the data or the peer that it needs."""


def timed(call: Callable[[], Any], budget: float = 0.5) -> tuple[float, Any]:
    """The shortest time of as many calls as fit in `budget` seconds, and the last result."""
    best, deadline = float("inf"), time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        result = call()
        end = time.perf_counter()
        best = min(best, end - start)
        if end > deadline:
            return best, result


def peak_gb() -> float:
    """Of this process, on Linux: its greatest resident memory, mapped pages included."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e9


def header(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: Any) -> None:
    texts = (f"{cell:.4g}" if isinstance(cell, float | np.floating) else cell for cell in cells)
    print("| " + " | ".join(map(str, texts)) + " |", flush=True)


def geometric_mean(ratios: list[float]) -> float:
    return float(np.exp(np.mean(np.log(ratios))))


def blobs(n: int, d: int, k: int, spread: float = 3.0, seed: int = 0, dtype: Any = np.float64):
    """Unit Gaussians whose centres have standard deviation `spread`, and their labels."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(k, size=n)
    rows = rng.standard_normal((n, d), dtype=dtype)
    rows += (spread * rng.standard_normal((k, d))).astype(dtype)[labels]
    return rows, labels


def data_folder(data: Path | None, name: str) -> Path:
    if data is None or not (data / name).exists():
        raise Skipped(f"needs --data with {name} in it")
    return data / name


def peer(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise Skipped(f"needs {module}: run with `uv run --group peers`") from None


def run_r(script: str, *arguments: object) -> str:
    """What an R script prints. R and its packages are optional peers."""
    if not shutil.which("Rscript"):
        raise Skipped("needs Rscript on the PATH")
    command = ["Rscript", "-e", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Skipped(f"R failed: {done.stderr.strip()[-300:]}")
    return done.stdout
