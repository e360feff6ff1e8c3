"""Swaps medoids for candidates, with the outcome of every possible swap kept in a table.

If row u is at distance D from candidate c, and d1 and d2 from its two nearest medoids, then after
c replaces medoid m the row costs min(D, d1), or min(D, d2) if m was its nearest. So the total is
`table[k, c] + table[m, c]`: the last line sums min(D, d1) over all rows, and line m sums the
difference over the rows of m. A swap changes only the terms of the rows whose two nearest medoids
change (Resende and Werneck), and each such row updates whole lines, on vector instructions.
"""

from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel

# A smaller share of the cost could be rounding in the table.
_LEAST_GAIN = 1e-10
#: Random numbers that one kick takes.
KICK_DRAWS = 8


class State(NamedTuple):
    """`matrix` has a line per row and a column per candidate. `medoids` are such columns."""

    matrix: Array
    weights: Array
    medoids: Array
    #: Which candidates may not be swapped in.
    barred: Array
    #: Each row's nearest and second nearest medoid, and its distances from them.
    slots: Array
    gaps: Array
    table: Array


def improved(matrix: Array, weights: Array, medoids: Array, kicks: Array) -> tuple[Array, float]:
    """Descends from `medoids`, then tries a kick for each line of random numbers in `kicks`."""
    (n, candidates), k = matrix.shape, len(medoids)
    state = State(
        matrix,
        weights,
        medoids.astype(np.intp),
        np.zeros(candidates),
        np.empty((2, n), np.intp),
        np.empty((2, n), matrix.dtype),
        np.zeros((k + 1, candidates)),
    )
    return state.medoids, _search(state, kicks, np.empty(k, np.intp))


@kernel
def add_terms(matrix: Array, weights: Array, slots: Array, gaps: Array, table: Array) -> None:
    """Adds the terms of all rows of `matrix` to the table."""
    k = table.shape[0] - 1
    for row in range(matrix.shape[0]):
        slot, first, second, weight = slots[0, row], gaps[0, row], gaps[1, row], weights[row]
        for column in range(matrix.shape[1]):
            distance = matrix[row, column]
            kept = np.float64(min(distance, first))
            table[k, column] += weight * kept
            table[slot, column] += weight * (min(distance, second) - kept)


@kernel
def _search(state: State, kicks: Array, best: Array) -> float:
    matrix, weights, medoids, barred, slots, gaps, table = state
    for row in range(matrix.shape[0]):
        slots[0, row], slots[1, row], gaps[0, row], gaps[1, row] = _nearest_two(
            matrix, row, medoids
        )
    for medoid in medoids:
        barred[medoid] = np.inf
    add_terms(matrix, weights, slots, gaps, table)
    least = _descend(state)
    for kick in range(kicks.shape[0]):
        for slot in range(medoids.size):
            best[slot] = medoids[slot]
        slot, candidate = _chosen_kick(state, kicks[kick])
        if slot < 0:
            continue
        # The medoid that leaves is barred for a while, or the first swap would bring it back.
        leaver = medoids[slot]
        _swap(state, slot, candidate)
        barred[leaver] = np.inf
        _descend(state)
        barred[leaver] = 0.0
        cost = _descend(state)
        if cost <= least:
            least = cost
        else:
            _restore(state, best)
    return least


@kernel
def _chosen_kick(state: State, draws: Array) -> tuple[int, int]:
    """The least harmful swap for any of a few random candidates."""
    table, k = state.table, state.medoids.size
    least, chosen_slot, chosen = np.inf, -1, -1
    for draw in range(1, 2 + int(draws[0] * (draws.size - 1))):
        candidate = int(draws[draw] * table.shape[1])
        for slot in range(k):
            cost = table[k, candidate] + table[slot, candidate] + state.barred[candidate]
            if cost < least:
                least, chosen_slot, chosen = cost, slot, candidate
    return chosen_slot, chosen


