"""How much the scatter criteria search, and on how many rows. Only the data's shape decides."""

from partita.search.kmeans.effort import Budget
from partita.search.strategy import Plan


def budget(effort: str, n: int, d: int, k: int) -> Budget:
    if effort == "quick":
        rows = max(2000, 40 * (k + d))
        return Budget(rows, Plan(patience=2, relocations=4, negligible=1e-3), 1e-4, 1e-5)
    scale = 1 if effort == "normal" else 8
    rows = max(4000, 150 * (k + d)) * min(scale, 4)
    # About the same time for any shape, until the least sensible search costs more.
    descents = scale * 1e8 / ((min(n, rows) + 200) * (d + 8) * (d + k + 16))
    starts = int(min(max(descents / 24, 2 * scale), 24 * scale))
    patience = int(min(max(descents / starts / 4, 3), 10))
    plan = Plan(starts, min(starts, 4), scale if starts > 4 else 0, patience, 8 * patience + k)
    plan = plan._replace(batch=max(1, k // 8), negligible=1e-5, threaded=min(n, rows) * d > 8000)
    return Budget(rows, plan, 1e-5 / scale, 1e-8 / scale)
