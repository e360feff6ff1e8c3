import html
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples

import partita as pt
from partita.report import figures, marks, plots, words
from partita.report.examination import Brief, Examination, gather_findings
from partita.report.naming import renamed_page

NAMES = ["</text><script>alert(1)</script>", "$\\frac{a$ & 客户年龄", "very_long_" * 15]


@pytest.fixture
def page(tmp_path):
    def page(result, **options):
        result.report(tmp_path / "report.html", **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return page


def many_blobs(n, k, d=3):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)) + 20 * rng.normal(size=(k, d))[np.arange(n) % k]


def test_profiles_match_their_definitions(blobs):
    X, _ = blobs
    X = X + np.array([1.7e9, 0, 0])
    X[::7, 1] = np.nan
    weights = 1.0 + np.arange(len(X)) % 3
    result = pt.cluster(X, 3, "j_w", weights=weights, missing="place")
    profiles = Examination(result).profiles
    assert len(profiles) == 3
    for profile in profiles:
        column = X[:, int(profile.name[-1])]
        known = ~np.isnan(column)
        cells, labels = (
            np.repeat(a[known], weights[known].astype(int)) for a in (column, result.labels)
        )
        groups = [cells[labels == label] for label in range(3)]
        assert profile.line("mean").values == pytest.approx([g.mean() for g in groups], rel=1e-12)
        assert profile.spreads == pytest.approx([group.std() for group in groups])
        within = sum(len(group) * group.var() for group in groups)
        assert profile.separation == pytest.approx(1 - within / len(cells) / cells.var())


def test_categories_fall_across_clusters(blobs):
    X, labels = blobs
    data = pl.DataFrame(
        {"tree": np.where(labels == 0, "oak", np.where(np.arange(120) % 5, "ash", "yew"))}
    )
    (tree,) = (p for p in Examination(pt.cluster(X, 3, "j_w"), data).profiles if p.levels)
    assert (tree.levels, tree.used) == (("ash", "oak", "yew"), False)
    shares = np.array([line.values for line in tree.lines])
    assert shares == pytest.approx(np.array([[0, 0.8, 0.8], [1, 0, 0], [0, 0.2, 0.2]]))


def test_silhouettes_are_exact_for_a_small_table(blobs):
    X, labels = blobs
    found = Examination(pt.cluster(X, 3, "j_w")).silhouettes
    widths = silhouette_samples(X, labels)
    assert found.means == pytest.approx([widths[labels == label].mean() for label in range(3)])
    assert (found.overall, found.sample) == (pytest.approx(widths.mean()), None)


def test_a_large_table_gives_a_small_page_with_marked_estimates(page):
    X = np.vstack([many_blobs(60_000, 30), 500 + many_blobs(6, 1)])
    result = pt.cluster(X, 31, "j_w", effort="quick")
    assert 30 in Examination(result).projection.labels
    text = page(result)
    assert len(text.encode()) < 1_000_000
    assert "(estimate)" in text


def test_users_text_stays_text(page, blobs):
    frame = pl.DataFrame(blobs[0][:, :2], schema=NAMES[:2])
    data = frame.with_columns(pl.Series("<b>", ["<img src=x>", "&lt;"] * 60))
    text = page(pt.cluster(frame, 3, "j_w"), data=data, title="<i>")
    assert not re.search("<script|<img|<i>|https?:", text)
    assert "&amp;lt;" in text
    assert NAMES[1] in [html.unescape(label) for label in re.findall("<text[^>]*>([^<]*)", text)]


def test_nothing_about_single_rows_is_shown_unless_asked_for(page, blobs):
    frame = pl.DataFrame(np.vstack([blobs[0], [777, 0, 0]]), schema=["x", "y", "z"]).with_columns(
        who=pl.Series([f"person{at}" for at in range(121)]),
        illness=pl.Series(["cold", "flu"] * 60 + ["scurvy"]),
    )
    result = pt.cluster(frame, 4, "j_w", roles="auto")
    safe, detailed = (page(result, data=frame, details=asked) for asked in (False, True))
    for secret in ("scurvy", ">777"):
        assert secret in detailed
        assert secret not in safe
    assert "flu" in safe
    assert "person1" not in safe + detailed


def test_it_is_honest_about_noise(page):
    noise = np.random.default_rng(0).normal(size=(300, 6))
    assert "<h1>No clusters in 300 rows</h1>" in page(pt.cluster(noise))
    assert "The structure is weak" in page(pt.cluster(noise, 4, "j_w"))


