import numpy as np
import polars as pl
import pytest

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
