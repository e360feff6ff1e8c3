"""A value is changed, or a row set aside, only on evidence from the cells."""

import bz2
import datetime
import io
import lzma
import multiprocessing
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import partita as pt
from partita.data.roles import assign_roles


def read(content, **options):
    content = content if isinstance(content, bytes) else content.encode()
    return pt.read_table(io.BytesIO(content), **options)


def column(cells, **options):
    content = "x;y\n" + "".join(f"{cell};{at * at}\n" for at, cell in enumerate(cells))
    return read(content, **options).frame["x"].to_list()


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("900|12k|30k", [900, 12_000, 30_000]),
        ("611|4.9K|1.2M|4.1M", [611, 4900, 1_200_000, 4_100_000]),
        ("$1.5m|$2bn|$300k|$40", [1.5e6, 2e9, 3e5, 40]),
        ("1,5 k|2 k|700", [1500, 2000, 700]),
        ("300 K|295 K|310 K", [300, 295, 310]),
        ("1.8m|1.6m|1.75m|1.7", [1.8, 1.6, 1.75, 1.7]),
        ("1.2 kg|2 kg|3 kg|1.5 kg|500|0", [1.2, 2, 3, 1.5, None, 0]),
        ("1.6 b|:|2.5|3.1 ep|: c|4 d", [1.6, None, 2.5, 3.1, None, 4]),
        ("1.6 p|1.7 p|1.9 p", [1.6, 1.7, 1.9]),
        ("I love it!+5|+4|0|-4|I hate it!-5", [5, 4, 0, -4, -5]),
        ("1 - Never|2|3|4|5 - Always|1 - Never", [1, 2, 3, 4, 5, 1]),
        ("Not at all (0)|1|5 = Neutral|9|Very likely (10)", [0, 1, 5, 9, 10]),
        ("1 star|2 stars|5 stars|3 stars", [1, 2, 5, 3]),
        ("1.6*|2.2 (e)|3[note 12]|4 [p]|[x]|5%†", [1.6, 2.2, 3, 4, None, None]),
        ("0|1|2|3|4+|4+", [0, 1, 2, 3, 4, 4]),
        ("−5|–6|7", [-5, -6, 7]),
        ("inf|1|2|-inf", [np.inf, 1, 2, -np.inf]),
        ("$5|7|8|9", [5, 7, 8, 9]),
        ("1.5|2,5|3.25|4", [1.5, 2.5, 3.25, 4]),
        ("5.|(12)|１２|3,5-", [5, -12, 12, -3.5]),
    ],
)
def test_numbers(cells, numbers):
    assert column(cells.split("|")) == numbers


@pytest.mark.parametrize(
    "cells",
    [
        "1. White|1. White|1. White|1. White|2. Black",
        "1 Male|1 Male|1 Male|1 Male|2 Other",
        "1st|2nd|4th|5th|6th|7th|8th|9th|10th|11th",
        "12A|14B|3C|7",
        "25M|30F|41M|33M|52M",
        "30 s|2 d|45 s|3 d",
        "600 g|0.6 kg|700 g|0.8 kg",
        "536370|536371|536372|536374|C536373",
        "US|GB|NA|DE",
        "10³|10⁴|10⁵",
        "50-|55-|60-|65+",
        "5k|5k|5k|5k|marathon",
        "(1.5|(2.5|(4",
        "800m|5k|1500m|10k",
    ],
)
def test_doubtful_cells_stay_text(cells):
    assert column(cells.split("|")) == cells.split("|")


def test_mixed_units_are_named_as_the_cause():
    (notice,) = read("x,y\n600 g,1\n0.6 kg,2\n700 g,4\n0.8 kg,5\n").notices
    assert notice.fact == "Left 'x' as text: the numbers have different units or endings."


def test_notices_about_many_columns_are_one_line():
    rows = [[f"c{at}" for at in range(30)], *([f"{n} mm"] * 30 for n in range(9)), ["lost"] * 30]
    units, strays = read("\n".join(map(",".join, rows))).notices
    assert units.fact.endswith("'c7' and 22 more as numbers in mm.")
    assert "and 22 more, 30 cells are not numbers" in strays.fact


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_workbooks_numbers_are_never_parsed_again(options):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["a", "b", "c"], [1.125, "0,5", 1.125], [2.375, "1,5", "2,25"]]):
            sheet.write_row(at, 0, row)
    table = read(file.getvalue(), **options)
    assert table.frame.rows() == [(1.125, 0.5, 1.125), (2.375, 1.5, 2.25)]
    assert table.cells.row(0) == ("1.125", "0,5", "1.125")