def test_with_no_clusters_the_page_offers_the_most_repeatable_slicing(page):
    noise = np.random.default_rng(0).normal(size=(300, 3)) * [4, 1, 1]
    result = pt.cluster(noise)
    k = next(iter(result.alternatives))
    assert f"a cut into {k} slices is the most repeatable: use k={k}." in page(result)
    assert "agrees at" not in page(result)
    assert "failed the test" in page(result)
    assert 1 not in pt.plot.evidence(result, Figure().subplots()).lines[0].get_xdata()
    assert "If you need segments" not in page(pt.cluster(noise, 1))


def test_each_answers_share_has_its_index(page, blobs):
    X, labels = blobs
    result = pt.cluster(X, 3, "j_w")
    text = page(result, data=pl.DataFrame({"kind": np.array(["a", "b", "c"])[labels]}))
    for size in result.sizes:
        assert f"100%*<small>index {100 * len(X) / size:.0f}</small>" in text


def test_three_marks_in_a_name_make_a_list():
    def portrait(*phrases):
        return marks.Portrait(tuple(marks.Mark(each, "", "", "") for each in phrases), (), (), "")

    twins = [portrait("high a", "high b and c", last) for last in ("high d", "low d")]
    assert marks.default_names(twins) == ("High a, b and c and d", "High a and b and c, low d")


def test_the_clusters_numbers_do_not_cover_each_other():
    cloud = np.random.default_rng(0).normal(size=(200, 2))
    ax = Figure().subplots()
    laid_out = Examination(pt.cluster(cloud, 2, "j_w")).projection
    plots.projection(ax, laid_out._replace(points=cloud, labels=np.arange(200) % 2))
    first, second = (np.array(text.xy) for text in ax.texts)
    assert (np.abs(first - second) / np.ptp(cloud, axis=0)).max() >= 0.06


def test_slices_of_one_gaussian_are_never_solid():
    noise = np.random.default_rng(0).normal(size=(1000, 6)) * [4, 1, 1, 1, 1, 1]
    findings = gather_findings(pt.cluster(noise, 4, "j_w"))
    assert findings.stability.min() > words.SOLID
    assert not words.solid(findings).any()
    assert "slices of one population" in words.answer(findings)[0]


def test_clear_clusters_are_not_called_weak():
    X = np.random.default_rng(0).normal(size=(900, 10))
    X[:300, 0] += 9
    X[300:600, 1] += 9
    findings = gather_findings(pt.cluster(X))
    assert findings.silhouettes.overall < 0.25
    assert findings.verdict == "clear"
    assert words.answer(findings) == ["All are solid: they come back when the rows are resampled."]


@pytest.mark.parametrize(
    ("form", "arguments", "caption"),
    [
        (lambda X: X[:, 0], {"criterion": "j_w"}, "There is one column"),
        (lambda X: np.tile(X, 50), {"criterion": "j_w"}, "First principal axis"),
        (lambda X: X * 1e-9, {"criterion": "j_w"}, "First discriminant axis"),
        (lambda X: X[::40], {"criterion": "j_w"}, "too few rows to describe"),
        (scipy.sparse.csr_array, {"criterion": "j_w"}, "First discriminant axis"),
        (lambda X: cdist(X, X), {"criterion": "medoid", "metric": "precomputed"}, "principal"),
        (lambda X: X[:, :2], {"criterion": "hyperplane"}, "lines are the fitted"),
        (lambda X: X[:, :2], {"criterion": "hypersphere"}, "circles are the fitted"),
    ],
)
def test_every_kind_of_result_has_a_page(page, blobs, form, arguments, caption):
    text = page(pt.cluster(form(blobs[0]), 3, effort="quick", **arguments))
    assert caption in text
    assert not re.search(r"[> ]nan[< %]", text)


def test_rows_without_a_cluster_are_counted_and_shapes_still_drawn(page):
    angles = np.arange(80)
    ring = np.c_[np.cos(angles), np.sin(angles)] + np.random.default_rng(0).normal(0, 0.01, (80, 2))
    X = np.vstack([ring, 3 * ring, [[9, 9], [np.nan, np.nan]]])
    result = pt.cluster(X, 2, "hypersphere", outliers=True, missing="place")
    assert sorted(sphere.radius for sphere in result.models) == pytest.approx([1, 3], abs=0.02)
    text = page(result)
    assert "1 row fits no cluster (label -1). 1 row has no values, and so no label." in text
    assert "1 row had no values, and got no label. 1 row fitted no cluster" in text
    assert "circles are the fitted models" in text


