import zipfile
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook
from scipy import stats

import partita as pt
from partita.report.description import Description
from partita.report.significance import holm, rank_test, share_test

DONORS = ["Ada Byron", "Li Wei", "Omar Said", "Eva Novak", "Tom Hill", "Ana Ruiz"]


@pytest.fixture
def result(blobs):
    return pt.cluster(pl.DataFrame(blobs[0], schema=["x", "y", "z"]), 3, "j_w")


def values(profile, **keys):
    return profile.filter(**keys)["value"].to_list()


def test_amounts_get_medians_and_scales_top_two_shares(blobs):
    X, labels = blobs
    rng, weights = np.random.default_rng(0), 1 + np.arange(120) % 3
    data = pl.DataFrame({"spend": rng.lognormal(labels, 1.5), "q1": rng.integers(1, 6, 120)})
    profile = pt.cluster(X, 3, "j_w", weights=weights).profile(data)
    repeated = data[np.arange(120).repeat(weights)].with_columns(own=labels.repeat(weights))
    groups = repeated.partition_by("own")
    medians = [group["spend"].median() for group in groups]
    assert values(profile, column="spend", statistic="median") == pytest.approx(medians)
    index = profile.filter(column="spend", statistic="median")["index"].to_list()
    assert index == pytest.approx([100 * each / repeated["spend"].median() for each in medians])
    top_two = [(group["q1"] >= 4).mean() for group in groups]
    assert values(profile, column="q1", statistic="top-two share") == pytest.approx(top_two)
    sizes = profile.filter(pl.col("column").is_null())
    assert values(sizes, statistic="rows") == [55, 40, 25]
    assert values(sizes, statistic="weighted share") == [len(group) / 240 for group in groups]


def test_a_worded_scale_gets_its_top_two_share(result):
    answers = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]
    data = pl.DataFrame({"q": answers * 30})
    expected = [np.mean(np.arange(120)[result.labels == c] % 4 >= 2) for c in range(3)]
    assert values(result.profile(data), statistic="top-two share") == pytest.approx(expected)


def test_the_tests_are_scipys(blobs):
    rng, labels = np.random.default_rng(0), blobs[1]
    cells = np.round(rng.normal(labels / 3))
    hits = cells > 0
    shares = np.array([hits[labels == c].mean() for c in range(3)])
    ranked, shared = (
        rank_test(cells, labels, 3, None),
        share_test(shares, hits.mean(), labels, None),
    )
    for c in range(3):
        own = labels == c
        expected = stats.mannwhitneyu(cells[own], cells[~own], use_continuity=False).pvalue
        assert ranked[c] == pytest.approx(expected)
        table = stats.contingency.crosstab(own, hits).count
        assert shared[c] == pytest.approx(stats.chi2_contingency(table, lambda_=0).pvalue)
    assert rank_test(cells, labels, 3, np.full(120, 50.0)) == pytest.approx(ranked)
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03]))
    assert adjusted == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_only_real_differences_in_unclustered_columns_are_marked(result):
    rng = np.random.default_rng(0)
    noise = {f"n{at}": rng.normal(size=120) for at in range(60)}
    noise |= {f"c{at}": rng.choice(["a", "b", "c"], 120) for at in range(20)}
    data = pl.DataFrame({**noise, "real": rng.normal(2 * result.labels)})
    profile = result.profile(data)
    assert set(profile.filter("significant")["column"]) == {"real"}
    assert profile.filter("clustered")["p_value"].is_null().all()


@pytest.mark.parametrize("with_any", [0.2, 0.05])
def test_next_to_no_debt_is_a_mark(with_any):
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [1200, 2800])
    owes = rng.random(4000) < np.where(labels, with_any, with_any / 40)
    frame = pl.DataFrame({"debt": owes * rng.lognormal(7.5, 1, 4000), "age": 1e7 * labels})
    result = pt.cluster(frame, 2, "j_w")
    assert "low debt" in [mark.phrase for mark in Description(result).portraits[1].marks]


def test_names_come_from_the_marks_and_can_be_changed(result, tmp_path):
    assert result.names[1].startswith("High x")
    assert len(set(result.names)) == 3
    renamed = result.renamed({0: "Savers"}).renamed({2: "<Young>"})
    assert renamed.names == ("Savers", result.names[1], "<Young>")
    assert renamed.labels is result.labels
    renamed.save(tmp_path / "m")
    assert pt.load(tmp_path / "m").names == renamed.names
    assert "(Savers)" in renamed.rules().text
    assert "Savers" in renamed.profile()["name"]
    renamed.report(tmp_path / "r")
    assert ">&lt;Young&gt;<" in (tmp_path / "r").read_text("utf-8")