def test_marks_within_quotes_separate_nothing():
    table = read("x,y,note\n" + '1.5,2,"a; b; c\nd; e\nf; ""g""\nh; i"\n' * 10)
    assert table.frame.rows() == [(1.5, 2, 'a; b; c\nd; e\nf; "g"\nh; i')] * 10


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("t.csv", "x,y\n1,2\n")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"% Iris\n\n@RELATION iris\n@attribute x real\n@data\n1\n2\n", "ARFF"),
        (saved(zipped), r"\.zip"),
        (saved(lambda file: np.savez(file, np.eye(2))), r"\.npz"),
        (b'[{"x": 1, "y": 2},\n{"x": 3, "y": 4}]', "JSON"),
        (b"<!DOCTYPE html><table>", "HTML"),
        (b"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n", "Matrix Market"),
        ("x,y\n1,2\n".encode("utf-16-le"), "encoding="),
    ],
    ids=range(7),
)
def test_other_formats_are_refused_by_name(content, name):
    with pytest.raises(ValueError, match=name):
        read(content)


def test_feather_and_other_compressions():
    frame = pl.DataFrame({"x": [1.5, 2.5], "y": [3, 7]})
    text = frame.write_csv().encode()
    for content in (saved(frame.write_ipc), bz2.compress(text), lzma.compress(text)):
        assert read(content).frame.equals(frame)


@pytest.mark.parametrize("name", [None, "batch"])
@pytest.mark.parametrize("reader", [pt.read_table, pt.scan_table])
def test_what_pandas_wrote(tmp_path, reader, name):
    india = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    pd.DataFrame(
        {
            "x": [0.5, 1.5, 3.5],
            "grade": pd.Categorical(["oak", None, "ash"], ["yew", "oak", "ash"], ordered=True),
            "at": pd.date_range("2020-01-01", periods=3, tz=india),
            "month": pd.period_range("2020-11", periods=3, freq="M"),
        },
        index=pd.Index([1, 1, 2], name=name),
    ).to_parquet(tmp_path / "t.parquet")
    table = reader(tmp_path / "t.parquet")
    assert table.frame.row(2) == (3.5, "ash", "2020-01-03T00:00:00+05:30", "2021-01")
    assert table.frame["grade"].dtype == pl.Enum(["yew", "oak", "ash"])
    assert table.cells[:, -1].to_list() == [1, 1, 2]


@pytest.mark.parametrize("reader", [pt.read_table, pt.scan_table])
@pytest.mark.parametrize("source", ["", "*/*/*.parquet"])
def test_folders_that_name_values_give_columns(tmp_path, reader, source):
    frame = pd.DataFrame({"x": [0.5, 1.5], "region": ["far north", "south"], "year": [2020, 2021]})
    frame.to_parquet(tmp_path, partition_cols=["region", "year"])
    assert reader(tmp_path / source).frame.rows() == list(frame.itertuples(index=False))


@pytest.mark.parametrize("reader", [pt.read_table, pt.scan_table])
@pytest.mark.parametrize("kind", [pl.List(pl.Float32), pl.Array(pl.Float32, 3)])
def test_vectors_are_columns(tmp_path, reader, kind):
    X = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    vectors = pl.Series([*X.tolist(), None], dtype=kind)
    ragged = [[1.0] * (1 + at % 2) for at in range(31)]
    pl.DataFrame({"v": vectors, "ragged": ragged}).write_parquet(tmp_path / "t.parquet")
    table = reader(tmp_path / "t.parquet")
    assert table.columns == ["v_0", "v_1", "v_2", "ragged"]
    result = pt.cluster(table.values(), 2, "j_w", roles="auto", missing="place")
    assert result.rows.values.dtype == np.float32
    np.testing.assert_array_equal(result.transform(table.values()), [*X, [np.nan] * 3])


