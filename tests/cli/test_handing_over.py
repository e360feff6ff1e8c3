import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import partita as pt

QUICK = "-k 3 --criterion j_w --out out"


def sheet(name):
    return (
        CalamineWorkbook.from_path("out/profiles.xlsx")
        .get_sheet_by_name(name, load_merged_cells=False)
        .to_python()
    )


def page():
    return Path("out/report.html").read_text("utf-8")


def test_described_columns_are_profiled_and_not_clustered(run, table):
    answer = run(f"cluster t.csv {QUICK} --describe z,year --json").json
    assert answer["columns"] == ["x", "y"]
    clustered = {row[0]: row[3] for row in sheet("Profiles")[1:]}
    assert clustered == {"x": "yes", "y": "yes", "z": "no", "year": "no", "kind": "no"}
    assert {row[0] for row in sheet("Tests")[1:]} == {"z", "year", "kind"}


def test_weighted_sizes_stand_beside_the_others(run, table):
    table.with_columns(w=pl.when(pl.col("kind") == "yew").then(3.8).otherwise(1)).write_csv("t.csv")
    out = run(f"cluster t.csv {QUICK} --weights w").out
    assert re.search(r"share +weighted.*\n.*\n.*\n +2 +25 +21% +50%", out)
    assert "<b>50%</b> weighted" in page()
    assert sheet("Clusters")[3][2:5] == pytest.approx([25, 25 / 120, 0.5])


@pytest.mark.parametrize("source", ["t.csv", "parts"])
def test_names_carry_everywhere_without_clustering_again(run, table, source):
    table = table.with_columns(cluster_name=pl.lit('mine, "too"\n'))
    Path("parts").mkdir()
    for path in ("t.csv", "parts/a.csv"):
        table.write_csv(path)
    path = Path(run(f"cluster {source} {QUICK} --json").json["files"]["labels"])
    read = pl.read_parquet if source == "parts" else lambda p: pl.read_csv(p, infer_schema=False)
    before, figures = read(path), sheet("Profiles")[1:]
    assert run("rename out 0=First 1=<b>&").status == 0
    names = run("rename out --json", "0==Young savers").json["names"]
    assert names[:2] == ["=Young savers", "<b>&"]
    assert list(pt.load("out/model.npz").names) == names
    after = read(path)
    assert after.drop("cluster_name").rows() == before.rows()
    first = "=Young savers" if source == "parts" else "'=Young savers"
    assert after["cluster_name"].to_list() == np.repeat([first, *names[1:]], [55, 40, 25]).tolist()
    assert page().count(">=Young savers<") > 2
    assert "&lt;b&gt;&amp;" in page()
    assert ">First<" not in page()
    assert (sheet("Profiles")[0][5], sheet("Profiles")[1:]) == ("0: =Young savers", figures)
    assert "=Young savers" in run("predict out/model.npz t.csv --out new").out
    predicted = pl.read_csv("new/labels.csv")
    assert predicted["cluster_name"][60] == "<b>&"
    results = ["cluster", "cluster_name", "certainty"]
    for written in (after, predicted):
        assert written.columns[written.columns.index("cluster") :][:3] == results


def test_renaming_keeps_headings_that_look_like_patterns(run):
    Path("t.csv").write_text("*,^c.*$\n" + "".join(f"{x},{x % 7}\n" for x in range(40)))
    assert run(f"cluster t.csv {QUICK}").status == run("rename out 0=Low").status == 0
    headings = Path("out/labels.csv").read_text().splitlines()[0]
    assert headings == "*,^c.*$,cluster,cluster_name,certainty"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("rename out 7=A", "no cluster 7"),
        ("rename out Savers", "NUMBER=NAME"),
        ("rename elsewhere 0=A", "no model.npz"),
        ("cluster t.csv --keep two", "--keep takes"),
        ("cluster t.csv --describe q", "unknown column 'q'"),
        ("cluster t.csv --name-by q", "'q'"),
    ],
)
def test_a_bad_request_changes_nothing(run, table, command, cause):
    run(f"cluster t.csv {QUICK}")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    outcome = run(command)
    assert (outcome.status, cause in outcome.err) == (2, True)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize(
    ("part", "old", "new"),
    [
        ("xl/worksheets/sheet2.xml", "<v>", "<f>1+1</f><v>"),
        ("xl/worksheets/sheet1.xml", 'width="44', 'width="20'),
        ("xl/styles.xml", "<b/>", "<i/>"),
        ("xl/workbook.xml", '"Notes"', '"Mine"'),
        ("xl/comments1.xml", "", "<comments/>"),
    ],
)
def test_renaming_never_loses_edits_to_the_workbook(run, table, part, old, new):
    run(f"cluster t.csv {QUICK}")
    with zipfile.ZipFile("out/profiles.xlsx") as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    parts[part] = parts.get(part, "").replace(old, new, 1)
    with zipfile.ZipFile("out/profiles.xlsx", "w") as book:
        for name, text in parts.items():
            book.writestr(name, text)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    outcome = run("rename out 0=First")
    assert (outcome.status, "profiles.xlsx has been edited" in outcome.err) == (2, True)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    Path("out/profiles.xlsx").rename("mine.xlsx")
    assert run("rename out 0=First").status == 0


