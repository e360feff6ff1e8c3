import io

import numpy as np
import polars as pl
import pytest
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


def test_a_dendrogram_takes_its_clusters_colours(ax, blobs):
    X, labels = blobs[0][::4], blobs[1][::4]
    pt.plot.dendrogram(linkage(X, "ward"), ax, labels=labels, names=[NAMES[0]] * len(X))
    links = {to_hex(lines.get_color()[0]): len(lines.get_segments()) for lines in ax.collections}
    assert links == {GREY: 2} | {colour(c): n - 1 for c, n in enumerate(np.bincount(labels))}
    ax.figure.savefig(io.BytesIO(), format="png")
