import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import partita as pt
from partita.data.roles import assign_roles
from partita.data.rows import as_rows

N = 60
RNG = np.random.default_rng(0)
MEASURED = {"a": RNG.normal(size=N), "b": RNG.normal(size=N)}
LIKERT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def cycle(*values):
    return [values[at % len(values)] for at in range(N)]


def whole(low, high):
    return np.random.default_rng(1).integers(low, high, N)


@pytest.fixture(params=[pl.DataFrame, pd.DataFrame])
def frame(request):
    return request.param


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("customerID", whole(1, 10**6), "code"),
        ("Postal Code", whole(10_000, 99_999), "code"),
        ("order_no", whole(1, 10**6), "code"),
        ("n", np.arange(N), "code"),
        ("n", RNG.permutation(N) + 500, "code"),
        ("n", whole(10**11, 10**12), "code"),
        ("place", cycle("01234", "99999", "04321"), "code"),
        ("who", [f"person {at}" for at in range(N)], "code"),
        ("Last name", cycle("Li", "Diaz"), "code"),
        ("v", cycle("1", "2.5", "many", "few"), "code"),
        ("store_id", cycle("north-a", "south-b", "west-c"), "code"),
        ("year", cycle(2007, 2008), "date"),
        ("month", cycle(5, 6, 7), "date"),
        ("c", cycle(20240131, 20231205), "date"),
        ("c", cycle("31/01/2024", "1/2/2024"), "date"),
        ("c", cycle(datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)), "date"),
        ("sold_on", whole(45_000, 45_400), "date"),
        ("joined", whole(45_000, 45_400), "date"),
        ("__index_level_0__", cycle(0, 1, 2), "code"),
        ("__index_level_0__", cycle("x", "y"), "code"),
        ("wgt", cycle(0.5, 1.5), "number"),
        ("created_at", whole(1_700_000_000, 1_710_000_000), "date"),
        ("label", cycle(0, 1, 2), "category"),
        ("sample_weight", RNG.uniform(size=N), "number"),
        ("c", cycle(7), "number"),
        ("c", cycle(1.5, 2.5, None, None, None), "number"),
    ],
)
def test_what_is_left_out(frame, name, cells, role):
    roles = assign_roles(frame({**MEASURED, name: cells}))
    assert roles.columns[-1].role == role
    assert list(roles.left_out) == [name]
    assert roles.schema.names == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "cells", "ordered"),
    [
        ("island", cycle("Dream", "Biscoe"), False),
        ("member", cycle(True, False), True),
        ("owner", cycle("yes", "no"), True),
        ("opinion", cycle(*LIKERT), True),
    ],
)
def test_words_beside_numbers_are_features(frame, name, cells, ordered):
    table = frame({**MEASURED, name: cells})
    assert assign_roles(table).schema.names == ["a", "b", name]
    assert (name in assign_roles(table, answers=False).schema.names) == ordered


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("lines_of_code", whole(1, 10**5)),
        ("phone_calls", whole(0, 30)),
        ("lipid", whole(100, 10**4)),
        ("weight", whole(50, 120)),
        ("income", np.sort(whole(20_000, 90_000))),
        ("sales_per_year", whole(0, 5000)),
        ("time", RNG.uniform(0, 50, N)),
        ("glycaemic_index", whole(10, 10**4)),
        ("flag", cycle(0, 1)),
        ("phone", cycle(0, 1)),
        ("wgt", RNG.uniform(40, 90, N)),
        ("body_wgt", whole(40, 90)),
        ("Thickness", whole(1980, 2036)),
        ("pressure", whole(45_000, 45_400)),
        ("x", 1.7e9 + RNG.normal(size=N)),
    ],
)
def test_measurements_that_resemble_codes_are_kept(frame, name, cells):
    assert assign_roles(frame({**MEASURED, name: cells})).left_out == {}


def test_a_pattern_yields_when_nothing_else_is_left(frame):
    assert assign_roles(frame({"id": np.arange(N), "x": np.arange(N)})).schema.names == ["x"]


def test_a_survey_is_clustered_on_its_answers(frame):
    survey = frame(
        {"age": whole(18, 80), "q1": cycle("Yes", "no", "yes "), "q2": cycle(*LIKERT[::-1])}
    )
    schema = assign_roles(survey).schema
    assert [column.role for column in schema.columns] == ["number", "category", "ordinal"]
    assert as_rows(survey, like=schema).values[:3, 1:].tolist() == [[1, 4], [0, 3], [1, 2]]