def survey(rows):
    tags = ",".join(f'"{{""ImportId"":""QID{at}""}}"' for at in range(4))
    head = f"age,Q1_1,Q1_2,Q2\nHow old?,Which? - Email,Which? - Post,Do you agree?\n{tags}\n"
    return head + "".join(
        f"{20 + at * 7 % 13},{'Email' * (at % 2)},{'Post' * (at % 3 == 0)},{1 + at % 5}\n"
        for at in range(rows)
    )


def test_qualtrics_and_its_boxes():
    frame = read(survey(24)).frame
    assert assign_roles(frame).schema.names == ["age", "Q1_1", "Q1_2", "Q2"]
    assert frame[:3].rows() == [(20, 0, 1, 1), (27, 1, 0, 2), (21, 0, 0, 3)]
    model = pt.cluster(frame, 2, "j_w", roles="auto")
    np.testing.assert_array_equal(model.transform(read(survey(2)).frame), frame[:2].to_numpy())


def test_a_constant_with_gaps_is_no_box():
    assert set(column(["Leeds", "Leeds", ""] * 5)) == {"Leeds", None}


def test_people_without_a_header():
    rows = [
        f"Ann Lee{'e' * at},a{at}@example.org,{at + 1} High Street,w{'o' * at}" for at in range(9)
    ]
    assert read("\n".join(rows)).frame.height == 9
    assert read("\n".join(["Name,Login,Address 1,Word", *rows])).frame.columns[0] == "Name"


@pytest.mark.parametrize("header", ["metal,a,b\n", ""])
@pytest.mark.parametrize("first", ["Al,<0.5,<0.1", "Al,<LOD,<LOQ"])
def test_a_first_row_beyond_the_instruments_range_is_kept(header, first):
    rows = [
        first,
        *(f"{name},{len(name)}.5,0.{at}" for at, name in enumerate(["B", "C", "Fe", "Ni", "Zn"])),
    ]
    assert read(header + "\n".join(rows)).frame[:, 0].to_list()[0] == "Al"


def test_further_codes_for_a_gap():
    frame = read(
        "x,y,z\n1,99.0,a\n99,2.5,refused\nrefused,3,b\n", missing_values=[99, "refused"]
    ).frame
    assert frame.rows() == [(1, None, "a"), (None, 2.5, None), (None, 3, "b")]
    typed = saved(pl.DataFrame({"x": [1, 99]}).write_parquet)
    assert read(typed, missing_values=[99]).frame["x"].to_list() == [1, None]


@pytest.mark.parametrize("reader", [pt.read_table, pt.scan_table])
def test_a_model_refuses_another_unit(tmp_path, reader):
    def weighed(*cells):
        return reader(io.BytesIO("\n".join(["mass", *cells]).encode())).values()

    pt.cluster(weighed("600 g", "610 g", "900 g"), 2, "j_w", roles="auto").save(tmp_path / "m")
    model = pt.load(tmp_path / "m")
    assert list(model.predict(weighed("905 g"))) == list(model.predict(weighed("905"))) == [1]
    with pytest.raises(ValueError, match="'mass' is in kg, but the model was fitted on g"):
        model.predict(weighed("0.6 kg"))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_why_it_cannot_read():
    read("x\n1\n2\n")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        attempt = pool.apply_async(pt.read_table, [__file__])
        with pytest.raises(RuntimeError, match="spawn"):
            attempt.get(30)


def test_a_word_among_the_first_numbers_starts_no_table():
    rows = [f"{suit},{value}" for value in [2, 3, "Ace", *range(4, 11)] for suit in "xyz"]
    assert read("\n".join(["suit,value", *rows])).frame.shape == (30, 2)


def test_an_empty_cell_in_quotes_is_empty():
    assert read('x\n1\n""\n3\n').frame["x"].to_list() == [1, None, 3]
    assert read('x,y\n1,2\n"",""\n\n3,5\n').frame["x"].to_list() == [1, None, 3]
    assert read("x,box\n" + '"1.5","x"\n"2",""\n' * 6).frame["box"].to_list() == [1, 0] * 6


@pytest.mark.parametrize("header", ["x,y,z\n", ""])
def test_a_later_file_loses_no_row(tmp_path, header):
    (tmp_path / "1.csv").write_text("x,y,z\n" + "1.5,2,3\n4,5,6\n" * 9)
    (tmp_path / "2.csv").write_text(header + ",,pending\n7,8,9\n7,8,1\n")
    assert pt.read_table(tmp_path).frame.shape == (21, 3)