@kernel
def _restore(state: State, wanted: Array) -> None:
    medoids = state.medoids
    for slot in range(medoids.size):
        if medoids[slot] != wanted[slot]:
            _swap(state, slot, wanted[slot])
    # A medoid that had only changed slots was unbarred on leaving the second of them.
    for medoid in medoids:
        state.barred[medoid] = np.inf


@kernel
def _descend(state: State) -> float:
    """Gives each medoid in turn its best replacement, until none gains. Returns the cost."""
    table, barred, k = state.table, state.barred, state.medoids.size
    cost = _cost(state.weights, state.gaps)
    slot, idle = int(np.intp(0)), 0
    while idle < k:
        idle += 1
        bound, gains = cost * (1 - _LEAST_GAIN), 0
        for column in range(table.shape[1]):
            gains += table[k, column] + table[slot, column] + barred[column] < bound
        if gains:
            leaver = candidate = state.medoids[slot]
            for column in range(table.shape[1]):
                outcome = table[k, column] + table[slot, column] + barred[column]
                if outcome < bound:
                    bound, candidate = outcome, column
            _swap(state, slot, candidate)
            before, cost = cost, _cost(state.weights, state.gaps)
            if cost < before:
                idle = 1
            else:  # Only rounding promised a gain.
                _swap(state, slot, leaver)
                cost = before
        slot = slot + 1 if slot + 1 < k else 0
    return cost


@kernel
def _cost(weights: Array, gaps: Array) -> float:
    total = 0.0
    for row in range(weights.size):
        total += weights[row] * gaps[0, row]
    return total


@kernel
def _nearest_two(matrix: Array, row: int, medoids: Array) -> tuple[int, int, Any, Any]:
    nearest = runner_up = 0
    first = second = np.float32(np.inf)
    for slot in range(medoids.size):
        distance = matrix[row, np.uintp(medoids[slot])]
        if distance < first:
            nearest, runner_up, first, second = slot, nearest, distance, first
        elif distance < second:
            runner_up, second = slot, distance
    return nearest, runner_up, first, second


@kernel
def _swap(state: State, slot: int, candidate: int) -> None:
    matrix, weights, medoids, barred, slots, gaps, table = state
    k = medoids.size
    barred[medoids[slot]] = 0.0
    barred[candidate] = np.inf
    medoids[slot] = candidate
    for row in range(matrix.shape[0]):
        arrival = matrix[row, np.uintp(candidate)]
        old_slot, old_first, old_second = slots[0, row], gaps[0, row], gaps[1, row]
        if old_slot == slot or slots[1, row] == slot:
            new_slot, runner_up, first, second = _nearest_two(matrix, row, medoids)
        elif arrival >= old_second:
            continue
        elif arrival < old_first:
            new_slot, runner_up, first, second = slot, old_slot, arrival, old_first
        else:
            new_slot, runner_up, first, second = old_slot, slot, old_first, arrival
        slots[0, row], slots[1, row], gaps[0, row], gaps[1, row] = (
            new_slot,
            runner_up,
            first,
            second,
        )
        weight = weights[row]
        if new_slot == old_slot and first == old_first:
            for column in range(matrix.shape[1]):
                distance = matrix[row, column]
                change = np.float64(min(distance, second)) - min(distance, old_second)
                table[new_slot, column] += weight * change
            continue
        for column in range(matrix.shape[1]):
            distance = matrix[row, column]
            kept = np.float64(min(distance, old_first))
            table[k, column] += weight * (min(distance, first) - kept)
        for column in range(matrix.shape[1]):
            distance = matrix[row, column]
            kept = np.float64(min(distance, old_first))
            table[old_slot, column] -= weight * (min(distance, old_second) - kept)
        for column in range(matrix.shape[1]):
            distance = matrix[row, column]
            kept = np.float64(min(distance, first))
            table[new_slot, column] += weight * (min(distance, second) - kept)
