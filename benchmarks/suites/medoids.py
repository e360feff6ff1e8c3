"""Medoids beside FasterPAM, on graphs with proven optima and on rows."""

import csv

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path


def graphs(data):
    """Each p-median problem: its line of `optima.csv`, and its matrix of path lengths."""
    folder = data / "pmedian"
    for case in csv.DictReader((folder / "optima.csv").read_text().splitlines()):
        i, j, cost = np.loadtxt(folder / f"{case['name']}.csv", int, delimiter=",", skiprows=1).T
        edges = coo_array((cost, (i - 1, j - 1)), shape=(int(case["n"]),) * 2)
        yield case, shortest_path(edges.tocsr(), directed=False)
