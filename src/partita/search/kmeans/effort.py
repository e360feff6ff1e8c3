"""How much k-means searches, and on how many rows. Only the data's shape decides."""

from typing import NamedTuple

from partita.search.strategy import Plan


class Budget(NamedTuple):
    #: The rows to search on, and the share of the cost below which a pass's gain ends a descent.
    rows: int
    plan: Plan
    tolerance: float
    #: The same share when finishing on all rows.
    final_tolerance: float
    #: A larger sample, on which the best optima walk on, so that chance does not pick among them.
    review_rows: int = 0
    review: Plan = Plan()


def budget(effort: str, n: int, d: int, k: int) -> Budget:
    return {"quick": _quick, "normal": _normal, "thorough": _thorough}[effort](n, d, k)


def for_tight_sizes(allowed: Budget) -> Budget:
    """Each descent then costs ten times as much, and the optima differ less."""
    plan = allowed.plan
    starts = max(plan.starts // 2, min(plan.starts, 2))
    plan = plan._replace(starts=starts, patience=(plan.patience + 1) // 2)
    return allowed._replace(plan=plan._replace(population=min(plan.population, starts)))


def _quick(n: int, d: int, k: int) -> Budget:
    rows, tries = max(4096, 64 * k), 3 + k // 16
    plan = Plan(1, 1, 0, min(tries, 6), min(4 * tries, 24), 1 + k // 8, negligible=1e-3)
    # In many columns the gains fade slowly, so a small one still has many to follow it.
    return Budget(rows, plan, 1e-3, max(1.5e-4, 4e-3 / d), min(n // 8, 6 * rows, (1 << 17) // d))


def _normal(n: int, d: int, k: int) -> Budget:
    rows = max(min(20_000, (1 << 20) // d), 128 * k, 4096)
    work = _work(min(n, rows), d, k)
    if work < 1 << 23:
        plan = Plan(4, 2, 2, 6 + min(k, 60) // 6, 100, 1 + k // 8, quorum=2)
    else:
        walks = 4 if k <= 200 and d <= 1000 else 2
        plan = Plan(walks, walks, walks // 2, 6, 20, 1 + k // 8, negligible=2e-4)
    plan = plan._replace(threaded=_is_long(work, n))
    review = Plan(2, patience=8, relocations=16, negligible=1e-4)
    return Budget(rows, plan, 1e-4, 1e-7, min(n // 5, (1 << 20) // d), review)


def _thorough(n: int, d: int, k: int) -> Budget:
    rows = max(min(100_000, (1 << 22) // d), 256 * k, 20_000)
    work = _work(min(n, rows), d, k)
    if work < 1 << 23:
        plan = Plan(16, 8, 10, 20, 400, 1 + k // 8, threaded=_is_long(work, n))
    else:
        plan = Plan(8, 4, 6, 12, 60, 1 + k // 8, negligible=1e-5)
    review = Plan(8, patience=12, relocations=40, negligible=1e-5)
    return Budget(rows, plan, 1e-5, 0.0, min(n // 2, (1 << 23) // d), review)


def _is_long(work: int, n: int) -> bool:
    """Whether a descent is worth handing to a thread. On few rows it ends within a few passes."""
    return work > (1 << 19 if n > 500 else 1 << 21)


def _work(n: int, d: int, k: int) -> int:
    return n * (k + 16) * (d + 4)
