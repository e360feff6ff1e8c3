import numpy as np
import pytest
from scipy.spatial.distance import cdist

import partita as pt

MEMBERS = [[x, 0] for x in (0, 1, 2, 7, 12, 19, 40)]
A, B = [[0, 0], [2, 0], [1, 3]], [[6, 1], [8, 1], [7, 2], [7, 4]]
TO_SET = {
    "min": 3.605551275,
    "max": 36.124783736,
    "average": 11.008096953,
    "mean": 8.144110179,
    "medoid": 4.242640687,
    "median_centre": 3.605551275,
    "hyperplane": 3,
}
BETWEEN = {
    "nearest": 4.123105626,
    "single": 4.123105626,
    "farthest": 8.062257748,
    "complete": 8.062257748,
    "average": 6.359362073,
    "rms": 6.454972244,
    "centroid": 6.082762530,
    "ward": 11.263087625,
}
UNITS = pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1.7e9)])


@UNITS
@pytest.mark.parametrize("model", TO_SET)
def test_the_worked_example_of_a_row_and_a_set(model, scale, offset):
    point, members = (np.multiply(rows, scale) + offset for rows in ([[4, 3]], MEMBERS))
    assert pt.point_to_set(point, members, model) / scale == pytest.approx([TO_SET[model]])


@UNITS
@pytest.mark.parametrize("method", BETWEEN)
def test_the_worked_example_of_two_sets(method, scale, offset):
    sets = (np.multiply(rows, scale) + offset for rows in (A, B))
    assert pt.between_sets(*sets, method) / scale == pytest.approx(BETWEEN[method], rel=1e-9)


def test_distances_to_a_sphere():
    ring = 2 * np.c_[np.cos(np.arange(5)), np.sin(np.arange(5))] + 1
    assert pt.point_to_set([[1, 1], [1, 6]], ring, "hypersphere") == pytest.approx([2, 3])


def test_a_flat_sequence_is_one_point_only_if_it_cannot_be_a_column():
    assert pt.point_to_set([4, 3], MEMBERS, "hyperplane") == pytest.approx([3])
    assert pt.point_to_set([4, 3], [0, 1], "min").tolist() == [3, 2]


def test_other_metrics(blobs):
    points, members = blobs[0][:50], blobs[0][50:]
    across, within = cdist(points, members, "cityblock"), cdist(members, members, "cityblock")
    medoid = within.sum(axis=1).argmin()
    for model, expected in [("average", across.mean(axis=1)), ("medoid", across[:, medoid])]:
        assert pt.point_to_set(points, members, model, metric="l1") == pytest.approx(expected)
    assert pt.between_sets(points, members, "farthest", metric="l1") == pytest.approx(across.max())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pt.point_to_set([[4, 3]], MEMBERS, "hypersphere"), "on a line.*no circle"),
        (lambda: pt.point_to_set([[4, 3]], [[1, 1], [1, 1]], "hyperplane"), "at one point"),
        (lambda: pt.point_to_set([[4, 3]], np.empty((0, 2)), "min"), "members has no rows"),
        (lambda: pt.point_to_set([[4, 3]], A, "hyperplane", metric="l1"), "Euclidean"),
        (lambda: pt.between_sets(A, B, "median"), "order of merges"),
        (lambda: pt.between_sets(A, B, "ward", metric="manhattan"), "ward.*manhattan"),
        (lambda: pt.between_sets(A, [[1, 2, 3]], "rms"), "B has 3 columns"),
    ],
)
def test_what_has_no_distance_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