def test_a_page_of_another_run_is_not_renamed(page, blobs, tmp_path):
    page(pt.cluster(blobs[0], 3, "j_w"))
    with pytest.raises(ValueError, match="of another run"):
        renamed_page(tmp_path / "report.html", ["a", "b"])


def test_many_clusters_are_abridged(page):
    result = pt.cluster(many_blobs(2000, 310, 13), 310, "j_w", effort="quick")
    assert "Only the first clusters and columns" in result._repr_html_()
    rest = sum(result.sizes[300:])
    assert f"Not listed: 10 smaller clusters, with {rest} rows." in page(result)


def test_a_loaded_model_has_a_notebook_table_but_no_report(tmp_path, blobs):
    pt.cluster(pl.DataFrame(blobs[0], schema=NAMES), 3, "j_w").save(tmp_path / "m")
    loaded = pt.load(tmp_path / "m")
    assert html.escape(NAMES[0]) in loaded._repr_html_()
    assert ">55<" in loaded._repr_html_()
    with pytest.raises(ValueError, match="holds no rows"):
        loaded.report(tmp_path / "report.html")
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (3692.4, 800, "3,692"),
        (1.7e9 + 0.5, 1, "1,700,000,000.5"),
        (2.34e-9, 1e-9, "2.3e-09"),
        (-0.01, 5, "0.0"),
    ],
)
def test_numbers_keep_the_digits_that_differ(value, spread, text):
    assert figures.rounded(value, spread) == text


def test_the_page_fits_a_phone(page, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("no chromium on the PATH")
    frame = pl.DataFrame(many_blobs(900, 30), schema=NAMES)
    text = page(pt.cluster(frame, 30, "j_w"), title=NAMES[2])
    # The page allows no scripts, so another page frames it and measures it.
    (tmp_path / "phone.html").write_text(
        f'<meta charset="utf-8"><iframe style="width:360px" srcdoc="{html.escape(text)}" onload="'
        "const d = this.contentDocument, root = d.documentElement;"
        "const drawn = [...d.querySelectorAll('svg')].filter(s => s.clientWidth > 250);"
        "document.body.textContent = [root.scrollWidth - root.clientWidth, drawn.length]"
        '"></iframe>',
        encoding="utf-8",
    )
    options = [
        "--headless",
        "--no-sandbox",
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
    ]
    command = [browser, *options, (tmp_path / "phone.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    assert "<body>0,3</body>" in dom


@pytest.mark.parametrize(
    ("stability", "said"),
    [
        ([0.9, 0.9, 0.9], "The cores of the clusters come back"),
        ([0.9, 0.5, 0.9], "Cluster 1 is doubtful"),
        ([0.5, 0.9, 0.5], "Clusters 0 and 2 are doubtful"),
        ([0.5, 0.5, 0.5], "Every cluster is doubtful"),
    ],
)
def test_a_weak_answer_names_its_doubtful_clusters(blobs, stability, said):
    clear = gather_findings(pt.cluster(blobs[0], 3, "j_w"))
    widths = clear.silhouettes._replace(overall=0.1)
    weak = replace(clear, verdict="weak", stability=np.array(stability), silhouettes=widths)
    text = " ".join(words.answer(weak))
    assert said in text
    assert ("almost as near to another cluster" in text) == ("doubtful" in said)


def test_an_amount_whose_median_is_the_usual_one_is_marked_by_its_mean(blobs):
    X, labels = blobs
    fee = np.where((labels == 2) & (np.arange(120) % 5 < 2), 900.0, 10.0)
    fee[0] = 0
    findings = gather_findings(pt.cluster(X, 3, "j_w"), Brief(pl.DataFrame({"fee": fee})))
    assert [*map(str, findings.portraits[2].asides)] == ["high fee (mean 366)"]


def test_categories_are_drawn_under_gowers_distance(blobs):
    noise = np.random.default_rng(0).normal(size=120)
    kind = np.array(["a", "b", "c"])[blobs[1]]
    frame = pl.DataFrame({"x": noise, "kind": kind, "sort": np.char.upper(kind)})
    picture = Examination(pt.cluster(frame, 3, "medoid", metric="gower")).projection
    indicators = np.eye(3)[blobs[1]] / np.sqrt(2)
    expected = PCA(2).fit_transform(np.c_[noise / noise.std() / 2, indicators, indicators])
    for axis in range(2):
        correlation = np.corrcoef(picture.points[:, axis], expected[:, axis])[0, 1]
        assert abs(correlation) == pytest.approx(1)
