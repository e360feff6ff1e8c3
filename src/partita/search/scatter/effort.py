"""How much the scatter criteria search, and on how many rows. Only the data's shape decides."""

from partita.search.kmeans.effort import Budget
from partita.search.scatter.review import Review
from partita.search.strategy import Plan

_WORK, _MOST_STARTS = 4e8, 128
_MOST_FEATURES = 500
_SECOND_WORK = 1.5e10
_LEAST_REVIEWED_ROWS, _REVIEWED_CELLS, _REVIEW_WORK = 2000, 1 << 22, 9e8


def budget(effort: str, n: int, d: int, k: int) -> Budget:
    if effort == "quick":
        rows = max(2000, 40 * (k + d))
        return Budget(rows, Plan(patience=2, relocations=4, negligible=1e-3), 1e-4, 1e-5)
    scale = 1 if effort == "normal" else 8
    rows = max(4000, 150 * (k + d)) * min(scale, 4)
    # About the same time for any shape, until the least sensible search costs more.
    descents = scale * _WORK / _descent_work(min(n, rows), d, k)
    starts = 2 * int(min(max(descents / (10 + 2 * k), scale), _MOST_STARTS * scale) / 2 + 0.5)
    plan = Plan(
        starts,
        population=min(starts, 4),
        generations=scale if starts > 8 else 0,
        patience=3,
        relocations=20 + k,
        batch=1 + k // 8,
        negligible=1e-4 / scale,
        threaded=min(n, rows) * d > 8000,
    )
    return Budget(rows, plan, 1e-4 / scale, 0.0 if n <= 20_000 else 2e-6 / scale**2)


def second_budget(effort: str, n: int, d: int, k: int) -> Budget:
    """For a longer search on more rows, once a first has left doubt."""
    first, scale = budget(effort, n, d, k), 1 if effort == "normal" else 4
    rows = 4 * first.rows
    walks = scale * _SECOND_WORK / (_descent_work(min(n, rows), d, k) * (20 + 2 * k))
    population = int(min(max(walks / 9, 2), 8 * scale))
    plan = first.plan._replace(starts=4 * population, population=population, generations=5)
    return first._replace(rows=rows, plan=plan._replace(patience=8, relocations=40 + 2 * k))


def review(effort: str, n: int, d: int, k: int, separate: bool) -> Review | None:
    features = d * (d + 3) // 2 if separate else d
    if effort == "quick" or n < _LEAST_REVIEWED_ROWS or (separate and features > _MOST_FEATURES):
        return None
    scale = 1 if effort == "normal" else 4
    room = scale * (2 if separate else 1)
    rows = max(room * _REVIEWED_CELLS // (features + 4), 150 * (k + d))
    first_rows = max(rows // 8, 200 * (k + d))

    def generations(size: int, most: int) -> int:
        work = (min(n, size) + 10_000) * (features + 16) * (k + 16)
        return int(min(max(room * _REVIEW_WORK / work, 2), most * scale))

    return Review(
        first_rows, rows, 64 * scale, 6, generations(first_rows, 32), generations(rows, 10)
    )


def _descent_work(n: int, d: int, k: int) -> int:
    return (n + 200) * (d + 8) * (d + k + 16)
