"""The result of `score` and `compare`."""

from collections.abc import Mapping
from typing import Any, TypeVar

from partita.data.notebook import html_table
from partita.indices.registry import by_name

Value = TypeVar("Value")


class ByIndex(dict[str, Value]):
    """Lists each index once, and finds it under any of its names."""

    def _listed_name(self, name: object) -> Any:
        entry = by_name().get(name) if isinstance(name, str) else None
        names = entry.names if entry else ()
        return next((other for other in names if dict.__contains__(self, other)), name)

    def __getitem__(self, name: str) -> Value:
        return super().__getitem__(self._listed_name(name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(self._listed_name(name))

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(self._listed_name(name), default)


class Scores(ByIndex[float]):
    """A dict from each index's name to its value, as `score` and `compare` give it.

    An index is listed once, and is found under any of its names.

    Attributes
    ----------
    reasons : dict
        Why each value that is NaN is undefined.
    coverage : float
        The share of the rows, by weight, that are not labelled -1.
    intervals : dict
        A 95% confidence interval for each value that was estimated from a sample.

    Examples
    --------
    >>> import partita as pt
    >>> scores = pt.score([0, 1, 5, 6, 9, 10], [0, 0, 1, 1, 2, 2], ["dunn", "j_b2"])
    >>> scores["dunn"], scores["gdi11"], scores["j_b2"]
    (3.0, 3.0, nan)
    >>> scores.reasons
    {'j_b2': 'needs exactly 2 clusters'}
    """

    def __init__(
        self,
        values: Mapping[str, float],
        reasons: Mapping[str, str],
        coverage: float,
        intervals: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        super().__init__(values)
        self.reasons = ByIndex(reasons)
        self.coverage = coverage
        self.intervals = ByIndex(intervals or {})

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        lines = [f"  {name:{width}}  {self[name]:.6g}{self._remark(name)}" for name in self]
        return "\n".join([f"Scores (coverage {self.coverage:.4g})", *lines])

    def _repr_html_(self) -> str:
        entries = [(by_name()[name], name) for name in self]
        rows = [(n, self[n], e.direction, self._remark(n).strip() or e.meaning) for e, n in entries]
        return html_table(["index", "value", "best", ""], rows, f"coverage {self.coverage:.4g}")

    def _remark(self, name: str) -> str:
        if name in self.intervals:
            return "  (estimate; 95% interval {:.6g} to {:.6g})".format(*self.intervals[name])
        return f"  ({self.reasons[name]})" if name in self.reasons else ""
