import datetime
import gzip
import io
import os

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import partita as pt
from partita.data.files import grid, sheets
from partita.data.roles import assign_roles
from partita.data.rows import as_rows

X = np.column_stack([np.arange(24) * 7 % 11 + 0.25, 1000 + np.arange(24) ** 2 * 13 % 4001])
KINDS = ["a", "b", "c"] * 8
ROWS = [["x", "y", "kind"], *([f"{x}", f"{y:.0f}", k] for (x, y), k in zip(X, KINDS, strict=True))]


def text(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def respelled(column, spell):
    body = ([spell(c) if at == column else c for at, c in enumerate(row)] for row in ROWS[1:])
    return [ROWS[0], *body]


def read(content, **options):
    return pt.read_table(
        io.BytesIO(content if isinstance(content, bytes) else content.encode()), **options
    )


def features(table):
    return as_rows(
        table.frame, like=assign_roles(table.frame, answers=False).schema, allow_missing=True
    ).values


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"strings_to_numbers": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 1, 1, row)
    return file.getvalue()


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


COMMAS = respelled(0, lambda cell: cell.replace(".", ","))
GROUPED = [COMMAS[0], *([x, f"{y[0]}.{y[1:]}", kind] for x, y, kind in COMMAS[1:])]
FORMS = {
    "plain": text(),
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "decimal commas": text(COMMAS, ";"),
    "decimal commas, no header": text([row[:2] for row in COMMAS[1:]], ";"),
    "quoted decimal commas": text([[f'"{cell}"' for cell in row] for row in COMMAS]),
    "grouping points": text(GROUPED, ";"),
    "grouping commas": text(respelled(1, lambda y: f'"{int(y):,}"')),
    "grouping spaces": text(respelled(1, lambda y: f"{y[0]}\u202f{y[1:]}")),
    "units": text(respelled(0, lambda x: f"{x} mm")),
    "currency": text(respelled(1, lambda y: f"${y}")),
    "byte-order mark": "\ufeff" + text(),
    "byte-order mark, no header": "\ufeff" + text(ROWS[1:]),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "spaces": text(separator=", "),
    "no header": text(ROWS[1:]),
    "title": "Survey, spring\n\n" + text(),
    "padded title": "Survey,,\n,,\n" + text(),
    "details": "Source,Lab\nRows,24\n\n" + text([row[:2] for row in ROWS]),
    "separator line": "sep=;\n" + text(separator=";"),
    "groups above": "size,size,other\n" + text(),
    "units below": text([ROWS[0], ["mm", "g", ""], *ROWS[1:]]),
    "blank lines": text(end="\n\n") + "  \n",
    "bare separators below": text() + ",,\n,,\n",
    "empty columns": text([["", row[0], "", *row[1:], ""] for row in ROWS]),
    "unnamed index": text([[str(3 * at) if at else "", *row] for at, row in enumerate(ROWS)]),
    "row names of R": text([ROWS[0], *([f"r{at}", *row] for at, row in enumerate(ROWS[1:]))], "\t"),
    "years as names": text([["2023", "2024", "kind"], *ROWS[1:]]),
    "positions as names": text([["0", "1"], *(row[:2] for row in ROWS[1:])]),
    "wavelengths as names": text(
        [["400.5", "90000", "90001"], *([*row[:2], "1"] for row in ROWS[1:])]
    ),
    "ages as names": text([["6M", "12M", "kind"], *ROWS[1:]]),
    "comments": "# Made by hand\n# on Monday, twice\n" + text([row[:2] for row in ROWS]),
    "aligned with spaces": text([["", *row[:2]] for row in ROWS], "   "),
    "a remark in an unnamed column": text(
        [[*row, "see" * (at == 3)] for at, row in enumerate(ROWS)]
    ),
    "repeated names": text([["x", "x", "x_2"], *ROWS[1:]]),
    "patterns as names": text([["^x.*$", "*", "kind"], *ROWS[1:]]),
    "starts like zlib": text([["x^2", "y", "kind"], *ROWS[1:]]),
    "bare quote marks": text(respelled(2, lambda kind: f'5" {kind}')),
    "breaks in cells": text(respelled(2, lambda kind: f'"{kind},\n\n;{kind}"')),
    "padding of NULs": text([*COMMAS[:-1], [*COMMAS[-1][:2], "c\0"]], ";").replace(";a", ";a,b"),
    "gzip": gzip.compress(text().encode()),
    "workbook": workbook(data=ROWS),
    "workbook with cover": workbook(notes=[["Read me"]], data=[["Title"], [], *ROWS]),
    "parquet": saved(pl.read_csv(text().encode()).write_parquet),
    "npy": saved(lambda file: np.save(file, np.asfortranarray(X.astype(">f8")))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(form, tmp_path):
    content = FORMS[form]
    (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
    for table in (read(content), pt.read_table(tmp_path / "t")):
        np.testing.assert_array_equal(features(table), X)


@pytest.mark.parametrize("name", ["a[1].csv", "数据 (2)*.CSV", "~"])
def test_a_name_is_never_a_pattern(tmp_path, name):
    (tmp_path / name).write_text(text())
    (tmp_path / "a1.csv").write_text("other\n1\n2\n")
    np.testing.assert_array_equal(features(pt.read_table(tmp_path / name)), X)


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "null", "None", "?", "-", "#N/A", " "])
def test_spellings_of_missing(gap):
    table = read(text([ROWS[0], [gap, gap, "a"], *ROWS[1:]]))
    np.testing.assert_array_equal(features(table), [[np.nan, np.nan], *X])
    assert not table.notices


def test_none_is_an_answer_among_words():
    assert read("pain\nNone\nMild\nNA\nMild\n").frame["pain"].to_list() == [
        "None",
        "Mild",
        None,
        "Mild",
    ]


def test_a_row_with_nothing_known_is_kept():
    assert read("x,y\n1,2\n,\n3,5\n").frame.rows() == [(1, 2), (None, None), (3, 5)]


def test_stray_words_are_reported_and_the_column_is_kept():
    table = read(text([*ROWS, ["about 3", "1200", "a"]]))
    assert np.isnan(features(table)[-1]).tolist() == [True, False]
    (notice,) = table.notices
    assert "'about 3' in row 26" in notice.detail
    assert "'x'" in notice.fact
    assert "about" not in notice.fact


def test_another_unit_is_a_stray():
    table = read(text([*respelled(0, lambda x: f"{x} mm"), ["3 cm", "1200", "a"]]))
    assert table.frame["x"][-1] is None


def test_a_role_settles_what_words_are():
    content = "n,m\n" + "1,1\n2,x\n" * 5 + "many,y\n"
    frame = read(content, roles={"n": "category", "m": "number"}).frame
    assert frame.row(-1) == ("many", None)


def test_totals_are_kept_but_not_clustered():
    table = read("name,x\na,1\nb,5\nc,2\nTotal,8\n")
    assert table.frame["x"].to_list() == [1, 5, 2, None]
    assert table.cells.row(-1) == ("Total", "8")


def test_cells_stay_as_written():
    table = read("zip,x,big\n01234,1.50,12345678901234567891\n99999,2e1,12345678901234567892\n")
    assert table.cells.row(0) == table.frame.with_columns(x=pl.lit("1.50")).row(0)
    assert table.frame["x"].to_list() == [1.5, 20]


def test_an_ambiguous_comma_is_refused_until_settled():
    content = "x;y\n1,234;5\n2,500;7\n"
    with pytest.raises(ValueError, match=r"'x', row 2.*'1,234'.*decimal=','"):
        read(content)
    assert read(content, decimal=",").frame["x"].to_list() == [1.234, 2.5]
    assert read(content, decimal=".").frame["x"].to_list() == [1234, 2500]


@pytest.mark.parametrize("title", ["", "Spring survey\n\n"])
@pytest.mark.parametrize("unit", ["", " kg"])
def test_one_column_with_decimal_commas_is_not_split(title, unit):
    content = f"{title}x\n1,5{unit}\n2,25{unit}\n3,5{unit}\n"
    table = read(content)
    assert table.frame["x"].to_list() == [1.5, 2.25, 3.5]
    assert "separator=','" in str(table.notices[0])
    assert read(content, separator=";").frame["x"].to_list() == [1.5, 2.25, 3.5]


def test_a_few_decimal_commas_in_one_column_and_two_columns_under_a_title():
    assert read("x\n1\n7\nNA\n4\n-1.200,5\n").frame["x"].to_list() == [1, 7, None, 4, -1200.5]
    assert read("Title\n\n1,5\n2,25\n9,4\n").frame.shape == (3, 2)
    assert read("Title\n1,5\n2,25\n9,4\n", separator=",").frame.shape == (3, 2)


@pytest.mark.parametrize("reader", [pt.read_table, pt.scan_table])
@pytest.mark.parametrize(("encoding", "byte"), [("utf-8", b"\xe9"), ("cp1252", b"\x81")])
def test_a_bad_byte_is_reported_by_its_line(reader, encoding, byte):
    content = (text() + text(ROWS[1:]) * 9).encode() + b"1,2,a" + byte + b"\n1,2,b\n"
    with pytest.raises(ValueError, match=f"line 242 is not {encoding.upper()}"):
        reader(io.BytesIO(content), encoding=encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32", "utf-8-sig", "utf-8"])
@pytest.mark.parametrize("word", ["größe", "año", "£ paid", "µg", "don’t", "°C", "prix (€)"])
def test_the_encodings_of_spreadsheets_are_read(encoding, word):
    assert read(f"{word},y\n1,2\n3,5\n".encode(encoding)).frame.columns == [word, "y"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_signs_in_every_row_and_a_letter_far_down(encoding):
    content = "price,note\n" + "£3.50,ok\n" * 500 + "£4,café\n"
    assert read(content.encode(encoding)).frame.row(-1) == (4, "café")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_can_be_given(encoding):
    content = "größe,y\n1,2\n3,5\n".encode(encoding)
    assert read(content, encoding=encoding).frame.columns == ["größe", "y"]


def test_another_encoding_is_named_by_the_caller():
    content = "město;počet\n1;2\n3;5\n".encode("cp1250")
    assert "encoding=" in str(read(content).notices[0])
    assert read(content, encoding="cp1250").frame.columns == ["město", "počet"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "empty"),
        (text() + "1,2,a,4,5\n", {}, "row 26 has more cells"),
        (text() + text(ROWS[1:]) * 5 + "1,2,a,4\n", {}, "line 146 has 4 cells"),
        (text() + '1,2,"a\n', {}, "line 26 has a quote mark"),
        (text().encode() + b"1,2,\xe9\n", {"encoding": "utf-8"}, "encoding is not utf-8"),
        (
            (text() + text(ROWS[1:]) * 5).encode() + b"1,2,\xe9\n",
            {"encoding": "utf-8"},
            "line 146 is not UTF-8",
        ),
        (FORMS["gzip"][:-9], {}, "compression is damaged"),
        (FORMS["parquet"][:-9], {}, "damaged Parquet"),
        (FORMS["npy"][:-9], {}, "damaged"),
        (FORMS["workbook"][:-99], {}, "damaged"),
        (saved(lambda file: np.save(file, np.array([{}]))), {}, "Python objects"),
        (FORMS["workbook"], {"sheet": "dat"}, "Did you mean 'data'"),
        (text(), {"sheet": "data"}, "sheet= does not apply"),
        (text(), {"encoding": "klingon"}, "not an encoding"),
        (text(), {"separator": "::"}, "separator= must be one plain character"),
        (text(), {"decimal": "point"}, "decimal= must be"),
        ("\n" * 200 + text(), {}, "starts with a gap"),
        (saved(pl.DataFrame({"x": [1]}).write_ipc)[:-9], {}, "damaged Feather"),
        (saved(lambda file: np.save(file, np.ones((2, 2, 2)))), {}, "not a table of numbers"),
    ],
    ids=range(19),
)
def test_faults_name_their_cause(content, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, **options)


@pytest.mark.parametrize("form", ["plain", "gzip", "parquet", "npy", "workbook"])
@pytest.mark.parametrize("limit", ["BYTES", "ROWS", "COLUMNS"])
def test_limits(monkeypatch, form, limit):
    monkeypatch.setattr(grid, f"MOST_{limit}", 1)
    with pytest.raises(ValueError, match=f"more than 1 {limit.lower()}"):
        read(FORMS[form])


def test_sheets_by_name_and_number():
    day = datetime.date(2024, 1, 31).isoformat()
    content = workbook(first=ROWS, second=[["a", "when"], [1.5, day], [2, day]])
    assert read(content).frame.height == 24
    for sheet in ("second", 2):
        assert read(content, sheet=sheet).cells.rows() == [("1.5", day), ("2", day)]


@pytest.mark.parametrize("as_parquet", [False, True])
def test_transposing(as_parquet):
    content = text([["gene", *(f"s{at}" for at in range(24))], *list(zip(*ROWS, strict=True))[:2]])
    content = (
        saved(pl.read_csv(content.encode()).write_parquet) if as_parquet else "Title\n" + content
    )
    table = read(content, transpose=True)
    np.testing.assert_array_equal(features(table), X)
    assert table.frame.columns[1:] == ["x", "y"]
    assert table.cells[1, 0] == "s1"


@pytest.mark.parametrize("content", ["0,1\n0,0\n9,9\n", "a,b,c\nbo,n.k.,n.k.\n" + "al,1,2\n" * 2])
def test_a_first_row_of_data_is_not_taken_for_headings(content):
    assert read(content).frame.height == 3


def test_a_table_of_words_with_and_without_a_header():
    answers = "yes,red\nno,blue\nyes,blue\nno,red\n"
    assert read(answers).frame.height == read("q1,q2\n" + answers).frame.height == 4


@pytest.mark.parametrize("header", ["", "name,colour\n", "Tree,Shade\n", "Q1,Q2\n"])
def test_words_that_never_repeat_lose_no_row(header):
    rows = [("ash", "red"), ("oak", "blue"), ("yew", "teal"), ("elm", "pink"), ("fir", "grey")]
    table = read(header + text(rows))
    assert table.frame.rows() == rows
    assert ("Found no header" in "".join(map(str, table.notices))) == (not header)


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=8), st.sampled_from(".,"))
def test_numbers_survive_writing_and_reading(values, mark):
    content = "x;y\n" + "".join(f"{value!r};0.5\n" for value in values)
    frame = read(content.replace(".", mark), roles={"x": "number"}).frame
    assert frame["x"].cast(pl.Float64).to_list() == values


@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8", "utf-16")])
def test_a_folder_of_files_in_several_encodings(tmp_path, encodings):
    for at, encoding in enumerate(encodings):
        text = "town,x\n" + "Zürich,1\nGenève,2\nBern,3\n" * 5
        (tmp_path / f"{at}.csv").write_bytes(text.encode(encoding))
    assert set(pt.read_table(tmp_path).frame["town"]) == {"Zürich", "Genève", "Bern"}


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs pipes with paths")
def test_a_pipe_is_read_by_its_path():
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "w") as pipe:
            pipe.write(text())
        np.testing.assert_array_equal(features(pt.read_table(f"/dev/fd/{reading}")), X)


def test_a_sheet_has_a_limit_on_its_cells(monkeypatch):
    monkeypatch.setattr(sheets, "_MOST_CELLS", 10)
    with pytest.raises(ValueError, match="limit of 10 cells"):
        read(FORMS["workbook"])


def test_files_whose_types_cannot_be_joined(tmp_path):
    pl.DataFrame({"x": [[1.0]]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"x": [datetime.date(2024, 1, 31)]}).write_parquet(tmp_path / "b.parquet")
    with pytest.raises(ValueError, match="column 'x' holds Date here"):
        pt.read_table(tmp_path)
