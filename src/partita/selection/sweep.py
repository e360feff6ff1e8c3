"""Scores several labellings of the same rows, and lets the indices vote on them."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.blocks.progress import announce
from partita.data.labels import as_labels
from partita.indices.evaluate import collect, evaluate, obstacle, plan_pair_pass
from partita.indices.registry import Index, Pass, Undefined
from partita.indices.scores import Scores
from partita.indices.several import Rung
from partita.selection.vote import choice_of, majority
from partita.summaries.moments import moments
from partita.summaries.partition import Partition
from partita.summaries.space import Space


class References(NamedTuple):
    """What the gap statistic needs."""

    #: From rows to their labellings, made as those of the data were.
    cluster: Callable[[Array], list[Array]]
    draws: int
    seed: int
    #: Whether `cluster` may run on several threads at once.
    concurrent: bool


class Judgement(NamedTuple):
    """Labellings are named by their positions."""

    scores: list[Scores]
    votes: dict[str, int]
    winner: int | None


def judge(
    partitions: Sequence[Partition], indices: Mapping[str, Index], references: References | None
) -> Judgement:
    rivals = _on_the_same_rows(partitions)
    rereads = any(entry.needs & (Pass.SORTED | Pass.NEIGHBOURS) for entry in indices.values())
    if rereads and len(partitions) > 1:
        partitions[0].space.store_distances()
    plan_pair_pass([*partitions, *rivals.values()], indices.values())
    rungs, scores = _rungs(partitions, references), []
    for done, rung in enumerate(rungs):
        announce("scoring", done / len(rungs))
        scores.append(_scores(rung, indices))
    announce("scoring", 1.0)
    votes = _votes(rungs, scores, rivals, indices)
    return Judgement(scores, votes, 0 if len(rungs) == 1 else majority(votes.values(), rungs))


def _rungs(partitions: Sequence[Partition], references: References | None) -> list[Rung]:
    logs = cache(partial(_reference_logs, partitions[0].space, references))

    def reference_logs(k: int) -> Array:
        found = logs()[:, [each.k for each in partitions].index(k)]
        if not np.isfinite(found).all():
            raise Undefined("a reference set's clusters have noise, or no spread")
        return found

    return [Rung(each, partitions, reference_logs) for each in partitions]


def _votes(
    rungs: list[Rung],
    scores: list[Scores],
    rivals: dict[int, Partition],
    indices: Mapping[str, Index],
) -> dict[str, int]:
    flattered = {n: e for n, e in indices.items() if e.kind == "internal" and not e.counts_noise}
    rescored = {at: evaluate(each, flattered) for at, each in rivals.items()}
    votes = {}
    with np.errstate(all="ignore"):
        for name, entry in indices.items():
            merits = [_merit(name, entry, own, rescored.get(at)) for at, own in enumerate(scores)]
            if (choice := choice_of(entry, rungs, merits)) is not None:
                votes[name] = choice
    return votes


def _scores(rung: Rung, indices: Mapping[str, Index]) -> Scores:
    def compute(entry: Index) -> float:
        if reason := obstacle(entry, rung.here):
            raise Undefined(reason)
        return entry.formula(rung if entry.kind == "several" else rung.here)

    return collect(indices, compute, rung.here.coverage)


def _on_the_same_rows(partitions: Sequence[Partition]) -> dict[int, Partition]:
    """Dropping noise flatters a partition, so one that drops rows which another keeps is also
    judged with those rows as one more cluster."""
    anywhere = np.logical_or.reduce([each.codes >= 0 for each in partitions])
    rivals = {}
    for at, each in enumerate(partitions):
        if each.k and (dropped := anywhere & (each.codes < 0)).any():
            codes = frozen(np.where(dropped, each.k, each.codes), np.int32)
            rivals[at] = Partition(each.space, codes, each.k + 1)
    return rivals


def _merit(name: str, entry: Index, own: Scores, rescored: Scores | None) -> float:
    value = own[name]
    if entry.counts_noise:
        # The index scores a noise row 0, which beats a poor cluster. Here it gets the worst, -1.
        return value - (1 - own.coverage)
    return value if rescored is None or math.isnan(value) else rescored.get(name, math.nan)


def _reference_logs(space: Space, references: References | None) -> Array:
    """log tr W, by reference set and labelling, for rows uniform over the data's bounding box."""
    if references is None:
        raise Undefined("needs a clusterer for its reference sets, not ready-made labels")
    if space.rows.sparse:
        raise Undefined("needs dense rows, since its reference sets fill the bounding box")
    values, counted = space.rows.array, (space.row_weights > 0)[:, None]
    low = values.min(axis=0, where=counted, initial=np.inf)
    high = values.max(axis=0, where=counted, initial=-np.inf)

    def log_within(rows: Array, labels: Array) -> float:
        coded = as_labels(labels, len(rows))
        within = moments(rows, coded.codes, max(coded.k, 1), space.weights).within_ss
        return math.log(within) if within > 0 and coded.codes.min() >= 0 else math.nan

    def measure(draw: int) -> list[float]:
        rows = np.random.default_rng([references.seed, draw]).uniform(low, high, values.shape)
        return [log_within(rows, labels) for labels in references.cluster(rows)]

    draws = range(references.draws)
    if references.concurrent:
        return np.array(run(measure, draws, "clustering reference sets"))
    return np.array([*map(measure, draws)])
