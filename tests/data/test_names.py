import numpy as np
import polars as pl
import pytest

import partita as pt
from partita.data.roles import assign_roles


def is_feature(name, low, high):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.integers(low, high, 300), "x": rng.normal(size=300)})
    return name in assign_roles(frame).schema.names


@pytest.mark.parametrize(
    "column",
    [
        ("spend_per_month", 20_000, 60_000),
        ("reaction_time", 20_000, 60_000),
        ("salary", 40_000, 48_000),
        ("market_cap", 10**9, 9 * 10**9),
        ("weight", 50, 99),
    ],
)
def test_amounts_that_look_like_dates_or_identifiers_are_features(column):
    assert is_feature(*column)


@pytest.mark.parametrize(
    "column",
    [
        *[(name, 10_000, 99_999) for name in ("zip5", "ZIP_CD", "custno", "RESPID", "fnlwgt")],
        *[(name, 0, 3) for name in ("class_label", "ground_truth", "species")],
        ("sales_date", 40_000, 48_000),
    ],
)
def test_codes_labels_weights_and_dates_are_not(column):
    assert not is_feature(*column)


FULL_NAMES = ["Ann Lee", "Jean-Luc Roux", "Sean O'Neil", "Eva van der Berg", "Diaz, Ana", "J. Wu"]
PEOPLE = [
    FULL_NAMES,
    FULL_NAMES[:3],
    [name.upper() for name in FULL_NAMES],
    [name.lower() for name in FULL_NAMES],
    ["Dupont", "Martin", "Lefèvre", "Moreau", "Petit"],
    ["王伟", "李娜", "张敏", "刘洋", "陈静"],
    ["Иван Петров", "Анна Орлова", "Олег Ким"],
    ["ann@example.org", "bo@example.org"],
    ["+44 20 7946 0001", "+44 20 7946 0002", "(555) 010-0199"],
    ["12 Elm Street", "4 Mill Lane", "Hauptstraße 5"],
]


@pytest.mark.parametrize("heading", ["donor", "Nom", "login", "ostaja"])
@pytest.mark.parametrize("people", PEOPLE)
def test_people_are_marked_under_any_heading(heading, people):
    frame = pl.DataFrame({"x": np.sin(np.arange(10 * len(people))), heading: people * 10})
    column = assign_roles(frame).columns[1]
    assert column.personal or not column.levels


@pytest.mark.parametrize(
    ("heading", "levels"),
    [
        ("x", ["North", "South", "East", "West"]),
        ("x", ["Strongly Agree", "Somewhat Agree", "Somewhat Disagree", "Strongly Disagree"]),
        ("x", ["Store 1", "Store 2", "Store 3", "Store 4", "Store 5"]),
        ("x", ["Bank transfer", "Credit card", "Mailed check", "Gift voucher", "Cash"]),
        ("x", ["almond", "anise", "foul", "musty", "spicy"]),
        ("x", ["10000-20000", "20000-50000", "other"]),
        ("home_city", ["New York", "Los Angeles", "San Diego"]),
        ("contact", ["by post", "By phone", "SMS"]),
    ],
)
def test_kinds_are_not(heading, levels):
    column = assign_roles(pl.DataFrame({heading: levels * 10})).columns[0]
    assert column.levels
    assert not column.personal


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_a_report_names_people_only_when_asked(metric, tmp_path):
    x = np.repeat([0, 9], 30) + np.sin(np.arange(60))
    frame = pl.DataFrame({"x": x, "ostaja": np.repeat(FULL_NAMES, 10)})
    result = pt.cluster(frame, 2, metric=metric, roles="auto")
    result.report(tmp_path / "plain.html", data=frame)
    page = (tmp_path / "plain.html").read_text()
    assert "Ann Lee" not in page
    assert "in case they name people" in page
    result.report(tmp_path / "full.html", data=frame, details=True)
    assert "Ann Lee" in (tmp_path / "full.html").read_text()
