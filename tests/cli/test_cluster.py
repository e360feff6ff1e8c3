import csv
import errno
import html
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import partita as pt

QUICK = "-k 3 --criterion j_w --out out"


def written(name="out/labels.csv"):
    with open(name, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def labels(name="out/labels.csv"):
    return [row["cluster"] for row in written(name)]


def test_the_main_job(run, table, blobs):
    status, out, _ = run("cluster t.csv")
    assert status == 0
    assert out.startswith("3 clusters in 120 rows of t.csv.")
    assert re.search(r"1 +40 +33% +[01]\.\d\d solid +kind: oak \(100%\), high x", out)
    assert "Used as number: x, y, z" in out
    assert "Left out (date: years): year" in out
    assert sorted(os.listdir("t-clusters")) == [
        "labels.csv",
        "model.npz",
        "profiles.xlsx",
        "report.html",
    ]
    rows = written("t-clusters/labels.csv")
    assert [{name: row[name] for name in table.columns} for row in rows] == written("t.csv")
    assert [int(row["cluster"]) for row in rows] == blobs[1].tolist()
    assert all(0.5 < float(row["certainty"]) <= 1 for row in rows)


def test_json_agrees_with_the_python_call(run, table):
    answer = run(f"cluster t.csv {QUICK} --json").json
    result = pt.cluster(pt.read_table("t.csv").frame, 3, "j_w", roles="auto")
    assert (answer["k"], answer["criterion"], answer["value"]) == (3, "j_w", result.value)
    assert (answer["columns"], answer["sizes"]) == (["x", "y", "z"], [55, 40, 25])
    assert list(answer["left_out"]) == ["zip", "kind", "year"]


def test_penguins(run, shared):
    answer = run("cluster --json --out out", shared / "data" / "penguins_raw.csv").json
    assert (answer["k"], len(answer["columns"]), answer["unplaced"]) == (3, 6, 0)
    assert set(answer["columns"]) - set(answer["carrying"]) == {"sex"}
    placed = [(row["species"], row["cluster"]) for row in written() if row["cluster"]]
    assert adjusted_rand_score(*zip(*placed, strict=True)) >= 0.9


def test_a_spreadsheet_export_on_standard_input(run, monkeypatch):
    content = b"id;x\n100;0,5\n200;10,5\n300;1,5\n400;11,5\n500;2,5\n600;12,5\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    outcome = run("cluster - -k 2 --criterion j_w --json --out out")
    assert outcome.json["value"] == pytest.approx(4)
    assert re.search("Left out.*: id", outcome.err)
    assert labels() == list("010101")
    assert written()[0]["x"] == "0,5"


def test_rows_with_gaps_are_placed_and_none_is_dropped(run, table):
    with open("t.csv", "a") as file:
        file.write("9,,,1,oak,2007\n,NA,,2,oak,2007\n")
    assert run(f"cluster t.csv {QUICK}").status == 0
    assert labels()[-2:] == ["1", ""]


def test_no_clusters_is_an_answer(run):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(200, 3)))
    assert run("cluster noise.npy --out out").out.startswith("No clusters in 200 rows")
    assert set(labels()) == {"0"}


def test_a_survey_is_clustered_on_its_answers(run):
    rng = np.random.default_rng(0)
    groups = np.arange(120) % 2
    said = {
        f"q{q}": np.where((groups == q % 2) ^ (rng.random(120) < 0.05), "yes", "no")
        for q in range(7)
    }
    pl.DataFrame({"age": rng.integers(18, 80, 120), **said}).write_csv("survey.csv")
    assert run("cluster survey.csv -k 2 --out out").status == 0
    assert adjusted_rand_score(groups, labels()) > 0.9
    pl.DataFrame({"age": [30], **{q: ["YES" if int(q[1]) % 2 else "no"] for q in said}}).write_csv(
        "new.csv"
    )
    assert run("predict out/model.npz new.csv --out new").status == 0
    assert labels("new/labels.csv") == [labels()[1]]


def test_weights_and_ranges(run, table):
    table.with_columns(w=2).write_csv("w.csv")
    once = run(f"cluster t.csv {QUICK} --json").json
    twice = run(f"cluster w.csv {QUICK} --json --weights w --overwrite").json
    assert twice["value"] == pytest.approx(2 * once["value"])
    assert run("cluster t.csv -k 4-5 --json").json["k"] in (4, 5)


def test_formulas_stay_text_and_an_earlier_cluster_column_stays(run, table):
    notes = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-1,5", "-", "plain", "\t=1"] * 15
    table.with_columns(cluster=pl.lit("mine"), **{"=note": pl.Series(notes)}).write_csv("t.csv")
    assert run(f"cluster t.csv {QUICK}").status == 0
    safe = ["'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", "-1,5", "-", "plain", "'\t=1"]
    assert [row["'=note"] for row in written()[:8]] == safe
    assert (written()[0]["cluster_input"], written()[0]["cluster"]) == ("mine", "0")


def test_any_parquet_column_is_written_back(run, table):
    extras = {"tags": pl.lit(["a"]), "raw": pl.lit(b"\xff"), "wait": pl.duration(days=1)}
    table.with_columns(**extras, code=pl.lit("=1").cast(pl.Categorical)).write_parquet("t.parquet")
    assert run(f"cluster t.parquet {QUICK}").status == 0
    assert [written()[0][name] for name in (*extras, "code")] == ['["a"]', "ff", "P1D", "'=1"]


