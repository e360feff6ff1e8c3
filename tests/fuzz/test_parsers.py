"""Fuzzes partita's own parsers. Any input must give a sound result or a ValueError.

The suite tries a few fixed examples. `PARTITA_FUZZ=5000 pytest tests/fuzz` tries so many new ones.
"""

import functools
import io
import json
import os
import re
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import partita as pt
from partita.data.files.labelled import write_labelled
from partita.data.roles import assign_roles

EXAMPLES = int(os.environ.get("PARTITA_FUZZ", "0"))
fuzzed = settings(
    max_examples=EXAMPLES or 20,
    derandomize=not EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def joined(*pieces):
    return st.tuples(*(st.sampled_from(each.split("|")) for each in pieces)).map("".join)


NUMBERS = joined(
    "||||-|+|−|(|$|€ |'|<|Never ",
    "0|1|2|5|12|007|999|1234|1,234|1.234|1 234|1e400|12345678901234567890|１２|٣|inf|",
    "|||.5|,5|.125|,125|.|e3|E-2|,000.5|.000,5",
    "|||||)|-|+|%| kg|k|M|B| b|*| [1]| - Never|st|³|\x1f",
)
WORDS = st.one_of(
    joined("x|y|id|year|Total|Mean|Min|North Total|NA|None|:|yes|=1+1|é|*|^x$|cluster|(mm)"),
    joined('|| |"|""|"a,b"|"a\nb"|sep=;|#|{"ImportId":1}|\0|\ufeff'),
)
CELLS = st.one_of(st.integers(0, 9).map(str), WORDS, NUMBERS, st.text(max_size=3))


@st.composite
def files(draw):
    """A regular table between a few irregular lines."""
    separator, end = draw(st.sampled_from(",;\t| ")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    columns = draw(st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=5))
    body = [[each[at % len(each)] for each in columns] for at in range(draw(st.integers(0, 12)))]
    above, below = (draw(st.lists(st.lists(CELLS, max_size=6), max_size=3)) for _ in range(2))
    text = end.join(map(separator.join, [*above, *body, *below])) + draw(st.sampled_from([end, ""]))
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8", "utf-16", "cp1252"])), "replace")


def table_or_none(read, content, **options):
    try:
        table = read(io.BytesIO(content), **options)
    except ValueError as error:
        assert str(error).startswith("cannot read the input: ")  # noqa: PT017
        assert re.search(r"\b(it|its|line|row|column)\b", str(error))  # noqa: PT017
        return None
    assert table.frame.height == table.cells.height == len(table)
    return table


@fuzzed
@given(files(), st.sampled_from([None, None, True, False]), st.booleans())
def test_layout(content, header, transpose):
    table = table_or_none(pt.read_table, content, header=header, transpose=transpose)
    if table is None or transpose:
        return
    assert_frame_equal(table_or_none(pt.scan_table, content, header=header).frame, table.frame)
    with suppress(ValueError):
        assign_roles(table.frame)


@fuzzed
@given(
    st.lists(st.one_of(NUMBERS, NUMBERS, st.integers(0, 9).map(str)), min_size=1, max_size=8),
    st.sampled_from([None, ".", ","]),
    st.sampled_from([{}, {}, {"x": "number"}]),
    st.sampled_from(["csv", "parquet"]),
)
@example(["1,125"], ".", {}, "parquet")
@example(["1M", "1", "1", "1", "1", "1M"], None, {}, "parquet")
def test_numbers(cells, decimal, roles, suffix):
    """A number has its cell's digits, and is the same when the labelled copy is read."""
    content = "x;y\n" + "".join(f"{cell};{at * at}\n" for at, cell in enumerate(cells))
    options = {"header": True, "separator": ";", "decimal": decimal, "roles": roles}
    table = table_or_none(pt.read_table, content.encode(), **options)
    if table is None or not table.frame["x"].dtype.is_numeric():
        return
    for cell, value in zip(table.cells["x"], table.frame["x"], strict=True):
        if value and abs(value) < 1e12 and cell.isascii() and "e" not in cell.lower():
            assert re.sub(r"\D", "", f"{value:.3f}").strip("0")[:4] in re.sub(r"\D", "", cell)
    if decimal and any("missing" in notice.fact for notice in table.notices):
        return  # The copy does not say that cells with the other mark were to be passed over.
    n = len(table)
    results = {
        "cluster": np.zeros(n, int),
        "certainty": np.full(n, 0.5),
        "placed": np.ones(n, bool),
    }
    with tempfile.TemporaryDirectory() as folder:
        write_labelled(path := Path(folder, f"labels.{suffix}"), table, 1, results)
        assert pt.read_table(path, roles=roles).frame["x"].to_list() == table.frame["x"].to_list()


@functools.cache
def saved_models():
    """The entries of each file, and rows that it can label."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)) + 6 * (np.arange(60) % 2)[:, None]
    mixed = pl.DataFrame(X, schema=[*"abc"]).with_columns(kind=pl.Series([*"uvw"] * 20))
    fits = [(X, name, {}) for name in ("j_w", "j4", "average", "hypersphere", "mixture")]
    fits += [(X, "j_w", {"outliers": True, "standardise": True}), (X, "density", {})]
    fits += [(mixed, "auto", {"roles": "auto"}), (mixed, "medoid", {"metric": "gower"})]
    found = []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for rows, name, options in fits:
            pt.cluster(rows, 2, name, effort="quick", **options).save(path := Path(folder, "m"))
            with np.load(path) as archive:
                found.append((dict(archive), rows))
    return found


def places_in(value):
    """Each container within a JSON value, with each of its keys."""
    for key in [*value] if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


JSON = [None, True, 0, -1, 1, 3, 10**12, 0.5, float("nan"), "", "x", [], [[]], {}, ["a"], [1, 2]]
JSON += [{"$array": "array0"}, {"$part": "normalise"}, "category", "cosine", "precomputed"]
ARRAY_CHANGES = [
    lambda a: a[:0],
    lambda a: a[..., :1],
    lambda a: a[None],
    lambda a: a.T,
    lambda a: a * 0,
    lambda a: a * 1000 + 7,
    lambda a: -1 - a.astype(np.result_type(a, np.int8)),
    lambda a: a * np.nan,
    lambda a: a.astype(np.float16),
    lambda a: a.astype(np.uint8),
    lambda a: a.astype(bool),
    lambda a: a.astype(str),
    lambda a: a.astype(a.dtype.newbyteorder()),
]


def changed_model(model, place, change):
    """The file has no checksum, as in format 1, so that the change reaches the parser."""
    entries, rows = saved_models()[model % len(saved_models())]
    entries, description = dict(entries), json.loads(str(entries["description"]))
    arrays = [name for name in entries if name.startswith("array")]
    places = [*places_in(description), *((entries, name) for name in arrays * 4)]
    container, key = places[place % len(places)]
    if container is entries:
        with np.errstate(all="ignore"):
            entries[key] = ARRAY_CHANGES[change % len(ARRAY_CHANGES)](entries[key])
    elif change % (len(JSON) + 1) < len(JSON):
        container[key] = JSON[change % (len(JSON) + 1)]
    else:
        del container[key]
    np.savez(file := io.BytesIO(), **entries | {"description": json.dumps(description)})
    return file.getvalue(), rows


@fuzzed
@given(st.randoms(use_true_random=bool(EXAMPLES)))
def test_model_file(random):
    use_or_refuse(*changed_model(*(random.randrange(10**6) for _ in range(3))))


@pytest.mark.parametrize(
    ("model", "key", "value"),
    [
        (0, "saved_baseline", {"$part": "normalise"}),
        (0, "rows", 0),
        (1, "means", np.ones((2, 3), bool)),
        (4, "logged", np.full(3, np.nan)),
    ],
)
def test_changes_that_once_crashed(model, key, value):
    entries, rows = saved_models()[model]
    description = json.loads(str(entries["description"]))
    stated = {"$array": "changed"} if isinstance(value, np.ndarray) else value
    next(held for held, at in places_in(description) if at == key)[key] = stated
    changes = {
        "description": json.dumps(description),
        "changed": value if stated is not value else 0,
    }
    np.savez(file := io.BytesIO(), **entries | changes)
    use_or_refuse(file.getvalue(), rows)


def use_or_refuse(content, rows):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        (path := Path(folder, "m")).write_bytes(content)
        with suppress(ValueError):
            model = pt.load(path)
            if model.columns is None and isinstance(rows, pl.DataFrame):
                # Without names it is a sound model of an array, which has codes for words.
                rows = rows.with_columns(pl.col(pl.String).rank("dense") - 1).to_numpy()
            assert set(model.predict(rows).tolist()) <= {*range(-1, model.k)}
            assert model.probabilities(rows).shape == (len(rows), model.k)
            model.is_far(rows), model.drift(rows), repr(model), model.names, model.carrying
