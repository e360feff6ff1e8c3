import io
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import partita as pt
from partita.report.style import GREY, colour

NAMES = ["$\\bad{$", "y", "z"]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def result(blobs):
    return pt.cluster(pl.DataFrame(blobs[0], schema=NAMES))


@pytest.mark.parametrize("name", sorted({*pt.plot.__all__} - {"dendrogram", "categories"}))
def test_each_plot_draws_on_the_axes_it_is_given(name, result, ax):
    assert getattr(pt.plot, name)(result, ax=ax) is ax
    assert ax.has_data()
    ax.figure.savefig(io.BytesIO(), format="png")


def test_the_projection_is_on_the_discriminant_axes(result, ax, blobs):
    drawn = np.vstack([marks.get_offsets() for marks in pt.plot.projection(result, ax).collections])
    expected = LinearDiscriminantAnalysis().fit_transform(*blobs)
    for axis in range(2):
        assert abs(np.corrcoef(drawn[:, axis], expected[:, axis])[0, 1]) == pytest.approx(1)


def test_categories(result, ax, blobs):
    with pytest.raises(ValueError, match="no categories"):
        pt.plot.categories(result, ax)
    pt.plot.categories(result, ax, data=pl.DataFrame({"tree": np.where(blobs[1], "ash", "oak")}))
    assert [text.get_text() for text in ax.texts] == ["0%", "100%", "100%", "100%", "0%", "0%"]


@pytest.mark.parametrize("given", [False, True])
def test_long_questions_and_answers_do_not_overlap(result, blobs, given):
    answers = np.array([f"an answer that goes on for rather a long time, {at}" for at in range(4)])
    data = {
        f"How satisfied were you, all in all, with the thing that we call number {at}?": answers[
            (blobs[1] + (np.arange(120) % (2 + at) == 0)) % 4
        ]
        for at in range(12)
    }
    ax = Figure(layout="constrained").subplots() if given else None
    ax = pt.plot.categories(result, ax, data=pl.DataFrame(data))
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(boxes) == 40
    assert not any(upper.overlaps(lower) for upper, lower in pairwise(boxes))
    assert all(box.x0 >= 0 and box.x1 <= ax.figure.bbox.x1 for box in boxes)
    pyplot.close("all")


def test_a_dendrogram_takes_its_clusters_colours(ax, blobs):
    X, labels = blobs[0][::4], blobs[1][::4]
    pt.plot.dendrogram(linkage(X, "ward"), ax, labels=labels, names=[NAMES[0]] * len(X))
    links = {to_hex(lines.get_color()[0]): len(lines.get_segments()) for lines in ax.collections}
    assert links == {GREY: 2} | {colour(c): n - 1 for c, n in enumerate(np.bincount(labels))}
    ax.figure.savefig(io.BytesIO(), format="png")


def test_a_dendrogram_needs_a_linkage_matrix(ax, blobs):
    with pytest.raises(ValueError, match="must be a linkage matrix"):
        pt.plot.dendrogram(blobs[0], ax)