def test_eurostats_tabs_outrank_its_commas():
    content = "freq,unit,geo\t2019 \t2020 \nA,PC,AT\t: z\t0.1 e\nA,PC,BE\t1.5 \t1.6 b\n"
    assert read(content).frame.rows() == [("A,PC,AT", None, 0.1), ("A,PC,BE", 1.5, 1.6)]


def test_names_and_streets_without_a_header():
    rows = [f"Ann L{letter},{letter.upper()}ak Road,w{letter}" for letter in "abcdefghijkl"]
    assert read("\n".join(rows)).frame.height == 12
    assert read("\n".join(["Full Name,Street,Word", *rows])).frame.columns[0] == "Full Name"


@pytest.mark.parametrize("frequency", ["Y", "M", "W", "D"])
def test_periods_are_spelled_as_pandas_does(frequency):
    periods = pd.period_range("1969-12-20", periods=30, freq=frequency)
    frame = read(pd.DataFrame({"p": periods}).to_parquet()).cells
    assert frame["p"].to_list() == list(map(str, periods))


FORKED = """
import io, os, polars
polars.read_csv(b"a\\n1")
if os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
import partita, partita.data.files.forks as forks
forks._TURNS = 3
partita.read_table(io.BytesIO(b"x\\n1\\n"))
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_child_is_told_when_only_polars_ran_before_the_fork():
    ended = subprocess.run([sys.executable, "-c", FORKED], capture_output=True, timeout=60)
    assert b"RuntimeError: this process was forked" in ended.stderr


@pytest.mark.parametrize(
    ("encoding", "header", "words"),
    [
        ("cp1252", "Ville;Durée", "Besançon Orléans Nîmes"),
        ("cp1252", "Ciudad;Año", "Málaga León Logroño"),
        ("cp1252", "Item;Price (£)", "tea milk bread"),
        ("cp1252", "Site;°C", "north south east"),
        ("cp1252", "Name;Size", "Peña Smith Jones"),
        ("cp1252", "Shop;Size", "Leeds O’Neill Café £20 " * 50),
        ("cp1253", "Πόλη;Ύψος", "Αθήνα Πάτρα Βόλος"),
        ("cp1250", "Miasto;Długość", "Łódź Kraków Gdańsk"),
        ("cp1251", "Город;Рост", "Москва Казань Омск"),
        ("gbk", "城市;身高", "北京 上海 广州"),
        ("cp932", "都市;身長", "東京 大阪 さいたま"),
        ("cp949", "도시;몸무게", "서울 부산 대구"),
        ("cp950", "城市;體重", "臺北 高雄 新竹"),
    ],
)
def test_the_code_pages_of_excel(encoding, header, words):
    rows = [(word, at * at) for at, word in enumerate(words.split())]
    table = read("\r\n".join([header, *(f"{w};{n}" for w, n in rows)]).encode(encoding))
    assert (table.frame.columns, table.frame.rows()) == (header.split(";"), rows)
    assert table.notices[0].fact.startswith("Read the text as ")


@pytest.mark.parametrize(
    "top",
    [
        "Q1,Q2,Q3,Q4\nWhich entry?,Red?,Blue?,Which entry?\n",
        "Respondent ID,Which?,,Age\n,Red,Blue,Response\n",
    ],
)
def test_a_second_row_of_headings_is_no_respondent(top):
    rows = (f"{at * at},{'Red' * (at % 2)},{'Blue' * (at % 3 > 0)},{at}\n" for at in range(12))
    assert [row[3] for row in read(top + "".join(rows)).frame.rows()] == [*range(12)]


def test_a_few_measurements_are_no_ticks():
    table = read("x,a,b\n" + "".join(f"{at * at},,\n" for at in range(12)) + "7,45,50\n")
    assert table.frame.row(-1) == (7, 45, 50)


def test_two_years_as_names():
    table = read("country,1999,2000\nChad,745,1666\nPeru,37737,80488\nIran,212258,213766\n")
    assert table.frame.columns == ["country", "1999", "2000"]


def test_a_header_alone_names_the_columns():
    assert read("mass,share\n").frame.columns == ["mass", "share"]


@pytest.mark.parametrize("name", ["day", "week", "date"])
def test_a_spreadsheets_day_numbers_are_dates(name):
    frame = read(f"{name},x\n45301,0.5\n45333,2.5\n45301,1.5\n").frame
    assert assign_roles(frame).left_out == {name: "dates or times"}


def test_a_longer_name_and_address_make_no_header():
    rows = [f"Ann L{letter},{at} High Road,w{letter}" for at, letter in enumerate("abcdefghijkl")]
    assert read("\n".join(["Mary-Jo van der Berg,Flat 2 Mill Lane,teal", *rows])).frame.height == 13


def test_ways_of_contact_are_a_feature():
    frame = pl.DataFrame({"contact": ["mobile", "post"] * 9, "x": np.arange(18) % 5 / 2})
    assert not assign_roles(frame).left_out


@pytest.mark.parametrize("reader", [pt.read_table, pt.scan_table])
@pytest.mark.parametrize("dtype", [">f2", np.longdouble, ">i2", bool])
def test_arrays_of_any_real_type(tmp_path, reader, dtype):
    np.save(tmp_path / "a.npy", np.eye(2, dtype=dtype))
    assert reader(tmp_path / "a.npy").frame.to_numpy().tolist() == [[1, 0], [0, 1]]
    assert all(kind.is_numeric() for kind in reader(tmp_path / "a.npy").frame.dtypes)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("1.2K|3.5M|2.5B", [1200, 3.5e6, 2.5e9]),
        ("$150m|$300m|$20m", [1.5e8, 3e8, 2e7]),
        ("2500000|300K|310K", [None, 300, 310]),
        ("007|1.5|12", [7, 1.5, 12]),
    ],
)
def test_a_spelling_is_settled_by_its_company(cells, numbers):
    assert column(cells.split("|")) == numbers


@pytest.mark.parametrize(
    "cells",
    [
        "1 - Never|2.5|5 - Always",
        "1 - Never|1 - Rarely|3|5 - Always",
        "1 - Never|1|5|5 - Always",
        "1 - Never|40|80 - Always",
    ],
)
def test_worded_steps_that_complete_no_scale_stay_text(cells):
    assert column(cells.split("|")) == cells.split("|")


def test_a_nearly_full_column_of_ticks_is_a_constant_with_gaps():
    assert set(column(["x"] * 19 + [""])) == {"x", None}


def test_points_that_could_group_digits_get_a_notice():
    table = read("x;y\n1.125;1\n2.375;4\n")
    assert table.frame["x"].to_list() == [1.125, 2.375]
    assert "decimal=','" in str(*table.notices)
    assert not read("x,y\n1.125,1\n2.375,4\n").notices


def test_a_workbooks_booleans_and_errors():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["x", "ok"], [1.5, True], [2.5, False], [None, True]]):
            sheet.write_row(at, 0, row)
        sheet.write_formula(3, 0, "=1/0", None, "#DIV/0!")
    table = read(file.getvalue())
    assert table.frame.rows() == [(1.5, "TRUE"), (2.5, "FALSE"), (None, "TRUE")]
    assert table.cells[2, 0] == "#DIV/0!"


def test_a_named_index_is_left_out_of_feather_too():
    frame = pd.DataFrame({"x": [0.5, 1.5]}, index=pd.Index([7, 7], name="batch"))
    assert read(saved(frame.to_feather)).columns == ["x"]


def test_quarters_and_rare_periods():
    periods = {unit: pd.period_range("1970-01-01", periods=2, freq=unit) for unit in ("Q", "ms")}
    cells = read(pd.DataFrame(periods).to_parquet()).cells
    assert cells.rows() == [("1970-Q1", "ms 0"), ("1970-Q2", "ms 1")]


def test_codes_for_a_gap_leave_other_types_alone():
    frame = pl.DataFrame({"x": [1, 99], "ok": [True, False]})
    assert read(saved(frame.write_parquet), missing_values=99).frame.rows() == [
        (1, True),
        (None, False),
    ]


def test_vectors_take_no_other_columns_names():
    frame = pl.DataFrame({"v": [[1.0, 2.0], [3.0, 5.0]], "v_1": [7, 9]})
    assert read(saved(frame.write_parquet)).columns == ["v__0", "v__1", "v_1"]
