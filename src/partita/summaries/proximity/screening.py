"""Rules out nearly all pairs of long rows by one float32 product, where boxes can rule out few."""

import numpy as np

from partita.blocks.kernel import Array
from partita.summaries.proximity.kdtree import LANES, KDTree

_LONG_ROW, _TOO_LONG_ROW, _FEW_ROWS = 128, 100_000, 1000
_CELLS_AT_ONCE = 1 << 23


def worth_screening(tree: KDTree) -> bool:
    return _LONG_ROW <= tree.packets.shape[1] < _TOO_LONG_ROW and len(tree.order) >= _FEW_ROWS


class Screen:
    def __init__(self, tree: KDTree, queries: KDTree) -> None:
        n, d = len(tree.order), tree.packets.shape[1]
        sample = tree.packets[: n // LANES : 1 + n // LANES // 16, :, 0]
        centre, roots = np.median(sample, axis=0), np.vstack([tree.boxes[1], queries.boxes[1]])
        self._centre, self._scale = centre[:, None], 1 / max(np.abs(roots - centre).max(), 1e-300)
        # Rounding moves a square by less than this share of the two rows' squared lengths.
        self._error = 2 * (d + 8) * 2.0**-24
        self._rows, self._queries = self._narrow(tree.packets)[:n], queries.packets
        self._squares = np.einsum("ij,ij->i", self._rows, self._rows, dtype=np.float64)
        self._squares = ((1 - self._error) * self._squares).astype(np.float32)
        count, step = -(-len(queries.order) // LANES), min(1 + _CELLS_AT_ONCE // (n * LANES), 32)
        #: Runs of query packets that are each one task.
        self.spans = [(first, min(first + step, count)) for first in range(0, count, step)]

    def candidates(self, first: int, last: int, count: int) -> Array:
        """[packet, slot]: True for all that may be among the `count` nearest to a packet's rows."""
        queries, error = self._narrow(self._queries[first:last]), self._error
        own = np.einsum("ij,ij->i", queries, queries, dtype=np.float64)
        # With (1 - error) * own added, each score is a lower bound on a square.
        scores = (-2 * queries) @ self._rows.T
        scores += self._squares
        # The least of each of many groups of rows bound the kth score nearly as well as all do.
        size = max(1, min(len(self._rows) // (32 * count), 32))
        groups = scores[:, : len(self._rows) // size * size].reshape(len(scores), size, -1)
        kth = np.partition(groups.min(1), count - 1)[:, count - 1]
        radius = (kth + (1 + 5 * error) * own) / (1 - 4 * error)
        most = (radius - (1 - 2 * error) * own + 1e-30).astype(np.float32)
        return (scores <= most[:, None]).reshape(last - first, LANES, -1).any(1)

    def _narrow(self, packets: Array) -> Array:
        rows = np.empty((len(packets), LANES, packets.shape[1]), np.float32)
        np.multiply(packets - self._centre, self._scale, out=rows.swapaxes(1, 2))
        return rows.reshape(-1, packets.shape[1])
