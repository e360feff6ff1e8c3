"""Memory-mapped arrays, read so that resident memory does not grow with the file."""

import mmap
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from partita.blocks.calls import Call
from partita.blocks.chunked import Chunked
from partita.blocks.kernel import Array

#: A smaller mapped array is used like any other.
LEAST_STREAMED_BYTES = 1 << 26
CHUNK_CELLS = 1 << 21
_MOST_CHUNK_ROWS = 1 << 19


def is_large_map(X: Any) -> bool:
    mapped = isinstance(X, np.memmap) and X.ndim in (1, 2) and X.nbytes >= LEAST_STREAMED_BYTES
    return mapped and _mapping_of(X) is not None


def chunk_ranges(n: int, d: int) -> list[range]:
    most = min(max(CHUNK_CELLS // max(d, 1), 1), _MOST_CHUNK_ROWS)
    return [range(start, min(start + most, n)) for start in range(0, n, most)]


def mapped_chunks(array: Array) -> Chunked:
    ranges = chunk_ranges(len(array), array[:1].size)
    chunks = [Call(_lent, array[rows.start : rows.stop]) for rows in ranges]
    return Chunked(chunks, tuple(map(len, ranges)), False, np.asarray(array[:0]))


def _mapping_of(array: Any) -> mmap.mmap | None:
    while array is not None and not isinstance(array, mmap.mmap):
        array = getattr(array, "base", None)
    return array


def _lent(view: Any) -> Array:
    # The pages of a copy-on-write map may hold the caller's changes, so they must stay.
    if _mapping_of(view) is None or view.mode == "c" or not hasattr(mmap, "MADV_DONTNEED"):
        return np.asarray(view)
    return np.asarray(_Loan(view))


class _Loan:
    """Owns a view's memory for NumPy, and hands the pages back once no array refers to them."""

    def __init__(self, view: Array) -> None:
        self._view, self.__array_interface__ = view, view.__array_interface__

    def __del__(self) -> None:
        mapping: Any = _mapping_of(self._view)
        origin = np.frombuffer(mapping, np.uint8).ctypes.data
        start, stop = (address - origin for address in byte_bounds(self._view))
        start -= start % mmap.PAGESIZE
        mapping.madvise(mmap.MADV_DONTNEED, start, stop - start)
