"""Counts distinct rows, stopping as soon as there are enough."""

from functools import partial
from itertools import chain
from operator import or_

from partita.data.rows import Matrix, Rows, is_sparse


def distinct_rows(rows: Rows, enough: int) -> int:
    """The number of distinct rows, or `enough` if there are at least that many."""
    look = partial(_fingerprints, enough=enough)
    # The first few rows nearly always settle it.
    if len(look(rows.head(8 * enough))) >= enough:
        return enough
    return min(len(rows.fold(look, or_)), enough)


def _fingerprints(values: Matrix, enough: int) -> set[bytes]:
    n = values.shape[0]
    seen: set[bytes] = set()
    # A spread-out first look settles it at once for sorted tables with long runs of duplicates.
    for row in chain(range(0, n, 1 + n // (8 * enough)), range(n)):
        seen.add(_fingerprint(values, row))
        if len(seen) >= enough:
            break
    return seen


def _fingerprint(values: Matrix, row: int) -> bytes:
    if not is_sparse(values):
        return (values[row] + 0.0).tobytes()  # Adding zero turns -0.0 into 0.0.
    stored = slice(*values.indptr[row : row + 2])
    filled = values.data[stored] != 0
    return values.indices[stored][filled].tobytes() + values.data[stored][filled].tobytes()