def test_names_cannot_rewrite_the_screen(run, table):
    table.rename({"x": "\x1b[2Jx"}).write_csv("t.csv")
    outcome = run(f"cluster t.csv {QUICK}")
    assert "[2Jx" in outcome.out
    assert "\x1b" not in outcome.out + outcome.err


def test_earlier_results_and_the_input_are_safe(run, table, monkeypatch):
    run(f"cluster t.csv {QUICK}")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert "--overwrite" in run(f"cluster t.csv {QUICK}").err
    assert "is the input" in run(f"cluster out/labels.csv {QUICK} --overwrite").err

    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pt.Clustering, "save", full_disk)
    assert "No space left" in run("cluster t.csv -k 2 --criterion j_w --out out --overwrite").err
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_the_reports_command_repeats_the_run_and_names_no_folder(run, table, tmp_path):
    options = "-k 4 --criterion j_w --exclude z --as year=number --seed 3 --header"
    first = run(f"cluster {options} --json --out", tmp_path / "out", tmp_path / "t.csv").json
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert tmp_path.name not in page
    command = html.unescape(re.search("<pre>partita (.*)</pre>", page)[1])
    again = run(f"{command} --json").json
    assert (again["value"], again["columns"]) == (first["value"], ["x", "y", "year"])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("cluster", "FILE or --example"),
        ("cluster absent.csv", "absent.csv: No such file"),
        ("cluster .", "differ in their columns"),
        ("cluster header.csv", "too few rows"),
        ("cluster one.csv", "too few rows"),
        ("cluster --example irs", "Did you mean 'iris'"),
        ("cluster t.csv --bogus", "--bogus"),
        ("cluster t.csv --seed x", "--seed"),
        ("cluster t.csv -k 5-2", "rising range"),
        ("cluster t.csv -k 99999", "limit of 10,000"),
        ("cluster t.csv -k 121", "120 distinct rows"),
        ("cluster t.csv --criterion j7", "unknown criterion"),
        ("cluster t.csv --columns x,q", "unknown column 'q'"),
        ("cluster t.csv --as year", "COLUMN=ROLE"),
        ("cluster t.csv --weights kind", "'kind' should hold numbers"),
        ("cluster t.csv --out t.csv", "is a file"),
        ("score t.csv", "--labels"),
        ("score t.csv --labels kid", "Did you mean 'kind'"),
        ("score t.csv --labels kind --indices adjusted_rand", "--truth"),
        ("sweep t.csv --labels kind -k 2-3", "do not apply"),
        ("predict t.csv t.csv", "not a partita model"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(run, table, command, cause):
    Path("header.csv").write_text("x,y\n")
    Path("one.csv").write_text("x,y\n1,2\n")
    status, out, err = run(command)
    assert (status, out) == (2, "")
    (line,) = [line for line in err.splitlines() if not line.startswith("note:")]
    assert cause in line
    assert sorted(os.listdir()) == ["header.csv", "one.csv", "t.csv"]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "partita", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))


def test_help_imports_nothing_heavy():
    out, modules = imported_by("--help")
    assert "cluster" in out
    assert "typer" in modules
    assert not modules & {"numpy", "numba", "polars", "matplotlib"}


def test_the_example_runs_without_importing_what_scikit_learns_tree_never_uses(tmp_path):
    out, modules = imported_by("cluster", "--example", "iris", "--out", str(tmp_path))
    assert "clusters in 150 rows of iris" in out
    assert not modules & {"pandas.core", "scipy.stats._stats_py", "sklearn.neighbors._base"}
    assert "sklearn.tree._classes" in modules


@pytest.mark.xfail(strict=True, reason="the rules' tree is grown in the command's own process")
def test_the_example_runs_without_importing_scikit_learn(tmp_path):
    out, modules = imported_by("cluster", "--example", "iris", "--out", str(tmp_path))
    assert "clusters in 150 rows of iris" in out
    assert not {name.partition(".")[0] for name in modules} & {"sklearn", "pandas"}


def test_what_the_command_puts_off_importing_still_works():
    script = """
from partita.cli.startup import start_lean
start_lean()
import sklearn.tree, scipy.stats, pandas
from numpy.testing import assert_equal
from sklearn.neighbors import KDTree
assert_equal(scipy.stats.norm.cdf(0), 0.5)
assert not hasattr(scipy.stats, "absent")
assert KDTree(pandas.DataFrame([0.0, 3.0])).query([[2.0]])[1] == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_reruns_in_forked_processes_give_the_same_answer(run, table):
    arguments = "cluster t.csv -k 5 --json --overwrite"
    command = [sys.executable, "-m", "partita", *arguments.split()]
    assert subprocess.check_output(command, text=True) == run(arguments).out


def test_compiling_is_announced_once(capsys):
    import numba

    from partita.cli.terminal import working

    first, second = numba.njit(lambda x: x + 1), numba.njit(lambda x: x + 2)
    for notices in (1, 0):
        with working():
            first(1), second(1)
        assert capsys.readouterr().err.count("Compiling") == notices
