"""What results show of themselves at a prompt and in a notebook."""

import partita as pt


def test_each_result_shows_its_figures(blobs):
    X, labels = blobs
    result = pt.cluster(X, range(2, 5), "j_w")
    scatter, stability = pt.scatter(X, labels), pt.stability(X, result)
    assert "eigenvalues" in repr(scatter)
    assert "<table" in scatter._repr_html_()
    assert "<table" in stability._repr_html_()
    assert not stability.dissolved.any()
    assert all(str(k) in repr(result.alternatives) for k in result.alternatives)
    assert repr(result.rules()) == result.rules().text
    assert repr(result.drift(X)).startswith("Drift: ")