@pytest.mark.parametrize(
    ("names", "cause"),
    [({3: "a"}, "no cluster 3"), ({0: " "}, "must be text"), ({0: "a", 1: "a"}, "several")],
)
def test_bad_names_are_refused(result, names, cause):
    with pytest.raises(ValueError, match=cause):
        result.renamed(names)


def test_a_loaded_model_profiles_new_rows(result, blobs, tmp_path):
    result.save(tmp_path / "m")
    frame = pl.DataFrame(blobs[0], schema=["x", "y", "z"])
    assert pt.load(tmp_path / "m").profile(frame).equals(result.profile())


def test_the_workbook_has_every_figure_and_no_formula(result, tmp_path):
    texts = ["=1+1", "<r>&</r>", "@SUM(A1)"]
    data = pl.DataFrame({"=cmd": np.array(texts)[result.labels]})
    options = {"data": data, "describe": "=cmd", "workbook": tmp_path / "p.xlsx"}
    result.renamed({0: "=2+2"}).report(tmp_path / "r", **options)
    book = CalamineWorkbook.from_path(tmp_path / "p.xlsx")
    assert book.get_sheet_by_name("Clusters", load_merged_cells=False).to_python()[1][:3] == [
        0,
        "=2+2",
        55,
    ]
    rows = book.get_sheet_by_name("Profiles", load_merged_cells=False).to_python()[1:]
    assert {row[1].strip() for row in rows if row[0] == "=cmd"} == {*texts, ""}
    cells = sorted(cell for row in rows for cell in row[5:])
    expected = result.profile(data).drop_nulls("column")["value"].sort().to_list()
    assert cells == pytest.approx(expected)


@pytest.mark.parametrize("heading", ["donor", "buyer", "Nom", "x7"])
@pytest.mark.parametrize("role", ["category", None])
def test_no_person_reaches_the_default_outputs(blobs, heading, role, tmp_path):
    X, labels = blobs
    people = np.array(DONORS)[2 * labels + np.arange(120) % 2]
    logins = [f"{name[:3].strip()}@example.org" for name in people]
    frame = pl.DataFrame({"x": X[:, 2], heading: people, "login": logins})
    result = pt.cluster(frame, 3, roles={heading: role} if role else "auto")
    result.report(tmp_path / "r", data=frame, workbook=tmp_path / "p.xlsx")
    book = CalamineWorkbook.from_path(tmp_path / "p.xlsx")
    sheets = [
        book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    ]
    written = f"{(tmp_path / 'r').read_text('utf-8')} {sheets} {result.names} {result.rules().sql}"
    assert not [secret for secret in (*DONORS, "example.org") if secret in written]
    result.report(tmp_path / "r", data=frame, describe=[heading])
    assert DONORS[0] in (tmp_path / "r").read_text("utf-8")


def test_free_text_marks_each_cluster_by_its_telling_words(result):
    topics = ["my card was declined", "where is the refund", "cannot reset password"]
    texts = [f"Hello, {topics[c]} {at}, ann.lee@example.org" for at, c in enumerate(result.labels)]
    described = Description(result, pl.DataFrame({"note": texts}), describe=["note"])
    found = [set(portrait.words) for portrait in described.portraits]
    assert found == [{"card", "declined"}, {"refund"}, {"cannot", "reset", "password"}]
    assert described.names()[1] == "refund"


@pytest.mark.parametrize("criterion", ["j_w", "nearest", "density"])
def test_typical_rows_lie_in_the_middle(blobs, criterion):
    X = blobs[0]
    result = pt.cluster(X, 3, criterion)
    for label, positions in result.typical(4).items():
        own = np.flatnonzero(result.labels == label)
        far = np.linalg.norm(X[own] - X[own].mean(axis=0), axis=1)
        far = pt.pairwise(X[own]).mean(axis=1) if criterion == "nearest" else far
        assert positions.tolist() == own[np.argsort(far)[:4]].tolist()


def test_rings_are_marked_by_their_spread():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    result = pt.cluster(
        pl.DataFrame(np.vstack([ring, 0.3 * ring]), schema=["x", "y"]), 2, "nearest"
    )
    assert [name.split()[0] for name in result.names] == ["Spread-out", "Middling"]


