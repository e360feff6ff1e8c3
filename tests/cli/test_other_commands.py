import re
import sys
from pathlib import Path

import polars as pl
import pytest

import partita as pt
from partita.cli import terminal
from partita.indices.registry import all_indices

without_kind = pytest.mark.parametrize(
    "model", [pytest.param("", id="default"), "--exclude kind"], indirect=True
)


@pytest.fixture
def model(run, table, request):
    assert run(f"cluster t.csv --out out {getattr(request, 'param', '')}").status == 0
    return "out/model.npz"


@without_kind
def test_predict_matches_columns_by_name(run, table, model, blobs):
    table.select("z", "year", "y", X="x").write_csv("new.csv")
    assert run(f"predict {model} new.csv --json").json["sizes"] == [55, 40, 25]
    assert pl.read_csv("new-predicted/labels.csv")["cluster"].to_list() == blobs[1].tolist()
    assert Path("new-predicted/labels.csv").read_text().startswith("z,year,y,X,cluster,")


@without_kind
def test_predict_flags_far_rows(run, model):
    Path("new.csv").write_text("x,y,z\n9,1,0\n900,1,0\nNA,NA,NA\n")
    assert "1 row lies far" in run(f"predict {model} new.csv --out new").out
    assert pl.read_csv("new/labels.csv")["far"].to_list() == [False, True, None]


@without_kind
def test_predict_takes_one_row_and_names_missing_columns(run, model):
    Path("one.csv").write_text("x,y,z\n09,1,0\n")
    assert run(f"predict {model} one.csv --json").json["sizes"] == [0, 1, 0]
    Path("short.csv").write_text("y,w\n1,2\n")
    assert (
        "short.csv lacks columns that the model needs: x, z"
        in run(f"predict {model} short.csv").err
    )


def test_predict_says_that_it_did_without_a_category(run, model):
    Path("one.csv").write_text("x,y,z\n9,1,0\n")
    assert "The rows lack column 'kind'" in run(f"predict {model} one.csv").err
    with pytest.warns(UserWarning, match="The rows lack column 'kind'"):
        assert pt.load(model).predict(pl.read_csv("one.csv")).tolist() == [1]


def test_predict_with_a_model_from_an_array(run, table, blobs):
    pt.cluster(blobs[0], 3, "j_w").save("m.npz")
    table.select("x", "y", "z", "kind").write_csv("new.csv")
    assert run("predict m.npz new.csv --json").json["sizes"] == [55, 40, 25]


def test_score(run):
    rows = "0,a,p\n1,a,p\n2,a,p\n10,b,q\n11,b,q\n12,b,q\n60,-1,q\n5,,q\n,a,p\n"
    Path("t.csv").write_text("x,found,known\n" + rows)
    outcome = run("score t.csv --labels found --truth known --json")
    scores = outcome.json["scores"]
    assert scores["silhouette"] == pytest.approx(0.8656566)
    assert scores["calinski_harabasz"] == pytest.approx(150)
    assert scores["adjusted_rand"] == 1
    assert outcome.json["coverage"] == pytest.approx(6 / 7)
    assert "2 rows with a missing value or label" in outcome.err
    assert re.search(r"dunn +4 +higher", run("score t.csv --labels found --indices dunn").out)


def test_no_column_of_distances_is_taken_for_an_identifier(run):
    rows = (f"{i},{','.join(str(abs(i - j)) for j in range(6))},{i // 3}\n" for i in range(6))
    Path("d.csv").write_text(",a,b,c,d,e,f,g\n" + "".join(rows))
    answer = run("score d.csv --labels g --metric precomputed --indices dunn --json").json
    assert (answer["columns"], answer["scores"]) == (list("abcdef"), {"dunn": 0.5})


def test_an_undefined_score_is_null_with_a_reason(run):
    Path("t.csv").write_text("x,g\n0.5,1\n1.5,1\n4,1\n")
    answer = run("score t.csv --labels g --indices silhouette,j_w --json").json
    assert answer["scores"] == {"silhouette": None, "j_w": pytest.approx(6.5)}
    assert list(answer["reasons"]) == ["silhouette"]


def test_scoring_written_labels_uses_the_same_columns(run, model):
    assert run("score out/labels.csv --labels cluster --json").json["columns"] == ["x", "y", "z"]


def test_sweep(run, table):
    answer = run("sweep t.csv -k 2-5 --indices silhouette,calinski_harabasz --json").json
    assert (answer["k"], answer["votes"]["silhouette"]) == (3, 3)
    assert list(answer["table"]["silhouette"]) == ["2", "3", "4", "5"]
    ready = run("sweep t.csv --labels year,kind --indices silhouette").out
    assert ready.startswith("The vote goes to kind")


def test_indices_lists_the_registry(run):
    names = {entry.name for entry in all_indices()}
    assert set(run("indices --json").json["indices"]) == names
    assert names <= {line.split()[0] for line in run("indices").out.splitlines() if line}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("score t.csv --labels kind --weights zip --as zip=code", "must be numbers"),
        ("score t.csv --labels kind --indices adjusted_rand", "--truth"),
        ("score t.csv --labels kind --model out/model.npz --standardise", "--model settles"),
        ("cluster --example iris --separator tab", "do not apply to --example"),
        ("score lists.parquet --labels tags", "lists or records"),
        ("score gaps.csv --labels kind", "every row lacks"),
    ],
)
def test_options_that_cannot_be_met_are_named(run, table, model, command, cause):
    table.with_columns(tags=pl.concat_list("kind")).write_parquet("lists.parquet")
    rows = [f"{at % 7},,a" if at % 2 else f",{at % 5},b" for at in range(20)]
    Path("gaps.csv").write_text("\n".join(["x,y,kind", *rows]))
    outcome = run(command)
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_an_estimate_is_shown_with_its_interval(run, table):
    assert "95% interval" in run("score t.csv --labels kind --indices silhouette --sample 30").out


def test_a_terminal_is_shown_how_far_long_work_has_come(run, table, monkeypatch):
    monkeypatch.setattr(terminal, "_SECONDS_BEFORE_PROGRESS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    outcome = run("score t.csv --labels kind --json")
    assert "silhouette" in outcome.json["scores"]
    assert "\x1b[" in outcome.err