@pytest.mark.parametrize(
    "levels",
    [
        ("Never", "Rarely", "Often", "Always"),
        ("low", "medium", "high"),
        ("Very dissatisfied", "Neither satisfied nor dissatisfied", "Satisfied"),
        ("under 18", "18-24", "25-64", "100+"),
        ("$0-10k", "$10k-20k", "$20k or more"),
        ("1 year", "2 years", "10 years or more"),
        ("1st", "2nd", "3rd"),
        ("1 - Never", "2", "3", "4 - Always"),
        ("1. Poor", "2. Fair", "3. Good"),
        ("Very unfavorable", "Somewhat unfavorable", "Somewhat favorable", "Very favorable"),
        ("Very ineffective", "Ineffective", "Neutral", "Effective", "Very effective"),
        ("Very Inaccurate", "Moderately Inaccurate", "Slightly Inaccurate", "Slightly Accurate"),
        ("Not at all safe", "Not very safe", "Somewhat safe", "Very safe", "Extremely safe"),
        ("Not important at all", "Not too important", "Important", "Very important"),
        ("Not at all", "Slightly", "Moderately", "Very"),
        ("Disagree strongly", "Disagree a little", "Not sure", "Agree a little"),
        ("Very conservative", "Conservative", "Moderate", "Liberal", "Very liberal"),
        ("Strongly oppose", "Oppose", "Favor", "Strongly favor"),
    ],
)
def test_worded_scales_are_put_in_order(frame, levels):
    assert assign_roles(frame({"q": cycle(*sorted(levels))})).schema.columns[0].levels == levels


def test_a_frames_own_order_is_kept():
    order = ["bronze", "silver", "gold"]
    for table in (
        pd.DataFrame({"q": pd.Categorical(cycle(*order), order, ordered=True)}),
        pl.DataFrame({"q": pl.Series(cycle(*order), dtype=pl.Enum(order))}),
    ):
        assert assign_roles(table).schema.columns[0].levels == tuple(order)


def test_overrides(frame):
    table = frame({**MEASURED, "year": cycle(2007, 2008), "tier": cycle("gold", "tin")})
    roles = assign_roles(table, {"year": "number", "b": "code", "tier": "ordinal:tin,gold"})
    assert roles.schema.names == ["a", "year", "tier"]
    assert as_rows(table, like=roles.schema).values[:2, 2].tolist() == [1, 0]
    assert assign_roles(table, columns=["year", "tier"]).schema.names == ["year", "tier"]
    assert assign_roles(table, exclude=["a"]).schema.names == ["b", "tier"]


def test_levels_match_however_numbers_are_stored():
    schema = assign_roles(pd.DataFrame({"g": [1.0, 10.0, 2.0, np.nan]}), {"g": "category"}).schema
    assert as_rows(pl.DataFrame({"g": [10, 2, 5]}), like=schema).values[:, 0].tolist() == [2, 1, -1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"overrides": {"aa": "number"}}, "unknown column 'aa'"),
        ({"overrides": {"a": "numbr"}}, "Did you mean 'number'"),
        ({"overrides": {"tier": "number"}}, "cannot be a number"),
        ({"overrides": {"tier": "ordinal"}}, "ordinal:gold,tin"),
        ({"overrides": {"tier": "ordinal:gold"}}, "lacks tin"),
        ({"columns": ["a"], "reserved": {"a": "the weights"}}, "both a feature and the weights"),
        ({"exclude": ["a", "b", "tier"]}, "no column is left"),
    ],
)
def test_faults_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        assign_roles(pl.DataFrame({**MEASURED, "tier": cycle("gold", "tin")}), **arguments)


@pytest.mark.parametrize(
    "levels",
    [
        ("1. White", "2. Black", "3. Asian"),
        ("1 day", "2 weeks", "3 hours"),
        ("Very cold", "Somewhat sweet", "Loud"),
        ("Fairly good at it", "Rather good at it", "Very good at it"),
        ("Not sure", "Not insured", "Not married"),
    ],
)
def test_answers_with_no_sure_order_are_a_category(frame, levels):
    assert assign_roles(frame({"q": cycle(*levels)})).columns[0].role == "category"


@pytest.mark.parametrize("name", ["owner", "phone", "customer", "name"])
def test_yes_and_no_outrank_the_name(frame, name):
    roles = assign_roles(frame({**MEASURED, name: cycle("yes", "no")}), answers=True)
    assert roles.schema.columns[-1].levels == ("no", "yes")


def test_a_frames_own_order_outranks_words_and_name():
    for order in (["high", "low", "medium"], ["Jan 2024", "Feb 2024", "Mar 2024"]):
        table = pd.DataFrame({"code": pd.Categorical(cycle(*order), order, ordered=True)})
        column = assign_roles(table).schema.columns[0]
        assert (column.role, column.levels) == ("ordinal", tuple(order))


def test_an_unnamed_first_column_of_long_unique_numbers_is_a_code(frame):
    records = (10 ** np.random.default_rng(2).uniform(5, 9, N)).astype(int)
    roles = assign_roles(frame({"column_1": records, "column_2": MEASURED["a"]}))
    assert roles.schema.names == ["column_2"]
    assert not assign_roles(frame({"column_1": records, "column_2": records[::-1]})).left_out
    assert not assign_roles(frame({"people": records, **MEASURED})).left_out


