"""Which module searches for which criterion. A module is imported when it is first needed."""

from importlib import import_module

from partita.search.problem import Problem, Search, Solution

SYNONYMS = {"kmeans": "j_w", "single": "nearest", "complete": "farthest"}

_FAMILIES = {
    "kmeans": ("j_w",),
    "scatter": ("j_b", "j_b2", "j1", "j2", "j3", "j4", "j5", "j6", "scott_symons"),
    "medoids": ("medoid", "median_centre"),
    "shapes": ("hyperplane", "hypersphere"),
    "hierarchy": ("nearest", "farthest", "average", "rms", "centroid", "ward", "median"),
}
FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names}


def solve(problem: Problem) -> Solution:
    if problem.rows.chunked:
        return import_module("partita.search.streamed").search(problem)
    family = FAMILY_OF[problem.criterion]
    search: Search = import_module(f"partita.search.{family}").search
    # Shapes can lie in clutter that outnumbers them, so they find their outliers themselves.
    if problem.outliers and family != "shapes":
        from partita.search.outliers import trimmed

        return trimmed(search, problem, refines=family != "hierarchy")
    return search(problem)
