import numpy as np
import pytest

import partita as pt
from partita.data.files.labelled import copy_with_names, write_labelled

ROWS = [f"shop {at},{at * at},{20 - at}" for at in range(1, 9)]


def read(tmp_path, lines):
    (tmp_path / "t.csv").write_text("\n".join(["name,x,y", *lines]))
    return pt.read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "footer",
    [
        ["Grand Total,204,124", "", "Source: ledger,,"],
        ["Total,204,124", "Average,25.5,15.5"],
        [",204,124"],
        ["all shops,204,", "Source: ledger,,"],
    ],
)
def test_totals_are_not_rows(footer, tmp_path):
    table = read(tmp_path, ROWS + footer)
    assert table.frame["x"].drop_nulls().to_list() == [at * at for at in range(1, 9)]
    assert table.cells.height == 8 + sum(map(bool, footer))
    assert table.frame["name"].count() == 8
    assert "Row 10 holds totals" in str(table.notices[0])


def test_a_large_last_row_is_a_row(tmp_path):
    assert read(tmp_path, [*ROWS, "shop 9,204,50"]).frame["x"][-1] == 204


def test_row_names_without_a_heading(tmp_path):
    (tmp_path / "t.csv").write_text('"len","wid"\n"1",3.5,1\n"2",9.5,4\n"3",2.5,4\n')
    assert pt.read_table(tmp_path / "t.csv").frame["len"].to_list() == [3.5, 9.5, 2.5]


def test_subtotals_among_the_rows(tmp_path):
    table = read(tmp_path, [*ROWS[:4], "Subtotal north,30,70", *ROWS[4:]])
    assert table.frame["x"].to_list() == [1, 4, 9, 16, None, 25, 36, 49, 64]
    assert table.cells.row(4) == ("Subtotal north", "30", "70")


@pytest.mark.parametrize(
    "footer",
    [
        ["Total,204,124", "Average,25.5,15.5", "Min,1,12", "Max,64,19"],
        ["Count,8,8", "Median,20.5,15.5", "Mean,26,15.5", "Std. dev.,22.6,2.4"],
        ["Minimum,1,12", "Maximum,64,19"],
        ["TOTAL,204,15.5"],
        ["Averages,25.5,15.5", "Highest,64,19", "Lowest,1,12"],
        ["Mean,25.5,15.5", "SEM,8,0.87", "Q1,7.75,13.75"],
        ["Media,25.5,15.5", "Mínimo,1,12", "Máximo,64,19"],
    ],
)
def test_a_block_of_summaries(footer, tmp_path):
    frame = read(tmp_path, ROWS + footer).frame
    assert frame["x"].to_list() == [at * at for at in range(1, 9)] + [None] * len(footer)
    assert frame["x"].dtype.is_integer()


@pytest.mark.parametrize("above", [False, True])
def test_totals_of_groups_and_of_all(above, tmp_path):
    north, south = [*ROWS[:4], "North Total,30,70"], [*ROWS[4:], "South Total,174,54"]
    if above:
        north, south = north[::-1], south[::-1]
    frame = read(tmp_path, [*north, *south, "Grand Total,204,124"]).frame
    assert sorted(frame["x"].drop_nulls()) == [at * at for at in range(1, 9)]


@pytest.mark.parametrize("last", ["Total,7,3", "Max,64,19", "Average,3,40"])
def test_a_word_alone_makes_no_total(last, tmp_path):
    table = read(tmp_path, [*ROWS, last])
    assert table.frame["x"].count() == 9
    assert "is clustered" in str(table.notices[0])


@pytest.mark.parametrize("seed", range(20))
def test_operations_are_no_subtotals(seed, tmp_path):
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(
        ["Subtotal gastrectomy"] * 27 + ["Total gastrectomy", "Bypass", "Band"] * 21
    )
    rows = [f"{kind},{rng.integers(1, 6)},{rng.integers(0, 4)}" for kind in kinds]
    assert read(tmp_path, rows).frame["x"].count() == 90


@pytest.mark.parametrize("n", [30, 2000])
def test_an_answer_is_no_summary(n, tmp_path):
    rng = np.random.default_rng(n)
    rows = [
        f"{rng.choice(['Poor', 'Average', 'N'])},{2 + at % 3},{rng.integers(2, 5)}"
        for at in range(n)
    ]
    table = read(tmp_path, [*rows, "Average,3,3"])
    assert (table.frame["x"].count(), table.notices) == (n + 1, ())


def test_hundreds_of_subtotals_and_a_total_in_each_file(tmp_path):
    groups = [
        [f"a,{at},1", f"b,{at + 7},2", f"Group {at} Total,{2 * at + 7},3"] for at in range(300)
    ]
    frame = read(tmp_path, [row for group in groups for row in group]).frame
    assert frame["y"].to_list() == [1, 2, None] * 300
    for name in ("t.csv", "u.csv"):
        (tmp_path / name).write_text(
            "\n".join(["name,x,y", *ROWS, "Sum,204,124", "Mean,25.5,15.5"])
        )
    assert pt.read_table(tmp_path).frame["x"].count() == 16


@pytest.mark.parametrize("name", ["Total", "World"])
def test_a_first_row_of_sums_over_several_files(name, tmp_path):
    (tmp_path / "u.csv").write_text("\n".join(["name,x,y", *ROWS[5:]]))
    read(tmp_path, [f"{name},204,124", *ROWS[:5]])
    assert pt.read_table(tmp_path).frame["x"].to_list() == [None, *(at * at for at in range(1, 9))]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_totals_stay_aside_in_the_labels_and_in_their_renamed_copy(suffix, tmp_path):
    table = read(tmp_path, [*ROWS, "Total,204,124"])
    labels, renamed = tmp_path / f"labels.{suffix}", tmp_path / f"renamed.{suffix}"
    write_labelled(labels, table, 1, {"cluster": np.zeros(9, int), "placed": np.arange(9) < 8})
    copy_with_names(labels, renamed, ["Shops"], False)
    for path in (labels, renamed):
        assert pt.read_table(path).frame["x"].equals(table.frame["x"])
