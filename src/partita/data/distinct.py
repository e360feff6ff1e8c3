"""Counts distinct rows, stopping as soon as there are enough."""

from itertools import chain

from partita.data.rows import Rows


def distinct_rows(rows: Rows, enough: int) -> int:
    """The number of distinct rows, or `enough` if there are at least that many."""
    seen: set[bytes] = set()
    # A spread-out first look settles it at once for sorted tables with long runs of duplicates.
    for row in chain(range(0, rows.n, 1 + rows.n // (8 * enough)), range(rows.n)):
        seen.add(_fingerprint(rows, row))
        if len(seen) >= enough:
            break
    return len(seen)


def _fingerprint(rows: Rows, row: int) -> bytes:
    values = rows.values
    if not rows.sparse:
        return (values[row] + 0.0).tobytes()  # Adding zero turns -0.0 into 0.0.
    stored = slice(*values.indptr[row : row + 2])
    filled = values.data[stored] != 0
    return values.indices[stored][filled].tobytes() + values.data[stored][filled].tobytes()
