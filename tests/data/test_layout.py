"""Each of the reader's rules for finding the header, on a table that needs that rule."""

import io

import pytest

import partita as pt

BODY = "ash,1.5,20,7\noak,2.5,45,3\nyew,0.5,31,9\nelm,3.5,12,4\nfir,4.5,77,6\n"
NUMBERS = "".join(line[4:] for line in BODY.splitlines(keepends=True))
NAMES = ["tree", "x", "y", "z"]


def read(content, **options):
    return pt.read_table(io.BytesIO(content.encode()), **options)


@pytest.mark.parametrize(
    ("top", "names"),
    [
        (",3,1,2\n", ["unnamed_0", "3", "1", "2"]),
        ("name,3,1,2\n", ["name", "3", "1", "2"]),
        ("tree,height,5,2\n", ["tree", "height", "5", "2"]),
        ("tree,x,y,z\nlatin,(m),(m),(m)\n", NAMES),
        ("tree,x,y,z\nlatin,m,kg,years\n", NAMES),
        ("size,size,size,count\ntree,x,y,z\n", NAMES),
    ],
)
def test_headings(top, names):
    frame = read(top + BODY).frame
    assert (frame.columns, frame.height) == (names, 5)


@pytest.mark.parametrize(
    "first",
    ["box,3,1,2", "box,inf,inf,inf", "box,2019,1,2020", "box,lost,lost,lost", "box,1,2,3"],
)
def test_a_first_row_that_is_data(first):
    header = "tree,x,y,z\n" * ("lost" in first)
    assert read(f"{header}{first}\n{BODY}").frame.height == 6


def test_words_that_come_again_are_no_units():
    assert read(f"tree,x,y,z\nbox,lost,wet,torn\n{BODY}box,lost,1,2\n").frame.height == 7


@pytest.mark.parametrize("top", ["0,1,2", "2019,2020,2021", "400,950.5,999"])
def test_rising_numbers_as_headings(top):
    assert read(f"{top}\n{NUMBERS}").frame.height == 5


def test_rows_that_all_count_up_have_no_header():
    assert read("0,1,2\n7,8,9\n3,4,5\n").frame.height == 3


def test_a_cell_beyond_the_header_is_not_a_row_name_under_commas():
    with pytest.raises(ValueError, match="row 2 has more cells than the header's 2"):
        read("x,y\n7,5,3\n4,25,1\n9,5,2\n")


def test_a_separator_at_the_end_of_each_row():
    assert read("x,y\n7,5,\n4,25,\n9,5,\n").frame.rows() == [(7, 5), (4, 25), (9, 5)]


@pytest.mark.parametrize("reader", [pt.read_table, pt.scan_table])
@pytest.mark.parametrize("width", [3, 80])
@pytest.mark.parametrize("header", ["words", "numbers", None])
def test_the_files_of_a_folder_share_a_layout(tmp_path, reader, width, header):
    names = [f"c{at}" if header == "words" else str(2000 + at) for at in range(width)]
    rows = [[(7 * row + 3 * at) % 5 + 0.5 for at in range(width)] for row in range(6)]
    for name, some in (("1.csv", rows[:4]), ("2.csv", []), ("3.csv", rows[4:])):
        lines = [names] * bool(header and some) + some
        (tmp_path / name).write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    table = reader(tmp_path)
    assert table.frame.to_numpy().tolist() == rows
    assert (table.columns == names) == bool(header)


def test_a_later_file_with_another_number_of_columns_is_named(tmp_path):
    (tmp_path / "1.csv").write_text(NUMBERS)
    (tmp_path / "2.csv").write_text("1,5\n2,3\n")
    with pytest.raises(ValueError, match=r"2\.csv: it has 2 columns, not 3"):
        pt.read_table(tmp_path)
