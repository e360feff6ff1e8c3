"""The one table of indices. Scores, listings, the docs and the common tests all read it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Flag, auto
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple, TypeVar

from partita.data.arguments import one_of

Direction = Literal["max", "min", "none"]
Kind = Literal["internal", "several", "external"]
_Formula = TypeVar("_Formula", bound=Callable[..., Any])

_FAMILIES = (
    "scatter",
    "centres",
    "silhouettes",
    "pairs",
    "neighbours",
    "families",
    "several",
    "external",
)
ZERO_OVER_ZERO = "its formula comes to 0/0 here"


class Undefined(Exception):
    """An index has no value for this input. The message says why."""


class Pass(Flag):
    """The summaries that an index reads, cheapest first."""

    TABLE = auto()
    MOMENTS = auto()
    SCATTER = auto()
    CENTRES = auto()
    #: Something for each two clusters, from the pass over centres or over pairs.
    CLUSTER_PAIRS = auto()
    WIDTHS = auto()
    PAIRS = auto()
    NEIGHBOURS = auto()
    SORTED = auto()


_COSTS = {
    Pass.TABLE: "N",
    Pass.MOMENTS: "N·d",
    Pass.SCATTER: "N·d²",
    Pass.CENTRES: "N·k·d",
    Pass.WIDTHS: "N²·d",
    Pass.PAIRS: "N²·d",
    Pass.CLUSTER_PAIRS: "N·k·d",
    Pass.NEIGHBOURS: "N²·d",
    Pass.SORTED: "N²·log N",
}


class Rule(NamedTuple):
    words: str
    #: From the partitions that have a value, by ascending k, with those values.
    choose: Callable[[list[tuple[Any, float]]], int | None]


@dataclass(frozen=True)
class Index:
    name: str
    synonyms: tuple[str, ...]
    formula: Callable[..., Any]
    meaning: str
    #: Which values are better, among partitions with the same k.
    direction: Direction
    needs: Pass
    kind: Kind = "internal"
    #: Whether it improves with k by itself, so that k is chosen at its knee.
    drifts: bool = False
    #: Whether any dissimilarity will do. The others rest on means, so on Euclidean distance.
    any_metric: bool = False
    #: Whether it has a value for one cluster; and for singletons only, or rows that are all equal.
    one_cluster: bool = False
    degenerate: bool = False
    #: Whether it counts pairs of rows, which fractional weights give no meaning.
    counts_pairs: bool = False
    #: Whether rows labelled as noise count against it.
    counts_noise: bool = False
    #: The terms that it asks a partition to sum, so that one pass over chunks can serve them all.
    terms: tuple[Callable[..., Any], ...] = ()
    #: If it reads scatter sums: whether W is enough, or it needs each cluster's own.
    grams: Literal["pooled", "each"] = "pooled"
    #: How it chooses k, if that is not by its direction.
    rule: Rule | None = None
    #: Whether "all" and the listings have it. Otherwise it must be asked for by name.
    listed: bool = True

    @property
    def best(self) -> str:
        """In words, which value or k it prefers."""
        return self.rule.words if self.rule else self.direction + ", knee" * self.drifts

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.synonyms

    @property
    def cost(self) -> str:
        """How its time grows with N rows, d columns and k clusters."""
        return _COSTS[list(self.needs)[-1]]

    @property
    def metrics(self) -> str:
        return "" if self.kind == "external" else "any" if self.any_metric else "euclidean"


_INDICES: dict[str, list[Index]] = {family: [] for family in _FAMILIES}


def index(name: str, *synonyms: str, **traits: Any) -> Callable[[_Formula], _Formula]:
    """Registers a formula. Its docstring's first line is its meaning, unless one is given."""

    def register(formula: _Formula) -> _Formula:
        described = {"meaning": (formula.__doc__ or "").partition("\n")[0], **traits}
        family = formula.__module__.rpartition(".")[2]
        _INDICES[family].append(Index(name, synonyms, formula, **described))
        return formula

    return register


@cache
def all_indices(*kinds: Kind) -> tuple[Index, ...]:
    """The listed indices of these kinds, or of every kind, each once."""
    return tuple(e for e in _registered() if e.listed and (not kinds or e.kind in kinds))


def _registered() -> list[Index]:
    for family in _FAMILIES:
        import_module(f"partita.indices.{family}")
    return [entry for family in _INDICES.values() for entry in family]


@cache
def by_name() -> dict[str, Index]:
    """Every index under each of its names."""
    return {name: entry for entry in _registered() for name in entry.names}


_USED_BY = {
    "internal": "judges one partition: use score",
    "several": "compares partitions with different k: use sweep",
    "external": "compares two labellings: use compare",
}


def requested(
    names: str | Iterable[str] | None, default: Iterable[str], *kinds: Kind
) -> dict[str, Index]:
    """The indices that a caller asks for, each once, under the name that the caller used."""
    if isinstance(names, str) and names == "all":
        return {entry.name: entry for entry in all_indices(*kinds)}
    if names is not None and not isinstance(names, Iterable):
        raise TypeError(f"indices must be a name, a list of names or 'all', not {names!r}")
    chosen: dict[str, tuple[str, Index]] = {}
    for name in default if names is None else [names] if isinstance(names, str) else names:
        entry = by_name()[one_of("index", name, by_name())]
        if entry.kind not in kinds:
            raise ValueError(f"{name} {_USED_BY[entry.kind]}")
        chosen.setdefault(entry.name, (name, entry))
    if not chosen:
        raise ValueError("indices is empty: name at least one, or pass 'all'")
    return dict(chosen.values())
