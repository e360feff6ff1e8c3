"""Chooses which clusters to dissolve, and the rows from which new ones grow."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, kernel


class Standing(NamedTuple):
    """Per row: its cluster, the next best, and what it costs in each (int32 and float32)."""

    labels: Array
    rivals: Array
    own_cost: Array
    rival_cost: Array


def blank_standing(labels: Array) -> Standing:
    n = len(labels)
    return Standing(labels, np.empty(n, np.int32), np.empty(n, np.float32), np.empty(n, np.float32))


def relocated(standing: Standing, weights: Array, k: int, count: int, rng: Generator) -> Array:
    """Labels in which up to `count` clusters have given up their rows and restart from one row.

    A cluster is the likelier to go the less it is missed, and to be split the higher its error.
    """
    labels = np.empty_like(standing.labels)
    luck = rng.standard_exponential(3 * k + 1)
    _relocate(standing, weights, count, luck, np.zeros((3, k)), np.zeros((3, k), np.intp), labels)
    return labels


@kernel
def _relocate(
    standing: Standing,
    weights: Array,
    count: int,
    luck: Array,
    sums: Array,
    links: Array,
    labels: Array,
) -> None:
    old, rivals, own_cost, rival_cost = standing
    k = sums.shape[1]
    loss, error, way_to_seed = sums[0], sums[1], sums[2]
    heir, votes, newcomer = links[0], links[1], links[2]
    for row in range(len(weights)):
        j = old[row]
        error[j] += weights[row] * own_cost[row]
        loss[j] += weights[row] * max(rival_cost[row] - own_cost[row], 0.0)
        # A running majority vote finds the neighbour that would take most of the rows.
        heir[j] = rivals[row] if votes[j] == 0 else heir[j]
        votes[j] += 1 if rivals[row] == heir[j] else -1

    # Some trials follow the scores closely, and some hardly at all.
    chance = luck[3 * k] / (1.0 if count == 1 else 4.0)
    for j in range(k):
        way_to_seed[j] = error[j] * np.exp(-luck[2 * k + j])
        loss[j] *= luck[j] ** chance
        error[j] /= luck[k + j] ** chance
        votes[j], newcomer[j] = 0, -1
    dissolved = votes
    for _ in range(count):
        victim, host = -1, -1
        for j in range(k):
            if (
                loss[j] < np.inf
                and not dissolved[heir[j]]
                and (victim < 0 or loss[j] < loss[victim])
            ):
                victim = j
        for j in range(k):
            if j != victim and error[j] > 0 and (host < 0 or error[j] > error[host]):
                host = j
        if victim < 0 or host < 0:
            break
        dissolved[victim], newcomer[host] = 1, victim
        loss[victim] = loss[heir[victim]] = loss[host] = np.inf
        error[victim] = error[host] = 0.0

    for row in range(len(weights)):
        j = labels[row] = old[row]
        if dissolved[j]:
            labels[row] = heir[j] if dissolved[rivals[row]] else rivals[row]
        elif newcomer[j] >= 0:
            way_to_seed[j] -= weights[row] * own_cost[row]
            if way_to_seed[j] <= 0:
                labels[row], newcomer[j] = newcomer[j], -1
