"""One vector register, as a value that kernels can compute with. All our LLVM IR is written here.

LLVM vectorises simple loops by itself, but not a tile of sums held in registers. With these
operations a kernel says so directly, and compiles for float32 and float64 on any processor:

    total = splat(values, 0)
    for at in range(0, values.size, width(values)):
        total = fma(load(values, at), load(values, at), total)

Each operation is a plain NumPy function, which says what it means and runs under
`NUMBA_DISABLE_JIT=1`, followed by the IR that kernels get in its place. Positions count the cells
of a C-ordered array from its start, and only `NUMBA_BOUNDSCHECK=1` checks them in compiled code.
"""

from partita.blocks.simd.arithmetic import (
    absolute,
    at_most_mask,
    blend,
    fma,
    lane_max,
    lane_min,
    lane_sum,
    less_mask,
    maximum,
    minimum,
    select_less,
    splat,
    sqrt,
    unequal_mask,
    width,
)
from partita.blocks.simd.bits import (
    add_counts,
    add_pair_products,
    as_floats,
    counts,
    leading_zeros,
    paired,
    trailing_zeros,
)
from partita.blocks.simd.exponentials import exp2, log2
from partita.blocks.simd.memory import (
    load,
    load_as_double,
    load_four_narrowed,
    load_narrowed,
    prefetch,
    store,
    store_whole,
    transpose,
    transpose_four,
)
from partita.blocks.target import VECTOR_BYTES

__all__ = [
    "VECTOR_BYTES",
    "absolute",
    "add_counts",
    "add_pair_products",
    "as_floats",
    "at_most_mask",
    "blend",
    "counts",
    "exp2",
    "fma",
    "lane_max",
    "lane_min",
    "lane_sum",
    "leading_zeros",
    "less_mask",
    "load",
    "load_as_double",
    "load_four_narrowed",
    "load_narrowed",
    "log2",
    "maximum",
    "minimum",
    "paired",
    "prefetch",
    "select_less",
    "splat",
    "sqrt",
    "store",
    "store_whole",
    "trailing_zeros",
    "transpose",
    "transpose_four",
    "unequal_mask",
    "width",
]
