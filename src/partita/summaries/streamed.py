"""A partition of rows that come in chunks. It answers as a `Partition`, by passes over them."""

import operator
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np

from partita.blocks.chunked import Chunked, PerRow, source_of
from partita.blocks.kernel import Array, frozen
from partita.data.chunked import checked
from partita.data.labels import NOISE, as_labels
from partita.data.rows import Rows
from partita.measures.metric import Metric
from partita.summaries.census import Census, Grams, census_of
from partita.summaries.centres import widths_from_means
from partita.summaries.pairs import Labelling, Widths, own_and_other, sums_to_clusters
from partita.summaries.partition import Drawn, Partition, Term
from partita.summaries.scatter import WELL_CONDITIONED, Scatter
from partita.summaries.space import Space

#: One chunk's values, codes and weights.
Bundle = tuple[Array, Array, Array | None]


class StreamedPartition(Partition):
    """The census gives the moments and scatter sums. A second pass gives every `summed` term."""

    holds_rows = False
    #: No pass over pairs can be shared: widths are found chunk by chunk.
    has_pair_pass = True

    def __init__(self, space: Space, labels: PerRow, census: Census) -> None:
        self.census = census = census.settled()
        code_of = {name: code for code, name in enumerate(census.names)}
        blank = np.empty(0, np.int32)
        codes: Any = source_of(labels).map(partial(_codes, code_of), space.weights, blank=blank)
        super().__init__(space, codes, len(code_of), census.coverage)
        self.moments = census.moments
        self.counts, self.sizes = census.moments.counts, census.moments.sizes
        self.rows, self.has_fractional_weights = int(self.counts.sum()), census.fractional
        self.rows_are_equal = not self.k or bool(self.moments.total_ss == 0)
        self._sums: dict[Term, Any] = {}

    @cached_property
    def scatter(self) -> Scatter:
        return _KnownScatter(self, self.census.grams)

    def glimpse(self) -> Array:
        return self.moments.anchors

    def summed(self, term: Term, widths: bool = False) -> Any:
        self.prepare([term], widths)
        return self._sums[term]

    def prepare(self, terms: Iterable[Term], widths: bool = False) -> None:
        if wanted := [term for term in dict.fromkeys(terms) if term not in self._sums]:
            task = partial(_terms, wanted, partial(_part, self.space.metric, self._known))
            arrays = self.codes, self.space.weights, self._widths() if widths else None
            sums = self.space.rows.fold(task, _added, *arrays, stage="measuring rows")
            self._sums.update(zip(wanted, sums, strict=True))

    def drawn(self, wanted: Array, rng: np.random.Generator) -> Drawn:
        metric, bundles, seed = self.space.metric, self._bundles, int(rng.integers(2**63))
        draw, merge = partial(_lots, wanted, seed), partial(_lowest_of_both, wanted)
        values, codes, weights, _ = bundles.fold(draw, merge, bundles.first_rows())
        task = partial(_sums_between, metric, self.sizes, (values,))
        table = bundles.fold(task, operator.add, stage="measuring pairs of rows")
        widths = _own_and_other(self.sizes, table, codes)
        part = _part(metric, self._known, values, codes, weights, widths)
        members = [np.flatnonzero(codes == code) for code in range(self.k)]
        return Drawn(part, part.widths, members, by_weight=np.zeros(self.k, bool))

    @cached_property
    def _known(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("moments", "counts", "sizes", "n")}

    @cached_property
    def _bundles(self) -> Chunked:
        return self.space.rows.source.map(_bundle, self.codes, self.space.weights)

    def _widths(self) -> Any:
        """Two columns, as in `Widths`."""
        if self.space.metric.squared_scale:
            return widths_from_means(self.space, self.labelling)
        task = partial(_sums_between, self.space.metric, self.sizes)
        tables = self._bundles.against_all(task, np.add)
        return tables.map(partial(_own_and_other, self.sizes), self.codes)


