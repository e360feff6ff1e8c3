"""Whether an answer would be given again: the whole call is repeated on other rows and seeds."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.data.labels import NOISE
from partita.data.positions import subsample
from partita.search.problem import Problem
from partita.selection.choice import Counts
from partita.selection.criteria import criterion_named
from partita.selection.plan import partitioned
from partita.summaries.agreement import adjusted_rand_matrix, best_jaccards

if TYPE_CHECKING:
    from partita.selection.result import Result

Verdict = Literal["clear", "weak", "none"]
_KEPT_SHARE, _THE_SAME = 0.8, 0.995
# The adjusted Rand index that every rerun, and their mean, must reach.
_LEAST, _MEAN = 0.8, 0.9
# A criterion that chooses by itself samples the rows anyway. Some of the others are quadratic.
_ROWS, _ROWS_IF_IT_CHOOSES, _ROWS_PER_CLUSTER = 3000, 12_500, 40


class Reruns(NamedTuple):
    #: Each rerun's adjusted Rand index with the answer, on the rows that it saw.
    agreements: Array
    #: Each cluster's mean Jaccard similarity to its best match.
    per_cluster: Array


def reruns_of(result: "Result") -> Reruns:
    """Each leaves out a fifth of the rows, and chooses the family and k again if the call did."""
    problem, labels = _some_rows(result)
    offer, n = result.offer, len(labels)
    assert offer

    def rerun(turn: int) -> tuple[float, Array]:
        kept = subsample(n, max(round(_KEPT_SHARE * n), 2), [problem.seed, turn])
        part = problem.among(kept).sized_as_part_of(result.clustered_rows().n)
        part = replace(part, seed=problem.seed + 1 + turn)
        try:
            found = partitioned(part, offer.counts, offer.may_have_gaps)[0].solution.labels
        except ValueError:  # The rows that are left cannot hold these clusters.
            found = np.full(len(kept), NOISE)
        agreement = adjusted_rand_matrix([labels[kept], found])[0, 1]
        return float(np.nan_to_num(agreement, nan=1)), best_jaccards(labels[kept], result.k, found)

    done: list[tuple[float, Array]] = []
    with single_threaded_blas():
        while count := _still_needed([agreement for agreement, _ in done]):
            done += run(rerun, range(len(done), len(done) + count), "rerunning")
    agreements, jaccards = map(np.array, zip(*done, strict=True))
    seen = (~np.isnan(jaccards)).sum(axis=0)
    return Reruns(agreements, np.nansum(jaccards, axis=0) / np.where(seen, seen, np.nan))


def _still_needed(agreements: list[float]) -> int:
    """Two settle it if they give the very same answer, and four if one gives another."""
    least = min(agreements, default=0)
    if len(agreements) == 2:
        return 2 * (least < _THE_SAME)
    if len(agreements) == 4:
        return 2 * (least >= _LEAST)
    return 2 * (not agreements)


def verdict_of(result: "Result") -> Verdict:
    if result.k == 1 or _is_one_population(result):
        return "none"
    agreements = result.reruns.agreements
    return "clear" if agreements.min() >= _LEAST and agreements.mean() >= _MEAN else "weak"


def _is_one_population(result: "Result") -> bool:
    """As the automatic rule has said, or would say. Lines that cross are beyond it."""
    if result.one_population is not None or result.models or result.metric_class.is_matrix:
        return bool(result.one_population)
    problem, auto = _some_rows(result)[0], criterion_named("auto")
    assert auto.resolve
    criterion, metric = auto.resolve(
        problem.rows, "cosine" if problem.metric_class.angular else "euclidean"
    )
    plain = Problem(
        problem.metric_class.flattened(problem.rows),
        1,
        criterion,
        problem.weights,
        metric,
        seed=problem.seed,
    )
    with single_threaded_blas():
        return partitioned(plain, Counts(), True)[0].k == 1


def _some_rows(result: "Result") -> tuple[Problem, Array]:
    """The call's problem on a sample that has enough of every cluster, and that sample's labels."""
    assert result.offer
    whole, (part, positions, _) = result.offer.problem(), result.excerpt
    labels, rng = np.asarray(part.labels), np.random.default_rng(whole.seed)
    size = _ROWS_IF_IT_CHOOSES if whole.criterion.choose else _ROWS
    sizes = np.bincount(labels + 1)
    shares = np.array([whole.rows.n - sum(result.sizes), *result.sizes]) / whole.rows.n
    wanted = np.maximum(
        size * shares[: len(sizes)], _ROWS_PER_CLUSTER * (np.arange(len(sizes)) > 0)
    )
    drawn = np.flatnonzero(rng.random(len(labels)) * sizes[labels + 1] < wanted[labels + 1])
    return whole.among(positions[drawn]), labels[drawn]
