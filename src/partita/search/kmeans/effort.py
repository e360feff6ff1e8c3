"""How much k-means searches, and on how many rows. Only the data's shape decides."""

from typing import NamedTuple

from partita.search.strategy import Plan


class Budget(NamedTuple):
    #: The rows to search on, and the share of the cost below which a pass's gain ends a descent.
    rows: int
    plan: Plan
    tolerance: float
    #: The same share when finishing on all rows, and how many optima are finished.
    final_tolerance: float
    finalists: int = 1


def budget(effort: str, n: int, d: int, k: int) -> Budget:
    threaded = n * (k + 16) * (d + 4) > 1 << 19
    batch = max(1, k // 8)
    if effort == "quick":
        rows = max(4096, 64 * k)
        plan = Plan(1, 1, 0, 3, 12, batch, negligible=1e-3)
        return Budget(rows, plan, 1e-3, 1e-4)
    if effort == "normal":
        rows = max(20000, 128 * k)
        plan = Plan(4, 2, 2, 8, 100, batch, threaded=threaded)
        return Budget(rows, plan, 1e-4, 1e-7)
    rows = max(100000, 512 * k)
    plan = Plan(16, 8, 10, 20, 400, batch, threaded=threaded)
    return Budget(rows, plan, 1e-5, 0.0)
