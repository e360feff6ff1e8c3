"""Distances and centres, straight from their definitions."""

import math
from itertools import combinations

import numpy as np


def table(measure, X, Y):
    return np.array([[measure(x, y) for y in Y] for x in X], float)


def matching(name, x, y):
    a, one, e = (int(np.sum(x + y == count)) for count in (2, 1, 0))
    if name == "kulzinsky":
        return a / one if one else math.inf
    if a + one == 0 and name in ("tanimoto", "dice", "dice_half"):
        return 0.5 if name == "dice_half" else 1.0
    return {
        "tanimoto": lambda: a / (a + one),
        "rao": lambda: a / len(x),
        "simple_matching": lambda: (a + e) / len(x),
        "dice": lambda: 2 * a / (2 * a + one),
        "dice_half": lambda: a / (2 * a + one),
    }[name]()


def gower(records):
    """Between lists of numbers, text and None."""
    columns = [
        [cell for cell in column if cell is not None] for column in zip(*records, strict=True)
    ]

    def unlikeness(x, y, column):
        if isinstance(x, str) or x == y:
            return float(x != y)
        return abs(x - y) / (max(column) - min(column))

    def distance(one, other):
        cells = zip(one, other, columns, strict=True)
        terms = [unlikeness(x, y, column) for x, y, column in cells if None not in (x, y)]
        return sum(terms) / len(terms) if terms else 1.0

    return table(distance, records, records)


def centre_cost(distances, labels, by_median=False):
    """The sum of distances to each cluster's medoid or median centre."""
    total = 0.0
    for label in set(labels.tolist()) - {-1}:
        block = distances[np.ix_(labels == label, labels == label)]
        total += min((np.median(line) * by_median, line.sum()) for line in block)[1]
    return total


def least_medoid_cost(distances, k):
    choices = combinations(range(len(distances)), k)
    return min(distances[list(medoids)].min(axis=0).sum() for medoids in choices)
