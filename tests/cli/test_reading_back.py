"""Outputs keep every cell as written, and are read back to the same numbers."""

import csv
import datetime
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import partita as pt
from partita.data.files import parts

QUICK = "-k 2 --criterion j_w --out out"


@pytest.fixture(params=["file", "folder", "streamed"])
def route(request, monkeypatch, run):
    """Writes the lines, and gives the command's input and the name of its labels."""
    if request.param == "streamed":
        monkeypatch.setattr(parts, "_MOST_BYTES_TOGETHER", 0)

    def write(header, rows):
        Path("in").mkdir()
        cuts = [rows] if request.param == "file" else [rows[:-3], rows[-3:]]
        for at, some in enumerate(cuts):
            Path(f"in/{at}.csv").write_text("\n".join([header, *some]), encoding="utf-8")
        return ("in", "out/labels.parquet") if cuts[1:] else ("in/0.csv", "out/labels.csv")

    return write


@pytest.mark.parametrize(("second", "option"), [("{},5", ""), ("{}", "--decimal ,")])
def test_thousands_are_read_back(run, route, second, option):
    rows = [f"{4 + 3 * (at % 2)}.{100 + at * at};{second.format(at % 7)}" for at in range(20)]
    source, labels = route("mass;share", rows)
    value = run(f"cluster {source} {QUICK} {option} --json").json["value"]
    assert pt.read_table(labels).frame["mass"][:2].to_list() == [4100, 7101]
    assert pt.read_table(labels).cells["mass"][0] == "4.100"
    scores = run(f"score {labels} --labels cluster --indices j_w --json").json["scores"]
    assert scores["j_w"] == pytest.approx(value)
    assert run(f"predict out/model.npz {labels} --json").json["sizes"] == [10, 10]


def test_every_cell_is_kept(run, route):
    rows = [
        [f"{536370 + at}", "US", f"{at % 2 * 50 + at % 5}", f"-{at % 4}.5 mm"] for at in range(20)
    ]
    rows[18][:3] = "C536373", "NA", "pending"
    rows.append(["Total", "", str(sum(int(row[2]) for row in rows if row[1] == "US")), ""])
    source, labels = route("invoice,country,x,depth", [*map(",".join, rows)])
    assert run(f"cluster {source} {QUICK} --json").json["unplaced"] == 1
    back = pt.read_table(labels)
    assert back.cells[:, :3].fill_null("").rows() == [tuple(row[:3]) for row in rows]
    assert back.frame[:, :4].equals(pt.read_table(source).frame)


def test_what_pandas_and_embedders_wrote_is_written_back(run, blobs):
    india = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    frame = pd.DataFrame({"v": list(blobs[0].astype(np.float32))}, index=np.arange(120) % 3)
    frame["at"] = pd.date_range("2020-01-01", periods=120, tz=india)
    frame["quarter"] = pd.period_range("2020-04", periods=120, freq="Q")
    frame.to_parquet("t.parquet")
    for option in ("", "--columns v"):
        answer = run(f"cluster t.parquet {QUICK} --json --overwrite {option}").json
        assert answer["columns"] == ["v_0", "v_1", "v_2"]
    with open("out/labels.csv") as file:
        first = next(csv.DictReader(file))
    assert (first["at"], first["quarter"]) == ("2020-01-01T00:00:00+05:30", "2020-Q2")
    assert run("predict out/model.npz out/labels.csv --json").json["sizes"] == answer["sizes"]


def test_the_command_names_flags_and_leaves_the_users_text_alone(run):
    Path("t.csv").write_text("decimal=;y\n1,234;5\n2,500;7\n")
    assert re.search(
        r"'decimal=', row 2.*--decimal ',' or --decimal '\.'", run("cluster t.csv").err
    )
    Path("t.csv").write_text("1.5,2\n3.5,1\n9.5,4\n")
    assert "--header overrides" in run(f"cluster t.csv {QUICK}").err


def test_codes_for_a_gap(run):
    Path("t.csv").write_text("x\n1.5\n2\n99\n8\n9\n-1\n")
    assert run(f"cluster t.csv {QUICK} --missing 99,-1 --json").json["unplaced"] == 2
    assert pl.read_csv("out/labels.csv")["x"].to_list() == [1.5, 2, 99, 8, 9, -1]


