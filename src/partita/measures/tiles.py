"""The one operation that every metric offers: fill a tile of distances.

A metric lays two sets of rows out as a NamedTuple of its own class, its *pairs*. `fill` finds the
kernel from that class, in Python and inside other kernels alike. So a kernel that reduces tiles is
written once, and is compiled and cached for each metric that it meets.
"""

import math
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np
from numba import config
from numba.extending import overload

from partita.blocks.copying import address_of
from partita.blocks.kernel import OVERLOAD_OPTIONS, Array, kernel
from partita.blocks.simd import VECTOR_BYTES

_Filler = TypeVar("_Filler", bound=Callable[..., None])

#: Columns are filled this many at a time: two vector registers of float64.
PANEL = 2 * VECTOR_BYTES // 8

_FILLERS: dict[type, Callable[..., None]] = {}


class Pairs(Protocol):
    """Two sets of rows as one metric lays them out, and whatever else its kernel needs."""

    @property
    def left(self) -> Any: ...
    @property
    def right(self) -> Any: ...


def fills(layout: type[Pairs]) -> Callable[[_Filler], _Filler]:
    """Registers a plain function as the kernel for a class of pairs. It has `fill`'s arguments."""

    def register(filler: _Filler) -> _Filler:
        _FILLERS[layout] = filler
        return filler

    return register


def fill(pairs: Pairs, top: int, bottom: int, left: int, right: int, tile: Array) -> None:
    """Sets `tile[i - top, j - left]` to the distance from left row i to right row j.

    `left` is a multiple of PANEL. `tile` is C-ordered float64 with room for whole panels, as
    `new_tile` makes it; cells past `right` in the last panel are left finite but meaningless.
    """
    filler = _FILLERS[type(pairs)] if config.DISABLE_JIT else _fill_from_python
    filler(pairs, top, bottom, left, right, tile)


# A caller's leave to reorder sums must not reach the metric, or d(x, y) could differ from d(y, x).
@overload(fill, strict=False, jit_options=OVERLOAD_OPTIONS)
def _filler_for(pairs, top, bottom, left, right, tile):  # type: ignore[no-untyped-def]
    return _FILLERS[pairs.instance_class]


@kernel
def _fill_from_python(
    pairs: Pairs, top: int, bottom: int, left: int, right: int, tile: Array
) -> None:
    fill(pairs, top, bottom, left, right, tile)


def whole_panels(columns: int) -> int:
    return -(-columns // PANEL) * PANEL


def aligned_zeros(*shape: int) -> Array:
    """Float64 zeros that start on a cache line, so that no vector load straddles two."""
    spare = np.zeros(math.prod(shape) + 8)
    start = -address_of(spare) % 64 // 8
    return spare[start : start + len(spare) - 8].reshape(shape)


def new_tile(rows: int, columns: int) -> Array:
    return aligned_zeros(rows, whole_panels(columns))


def filled(pairs: Pairs, top: int, bottom: int, columns: int) -> Array:
    """The distances from some left rows to the first `columns` right rows."""
    tile = new_tile(bottom - top, columns)
    fill(pairs, top, bottom, 0, columns, tile)
    return tile[:, :columns]