def streamed_partition(
    space: Space, labels: Chunked, grams: Grams, drop_noise: bool = True
) -> StreamedPartition:
    """Takes one pass."""
    task = partial(census_of, grams=grams, drop_noise=drop_noise)
    found = checked(space.rows.values, task, labels, space.weights)
    return StreamedPartition(space, labels, found.merged(Census.merged, "summing rows"))


class _KnownScatter(Scatter):
    def __init__(self, p: Partition, grams: Array | None) -> None:
        super().__init__(p.space.rows.values, p.codes, p.moments, p.space.weights)
        if grams is None:
            return
        self.within = grams if grams.ndim == 2 else grams.sum(axis=0)
        if grams.ndim == 3 and self.span.independence > WELL_CONDITIONED:
            columns, whitening = self.span.columns, self.span.whitening
            self.whitened_per_cluster = whitening.T @ grams[:, columns][:, :, columns] @ whitening

    @property
    def _is_wide(self) -> bool:
        return False  # The way round d×d matrices reads whole columns.


def _codes(code_of: dict[Any, int], labels: Any, weights: Array | None) -> Array:
    named = as_labels(labels, noise=False)
    codes = np.array([code_of.get(name, NOISE) for name in named.names]).take(named.codes)
    return frozen(codes if weights is None else np.where(weights > 0, codes, NOISE), np.int32)


def _bundle(values: Array, codes: Array, weights: Array | None) -> Bundle:
    return values, codes, weights


def _rows(values: Array) -> Rows:
    return Rows.of(frozen(values))


def _part(
    metric: Metric,
    known: dict[str, Any],
    values: Array,
    codes: Array,
    weights: Array | None,
    widths: Array | None,
) -> Partition:
    """Some of the rows, as a partition that knows what holds for all of them."""
    part = Partition(Space(_rows(values), metric, weights), codes, len(known["sizes"]))
    vars(part).update(known if widths is None else known | {"widths": Widths(*widths.T)})
    return part


def _terms(terms: list[Term], as_part: Callable[..., Partition], *arrays: Any) -> list[Any]:
    part = as_part(*arrays)
    with np.errstate(all="ignore"):
        return [term(part) for term in terms]


def _lots(wanted: Array, seed: int, chunk: Bundle, start: int) -> list[Array]:
    values, codes, weights = chunk
    lots = np.random.default_rng([seed, start]).random(len(codes))
    at = _lowest(wanted, codes, lots)
    return [values[at], codes[at], np.ones(len(at)) if weights is None else weights[at], lots[at]]


def _lowest_of_both(wanted: Array, first: list[Array], second: list[Array]) -> list[Array]:
    both = list(map(np.concatenate, zip(first, second, strict=True)))
    at = _lowest(wanted, both[1], both[3])
    return [array[at] for array in both]


def _lowest(wanted: Array, codes: Array, lots: Array) -> Array:
    """The rows that drew the lowest lots of their cluster."""
    order = np.lexsort((lots, codes))
    ranks = np.arange(len(order)) - codes[order].searchsorted(codes[order])
    return order[(ranks < wanted[codes[order]]) & (codes[order] != NOISE)]


def _added(first: list[Any], second: list[Any]) -> list[Any]:
    return list(map(np.add, first, second))


def _sums_between(metric: Metric, sizes: Array, own: tuple[Array, ...], other: Bundle) -> Array:
    targets, (values, codes, weights) = own[0], other
    if codes.max() == NOISE:
        return np.zeros((len(sizes), len(targets)))
    space = Space(_rows(np.concatenate([values, targets])), metric, weights)
    return sums_to_clusters(space, Labelling(codes, sizes), len(values) + np.arange(len(targets)))


def _own_and_other(sizes: Array, table: Array, codes: Array) -> Array:
    return np.column_stack(own_and_other(table.copy(), codes, sizes))