def test_another_unit_is_refused(run):
    Path("t.csv").write_text("mass\n600 g\n620 g\n900 g\n")
    Path("new.csv").write_text("mass\n0.6 kg\n")
    assert run(f"cluster t.csv {QUICK}").status == 0
    assert "is in kg, but the model was fitted on g" in run("predict out/model.npz new.csv").err


def test_one_new_row_is_read_as_the_models_rows_were(run):
    rows = (f"{'4.9K' if at % 2 else 600 + at},{'x' * (at % 2)}" for at in range(12))
    Path("t.csv").write_text("\n".join(["fans,paid", *rows]))
    Path("new.csv").write_text("fans,paid\n4.9K,x\n")
    assert run(f"cluster t.csv {QUICK} --json").json["columns"] == ["fans", "paid"]
    answer = run("predict out/model.npz new.csv --json").json
    assert (answer["sizes"], answer["far"]) == ([0, 1], 0)
    with pytest.raises(ValueError, match="'fans' is in K"):
        pt.load("out/model.npz").predict(pt.read_table("new.csv").frame)


def test_overwriting_leaves_one_whole_set(run, table):
    Path("in").mkdir()
    table.write_parquet("in/t.parquet")
    run(f"cluster t.csv {QUICK}")
    assert run(f"cluster in {QUICK} --overwrite").status == 0
    assert sorted(os.listdir("out")) == [
        "labels.parquet",
        "model.npz",
        "profiles.xlsx",
        "report.html",
    ]
    assert "is the input" in run("predict out/model.npz t.csv --out out --overwrite").err
    Path("model.npz").write_bytes(Path("out/model.npz").read_bytes())
    assert "--overwrite" in run("predict model.npz t.csv --out out").err
    assert run("predict model.npz t.csv --out out --overwrite").status == 0
    assert os.listdir("out") == ["labels.csv"]
    assert run("predict model.npz t.csv --out .").status == 0
    assert Path("model.npz").exists()


def test_scoring_written_labels_says_how_to_get_the_reports_figure(run, table):
    table.with_columns(pl.col("z") * 1000).write_csv("t.csv")
    run("cluster t.csv --out out")
    raw = run("score out/labels.csv --labels cluster --json")
    assert re.search("raw units.*--model", raw.err)
    judged = run("score out/labels.csv --labels cluster --model out/model.npz --json")
    fitted = pt.cluster(pt.read_table("t.csv").frame, roles="auto", missing="place")
    silhouette = judged.json["scores"]["silhouette"]
    assert silhouette == pytest.approx(fitted.score()["silhouette"])
    assert silhouette != pytest.approx(raw.json["scores"]["silhouette"])
    assert "raw units" not in judged.err


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("-k 400", "-k 400 asks for more"),
        ("-k 3 --min-size 200", "-k 3 clusters of --min-size 200 need"),
        ("-k 3 --criterion ward --min-size 50", "--min-size 50. Try --outliers"),
        ("--min-size 0", "--min-size must be"),
        ("-k 2 --metric precomputed", "with --metric precomputed,"),
        ("-k 2 --metric jaccard", "but the table has"),
        ("-k 2 --metric minkowski -p 0", "order -p must be"),
        ("-k 2 --metric manhattan -p 3", "option '-p'"),
        ("-k 2 --metric cosine --criterion j_w -p 3", "option '-p'"),
        ("-k 2-300", "-k may offer"),
        ("--as species=ordinal", "with --as, in the form"),
        ("--criterion j_w --columns species", "use --metric gower"),
        ("--exclude sepal_length,sepal_width,petal_length,petal_width", "with --as"),
    ],
)
def test_errors_name_flags(options, advice, run):
    assert advice in run(f"cluster --example iris {options}").err


def test_prefixes_and_part_numbers_stay_as_written(route, run):
    rows = [[f"+4{at % 3}", f"1{at}E2", str(at * at)] for at in range(12)]
    source, labels = route("prefix,part,x", [*map(",".join, rows)])
    assert run(f"cluster {source} {QUICK} --columns x").status == 0
    assert pt.read_table(labels).cells[:, :2].rows() == [tuple(row[:2]) for row in rows]


@pytest.mark.parametrize("twin", ["Oak", "oak.", "ｏａｋ"])
def test_labels_that_are_spelled_almost_alike_are_named(twin, run, tmp_path):
    (tmp_path / "t.csv").write_text(f"x,kind\n1,oak\n2.5,{twin}\n8,ash\n9,ash\n", "utf-8")
    said = run("score t.csv --labels kind").err
    assert f"{twin!r}" in said
    assert "count as two labels" in said
