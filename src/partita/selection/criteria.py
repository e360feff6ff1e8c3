"""The criteria by name. Each module lists its records as `CRITERIA`, and loads when needed."""

from functools import cache
from importlib import import_module

from partita.data.arguments import one_of
from partita.search.problem import Criterion

_MODULES = {
    "selection.auto": ("auto", "mixture", "density", "graph"),
    "search.kmeans": ("j_w",),
    "search.scatter": ("j_b", "j_b2", "j1", "j2", "j3", "j4", "j5", "j6", "scott_symons"),
    "search.medoids": ("medoid", "median_centre"),
    "search.shapes": ("hyperplane", "hypersphere"),
    "search.hierarchy": (
        "nearest",
        "farthest",
        "average",
        "weighted",
        "rms",
        "centroid",
        "ward",
        "median",
    ),
}
SYNONYMS = {"kmeans": "j_w", "single": "nearest", "complete": "farthest"}
MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}
_NAMES = MODULE_OF | SYNONYMS


def criterion_named(name: str) -> Criterion:
    return _imported(SYNONYMS.get(one_of("criterion", name, _NAMES), name))


@cache
def _imported(name: str) -> Criterion:
    records = import_module(f"partita.{MODULE_OF[name]}").CRITERIA
    return next(record for record in records if record.name == name)