def test_odd_text_and_numbers_are_not_taken_for_edits(run, table):
    odd = [" padded ", "a\r\nb", "_x0041_", "<r>x</r>", "bell\x07", "日本"]
    table.with_columns(note=pl.Series(odd * 20), tiny=pl.col("z") * 1e-300).write_parquet(
        "t.parquet"
    )
    run(f"cluster t.parquet {QUICK} --describe note,tiny --details")
    assert [run(f"rename out 0={name}").status for name in ("_x0042_", "B")] == [0, 0]


def test_members_and_the_whole_tree_are_shown_only_by_name(run, table):
    run("cluster t.csv -k 3 --criterion ward --out out")
    assert "The whole tree" in page()
    assert "00117" not in page()
    out = run("cluster t.csv -k 3 --criterion ward --out out --overwrite --name-by zip").out
    typical = pt.cluster(table.select("x", "y", "z"), 3, "ward").typical(1)[1][0]
    assert f"Typical of 1: {typical:05}" in out
    assert {page().count(f">{code}<") for code in table["zip"]} == {2}


def test_further_columns_beside_the_labels(run, table):
    run("cluster t.csv -k 2-4 --criterion j_w --out out --keep 2,6 --probabilities")
    written = pl.read_csv("out/labels.csv")
    result = pt.cluster(table.select("x", "y", "z"), range(2, 5), "j_w")
    assert written["cluster_k2"].to_list() == result.alternatives[2].labels.tolist()
    assert written["cluster_k6"].n_unique() == 6
    shares = written.select("^probability_.$").to_numpy()
    assert shares == pytest.approx(result.probabilities(), abs=1e-3)
    assert "Side by side" in page()
    again = run("cluster out/labels.csv -k 3 --criterion j_w --json").json
    assert again["columns"] == ["x", "y", "z"]


def test_predict_says_what_has_changed(run, table):
    run(f"cluster t.csv {QUICK}")
    table.with_columns(pl.col("x") * 1000, z=None).write_csv("new.csv")
    outcome = run("predict out/model.npz new.csv")
    assert "Column 'x' has changed scale: its values are about 1,000 times larger" in outcome.err
    assert "Column 'z' has gone blank" in outcome.err
    assert re.search(r"share +when fitted.*\n +0 +\d+ +\d+% +46%", outcome.out)
    assert run("predict out/model.npz t.csv --json").json["notices"] == []


def test_units_are_spoken_of_in_flags(run, table):
    table.with_columns(pl.col("z") * 1000).write_csv("t.csv")
    for command in (f"cluster t.csv {QUICK}", "score t.csv --labels kind", "sweep t.csv -k 2-3"):
        assert "use --standardise" in run(command).err
        assert "--standardise" not in run(f"{command.replace(' out', ' o2')} --standardise").err
    assert "use --standardise" in page()


def test_a_sweep_under_auto_is_judged_as_clustered(run, table):
    table.with_columns(pl.col("z") * 1000).write_csv("wide.csv")
    plain, stretched = (
        run(f"sweep {name} --criterion auto -k 2-4 --json").json for name in ("t.csv", "wide.csv")
    )
    assert stretched["k"] == 3
    assert stretched["table"]["silhouette"] == pytest.approx(plain["table"]["silhouette"])


def test_haversine_finds_its_own_columns(run, table):
    places = table.rename({"x": "lon", "y": "lat"})
    places.with_columns((pl.col("lon") + 360) % 360 - 180).write_csv("t.csv")
    assert "--metric haversine" in run(f"cluster t.csv {QUICK}").err
    answer = run("cluster t.csv --metric haversine -k 3 --json").json
    assert (answer["columns"], answer["sizes"]) == (["lon", "lat"], [55, 40, 25])


def test_predict_counts_the_answers_that_the_model_has_not_seen(run, table):
    assert run("cluster t.csv -k 3 --out out --columns x,y,kind").status == 0
    kinds = ["elm"] * 4 + [None] * 3 + table["kind"].to_list()[7:]
    table.with_columns(kind=pl.Series(kinds)).write_csv("new.csv")
    assert "'kind' has 4 answers new to the model" in run("predict out/model.npz new.csv").err