@pytest.mark.parametrize("declined", ["Don't know", "Don’t know / refused", "Not sure"])
def test_dont_know_is_missing_and_the_scale_keeps_its_order(frame, declined):
    table = frame({"q": cycle(declined, *LIKERT), "r": cycle(declined, "no", "yes")})
    schema = assign_roles(table).schema
    assert schema.columns[0].levels == tuple(LIKERT)
    expected = [[np.nan, np.nan], [0, 0], [1, 1]]
    np.testing.assert_array_equal(as_rows(table, like=schema).values[:3], expected)
    assert " < ".join(LIKERT) in schema.notices()[-1]


@pytest.mark.parametrize("code", [99, -99, -9, 999])
def test_a_code_far_outside_a_scale_is_missing_in_new_rows_too(frame, code, tmp_path):
    table = frame({"q": [code, *cycle(1, 2, 4, 5)[1:]], "r": cycle(1, 2, 5, 4)})
    result = pt.cluster(table, 2, "j_w", roles="auto", missing="place")
    assert f"{code} lies far outside" in result.notices[0]
    result.save(tmp_path / "model.npz")
    loaded = pt.load(tmp_path / "model.npz")
    new = {"q": [1, 5, code, code], "r": [code, code, 1, 5]}
    expected = result.labels[[4, 3, 4, 3]].tolist()
    assert loaded.predict(frame(new)).tolist() == expected
    assert loaded.predict(np.array(list(new.values())).T).tolist() == expected
    assert not assign_roles(table, {"q": "number"}).columns[0].missing


@pytest.mark.parametrize("cells", [cycle(0, 1, 2, 40, 99), cycle(-7, -3, 0, 3), cycle(99, 98, 1)])
def test_a_measurement_that_reaches_a_code_keeps_it(frame, cells):
    assert not assign_roles(frame({"q": cells})).columns[0].missing


def test_a_wide_table_is_judged_as_a_narrow_one(frame):
    cells = {f"g{at}": whole(0, 50) for at in range(300)} | {"flat": cycle(1), "n": np.arange(N)}
    assert list(assign_roles(frame(cells)).left_out) == ["flat", "n"]


def test_any_frame_gets_the_same_roles():
    cells = MEASURED | {"id": np.arange(N), "answer": cycle(*LIKERT)}
    assert assign_roles(pa.table(cells)) == assign_roles(pl.DataFrame(cells))


@pytest.mark.parametrize(
    ("overrides", "columns", "cause"),
    [
        ({"kind": "category:a,b"}, None, "only an ordinal takes an order"),
        ({"kind": "number"}, None, "cannot be a number"),
        ({}, ["text"], "holds identifiers or free text"),
    ],
)
def test_a_role_that_the_cells_cannot_take(frame, overrides, columns, cause):
    cells = MEASURED | {"kind": cycle("ash", "oak"), "text": [f"w{at}" for at in range(N)]}
    with pytest.raises(ValueError, match=cause):
        assign_roles(frame(cells), overrides, columns=columns)


def test_columns_with_no_cells_are_left_out():
    blank = {"c": pl.Series([None] * N, dtype=float), "d": pl.Series([None] * N, dtype=str)}
    assert assign_roles(pl.DataFrame(MEASURED | blank)).left_out == {"c": "empty", "d": "empty"}


def test_a_declared_order_stands(frame):
    order = ["yew", "oak", "ash"]
    cells = pd.DataFrame({"grade": pd.Categorical(cycle(*order), order, ordered=True)})
    cells = (
        cells
        if frame is pd.DataFrame
        else pl.DataFrame({"grade": cycle(*order)}, {"grade": pl.Enum(order)})
    )
    assert assign_roles(cells).columns[0].levels == tuple(order)


def test_many_scales_share_a_last_notice():
    bands = {f"q{at}": cycle(f"{at}-9", "10-19", "20+") for at in range(7)}
    notices = assign_roles(pl.DataFrame(bands)).schema.notices()
    assert notices[5:] == ("2 more scales are in order too.",)


def test_a_declared_ordinal_takes_the_order_of_its_words(frame):
    roles = assign_roles(frame({"c": cycle("high", "low", "medium")}), {"c": "ordinal"})
    assert roles.columns[0].levels == ("low", "medium", "high")


def test_a_declared_category_has_a_limit_on_its_levels(frame):
    with pytest.raises(ValueError, match="10,001 distinct values"):
        assign_roles(frame({"c": np.arange(10_001)}), {"c": "category"})


def test_one_answer_beside_a_refusal_keeps_both(frame):
    (column,) = assign_roles(frame({"c": cycle("tea", "Refused")})).columns
    assert (column.levels, column.missing) == (("Refused", "tea"), ())
