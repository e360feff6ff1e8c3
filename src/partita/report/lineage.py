"""Several partitions of the same rows side by side: how their clusters split and nest."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.report.description import Description
from partita.selection.result import Result
from partita.summaries.agreement import adjusted_rand_matrix

MOST_ANSWERS = 12
#: A cluster persists if its Jaccard similarity to one in the next answer is above this.
_PERSISTS = 0.5


class Answer(NamedTuple):
    chosen: bool
    #: The adjusted Rand index with the chosen answer.
    agreement: float
    #: These have an entry per cluster. A colour is the label of a chosen cluster, or below -1.
    shares: Array
    names: tuple[str, ...]
    colours: tuple[int, ...]
    #: Its clusters from left to right.
    order: Array
    #: The share of the rows in each cluster of the answer before, and each of its own.
    flows: Array

    @property
    def k(self) -> int:
        return len(self.shares)


def lineage(described: Description, alternatives: Mapping[int, Result]) -> tuple[Answer, ...]:
    """By rising k. Empty if there is no other answer."""
    result = described.result
    others = _described(described, alternatives)
    if not others:
        return ()
    levels = sorted([described, *others], key=lambda each: each.result.k)
    middle = levels.index(described)

    def crossed(first: Description, second: Description) -> Array:
        return _contingency(first.result, second.result, result.weights)

    colours, fresh = {middle: tuple(range(result.k))}, count(-2, -1)
    for at in [*range(middle + 1, len(levels)), *range(middle - 1, -1, -1)]:
        known = at - 1 if at > middle else at + 1
        table = crossed(levels[at], levels[known])
        jaccard = table / np.maximum(table.sum(1, keepdims=True) + table.sum(0) - table, 1e-300)
        colours[at] = tuple(
            colours[known][line.argmax()] if line.max() > _PERSISTS else next(fresh)
            for line in jaccard
        )
    answers: list[Answer] = []
    for at, level in enumerate(levels):
        flows = crossed(levels[max(at - 1, 0)], level)
        shares = crossed(level, level).diagonal()
        places = np.argsort(answers[-1].order) if answers else np.arange(len(flows))
        order = np.argsort(places @ flows / np.maximum(flows.sum(axis=0), 1e-300), kind="stable")
        agreement = float(adjusted_rand_matrix([level.result.labels, result.labels])[0, 1])
        chosen, names = at == middle, level.names()
        answers.append(Answer(chosen, agreement, shares, names, colours[at], order, flows))
    return tuple(answers)


def _described(described: Description, alternatives: Mapping[int, Result]) -> list[Description]:
    result, found = described.result, []
    for k in [k for k in alternatives if k != result.k][: MOST_ANSWERS - 1]:
        try:
            other = alternatives[k]
        except ValueError:  # Such as more clusters than there are distinct rows.
            continue
        if result is not described.whole:
            labels = other.model.assign(described.rows)
            rows, weights = described.rows, result.weights
            other = replace(other, rows=rows, labels=labels, row_labels=labels, weights=weights)
        found.append(replace(described, result=other))
    return found


def _contingency(first: Result, second: Result, weights: Array | None) -> Array:
    """Shares of the rows that are in a cluster of both."""
    both = (first.labels >= 0) & (second.labels >= 0)
    cells = first.labels[both].astype(np.int64) * second.k + second.labels[both]
    table = np.bincount(cells, None if weights is None else weights[both], first.k * second.k)
    return table.reshape(first.k, second.k) / (table.sum() or 1)
