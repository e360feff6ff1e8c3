import sqlite3

import numpy as np
import polars as pl
import pytest

import partita as pt
from partita.data.schema import Column
from partita.report.conditions import Condition

ODD = 'it\'s "x"); DROP TABLE t; --'


def in_sqlite(frame, expression):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in frame.columns)
    connection = sqlite3.connect(":memory:")
    connection.execute(f"CREATE TABLE t ({names})")
    connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", frame.rows())
    found = [label for (label,) in connection.execute(f"SELECT {expression} FROM t")]
    connection.close()
    return found


def mixed_table(seed, n=300):
    rng = np.random.default_rng(seed)
    group = rng.integers(4, size=n)
    scale = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])
    columns = {
        ODD: rng.normal(1.7e9 + group % 2, 0.4),
        "kind": np.array(["o'clock", 'a "b"', "c", "d"])[(group + (rng.random(n) < 0.2)) % 4],
        "often": scale[np.clip(group + rng.integers(-1, 3, n), 0, 4)],
        "member": (group > 1) ^ (rng.random(n) < 0.1),
        "q": np.where(rng.random(n) < 0.05, 99, np.clip(group + rng.integers(0, 3, n), 1, 5)),
    }
    gaps = (np.flatnonzero(rng.random(n) < 0.08) for _ in columns)
    pairs = zip(columns.items(), gaps, strict=True)
    return pl.DataFrame([pl.Series(*column).scatter(at, None) for column, at in pairs])


@pytest.mark.parametrize("seed", range(6))
def test_the_sql_gives_what_predict_gives(seed):
    frame = mixed_table(seed)
    roles = {ODD: "number", "kind": "category", "often": "ordinal", "member": "category"}
    result = pt.cluster(frame, 3 + seed, "medoid", metric="gower", roles=roles)
    rules = result.rules()
    new = mixed_table(seed + 100).with_columns(pl.col("kind").replace("d", "unheard of"))
    for table in (frame, new):
        assert in_sqlite(table, rules.sql) == rules.predict(table).tolist()
    assert np.mean(rules.predict(frame) == result.labels) > 0.75
    assert len(rules.text.splitlines()) == len(rules)


def test_rules_are_few_round_and_in_the_original_units(blobs):
    frame = pl.DataFrame(blobs[0] * [1000, 1, 1], schema=["x", "y", "z"])
    result = pt.cluster(frame, 3)
    rules = result.rules()
    assert (len(rules), rules.agreement) == (3, pytest.approx(1, abs=0.01))
    assert rules.predict(frame.select("y", "x")).tolist() == result.labels.tolist()
    assert rules[1].conditions[0].low % 100 == 0


def test_agreement_is_of_rows_that_the_tree_did_not_see():
    X = np.random.default_rng(0).normal(size=(100, 40))
    result = pt.cluster(X, 4, "j_w")
    rules = result.rules()
    assert rules.agreement < np.mean(rules.predict(X) == result.labels) - 0.2


def test_a_rule_can_ask_only_whether_a_cell_is_blank():
    asked = np.arange(60) < 40
    frame = pl.DataFrame({"x": np.where(asked, np.arange(60) % 5, np.nan)}, nan_to_null=True)
    anything = Condition.on(0, Column("x"))
    known, blank = anything.split(np.inf, blank_left=False)
    assert (known.text, blank.text) == ("x is not blank", "x is blank")
    for condition, expected in [(known, asked), (blank, ~asked)]:
        assert in_sqlite(frame, condition.sql) == expected.tolist()
        assert condition.holds(frame["x"].to_numpy()).tolist() == expected.tolist()


def test_one_cluster_has_one_rule_and_distances_have_none(blobs):
    rules = pt.cluster(blobs[0], 1).rules()
    assert (repr(rules), rules.agreement) == ("If any row, then cluster 0 (All rows).", 1)
    assert in_sqlite(pl.DataFrame({"x": [1]}), rules.sql) == [0]
    with pytest.raises(ValueError, match="matrix of distances has none"):
        pt.cluster(pt.pairwise(blobs[0]), 3, "medoid", metric="precomputed").rules()


def test_four_rules_describe_the_penguins(shared):
    frame = pt.read_table(shared / "data" / "penguins_raw.csv").frame
    rules = pt.cluster(frame, roles="auto", missing="place").rules()
    assert len(rules) <= 4
    assert rules.agreement >= 0.95


def test_a_long_table_tests_its_rules_on_spare_rows():
    X = np.random.default_rng(0).random((7000, 2))
    result = pt.cluster(X, 2, "j_w", init=[[0.3, 0.3], [0.7, 0.7]], max_passes=1)
    rules = result.rules()
    assert rules.agreement < 0.99
    assert rules.agreement == pytest.approx(np.mean(rules.predict(X) == result.labels), abs=0.02)