def test_two_codes_get_shares_and_no_mean(result):
    profile = result.profile(pl.DataFrame({"sex": [1, 2, 2] * 40})).filter(column="sex")
    assert set(profile["statistic"]) == {"share", "rows"}
    assert profile.filter(level="2")["overall"][0] == pytest.approx(2 / 3)


def test_renaming_repeats_no_work(result):
    assert result.renamed({0: "A"}).renamed({1: "B"}).names[:2] == ("A", "B")
    reruns = result.reruns
    assert result.renamed({0: "Savers"}).reruns is reruns


def test_a_long_tail_does_not_hide_the_amount_that_parts_the_clusters():
    rng, owns = np.random.default_rng(0), np.arange(1000) % 2
    frame = pl.DataFrame({"age": rng.normal(3 * owns), "assets": rng.lognormal(12 * owns, 1.5)})
    frame = frame.with_columns(assets=pl.col("assets") * owns)
    first, second = Description(pt.cluster(frame.select("age"), 2, "j_w"), frame).profiles
    logs = np.arcsinh(frame["assets"] / frame["assets"].filter(owns > 0).median()).to_numpy()
    labels = pt.cluster(frame.select("age"), 2, "j_w").labels
    assert (first.name, second.name) == ("age", "assets")
    assert second.separation == pytest.approx(np.corrcoef(logs, labels)[0, 1] ** 2)


def test_clusters_with_the_same_marks_are_named_by_what_parts_them():
    means = np.array([[0, 0, 0, 0], [30, 27, 2.5, 1.5], [27, 30, 2.5, -1.5]])
    X = means.repeat([300, 50, 40], axis=0) + np.random.default_rng(0).normal(size=(390, 4)) / 2
    X[:300, 2:] *= [2, 3]
    names = pt.cluster(pl.DataFrame(X, schema=[*"abcd"]), 3, "j_w").names
    assert names[1:] == ("High a, b and d", "High b and a, low d")


def test_a_column_with_no_say_is_an_aside_and_no_mark(blobs, tmp_path):
    X = blobs[0]
    result = pt.cluster(pl.DataFrame({"x": X[:, 0], "y": X[:, 1], "copy": X[:, 1]}), 3)
    (idle,) = result.describing
    portrait = Description(result).portraits[2]
    assert [mark.phrase for mark in portrait.asides] == [f"high {idle}"]
    assert idle not in {mark.phrase.split()[1] for mark in portrait.marks}
    result.report(tmp_path / "r")
    page = (tmp_path / "r").read_text("utf-8")
    assert f"no use for some of these: {idle}." in page
    assert page.count('class="bar aside"') == 1


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"data": np.zeros((120, 2))}, TypeError, "must be a frame"),
        ({"describe": "x"}, ValueError, "pass the frame as data"),
        ({"name_by": "x"}, ValueError, "pass the frame as data"),
        ({"data": pl.DataFrame({"a": [1, 2]})}, ValueError, "has 2 rows, but 120"),
        ({"data": pl.DataFrame({"a": [[1]] * 120}), "describe": "a"}, ValueError, "holds lists"),
    ],
)
def test_data_that_cannot_describe_the_rows_is_refused(result, options, error, cause, tmp_path):
    with pytest.raises(error, match=cause):
        result.report(tmp_path / "r", **options)


def test_a_workbooks_headings_stand_over_figures_with_the_same_decimals(blobs, tmp_path):
    X, labels = blobs
    data = pl.DataFrame({"debt": np.array([2.5, 340.0, 1997.0])[labels]})
    pt.cluster(X, 3, "j_w").report(tmp_path / "r", data=data, workbook=tmp_path / "p.xlsx")
    with zipfile.ZipFile(tmp_path / "p.xlsx") as book:
        styles, sheet = (
            ElementTree.fromstring(book.read(f"xl/{part}.xml"))
            for part in ("styles", "worksheets/sheet2")
        )
    looks = styles.find("{*}cellXfs")
    heading, debt = (
        [looks[int(cell.get("s"))] for cell in row] for row in sheet.find("{*}sheetData")[:2]
    )
    sides = [each.find("{*}alignment").get("horizontal") for each in heading]
    assert sides == ["left"] * 4 + ["right"] * 4
    assert len({each.get("numFmtId") for each in debt[-4:]}) == 1
