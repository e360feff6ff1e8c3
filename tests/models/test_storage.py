import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import partita as pt
from partita.selection.criteria import MODULE_OF


@pytest.fixture
def saved(blobs, tmp_path):
    path = tmp_path / "model.npz"
    pt.cluster(np.c_[np.ones(120), blobs[0]]).save(path)
    return path


def rewrite(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    description = json.loads(str(arrays["description"]))
    change(arrays, description)
    np.savez(path, **arrays | {"description": json.dumps(description)})


@pytest.mark.filterwarnings("ignore:.*holds those rows")
@pytest.mark.parametrize("criterion", ["auto", *MODULE_OF])
def test_a_loaded_model_is_whole(criterion, blobs, tmp_path):
    frame = pd.DataFrame(blobs[0], columns=["x", "größe", "$part"])
    result = pt.cluster(frame, 2, criterion, effort="quick")
    result.save(tmp_path / "any name")
    loaded = pt.load(tmp_path / "any name")
    moved = frame * 1.7 - 1
    assert np.array_equal(loaded.predict(moved), result.predict(moved))
    assert np.array_equal(loaded.is_far(moved), result.is_far(moved))
    assert np.array_equal(loaded.centres, result.centres)
    for name in (
        "k",
        "criterion",
        "value",
        "sizes",
        "history",
        "candidates",
        "columns",
        "settings",
    ):
        assert getattr(loaded, name) == getattr(result, name)
    assert len(loaded.labels) == 0


def test_the_file_holds_no_rows_and_no_pickle(saved):
    with np.load(saved, allow_pickle=False) as archive:
        assert max(archive[name].size for name in archive) < 120


def test_a_file_cut_short_is_named(saved):
    whole = saved.read_bytes()
    for length in (0, 10, len(whole) // 2, len(whole) - 5):
        saved.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"model\.npz is damaged"):
            pt.load(saved)


def test_a_future_format_is_refused(saved):
    rewrite(saved, lambda arrays, _: arrays.update(format=99))
    with pytest.raises(ValueError, match=r"model\.npz has model format 99"):
        pt.load(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays, about: arrays.update({about["rule"]["means"]["$array"]: np.ones((3, 9))}),
        lambda arrays, about: arrays.update(
            {about["rule"]["means"]["$array"]: np.full((3, 3), "a")}
        ),
        lambda arrays, about: arrays.update({about["steps"][0]["columns"]["$array"]: [1, 2, 70]}),
        lambda _, about: about.update(k=7),
        lambda _, about: about["rule"].update({"$part": "os:system"}),
        lambda _, about: about["facts"].pop("value"),
    ],
)
def test_stored_shapes_and_names_are_not_trusted(saved, change):
    rewrite(saved, change)
    with pytest.raises(ValueError, match=r"model\.npz is damaged"):
        pt.load(saved)


@pytest.mark.parametrize(
    ("at", "fields"),
    [
        (1, {"levels": []}),
        (1, {"role": "number"}),
        (0, {"role": "category"}),
        (0, {"role": "date"}),
        (0, {"missing": ["none"]}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*holds those rows")
def test_a_column_whose_fields_disagree_is_refused_on_loading(blobs, tmp_path, at, fields):
    frame = pd.DataFrame({"x": blobs[0][:, 0], "kind": [*"uvw"] * 40})
    pt.cluster(frame, 2, "medoid", metric="gower").save(path := tmp_path / "model.npz")
    rewrite(path, lambda _, about: about["schema"]["columns"][at].update(fields))
    with pytest.raises(ValueError, match=r"model\.npz is damaged"):
        pt.load(path)


def test_a_failed_save_leaves_the_earlier_file(saved, monkeypatch):
    before, result = saved.read_bytes(), pt.load(saved)

    def run_out_of_room(file, **_):
        file.write(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(np, "savez_compressed", run_out_of_room)
    with pytest.raises(OSError, match="disk full"):
        result.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.mark.parametrize(
    ("name", "expected"), json.loads((FORMAT_1 / "expected.json").read_text()).items()
)
def test_files_of_format_1_still_open(name, expected):
    """These files were saved once, from generated rows. Never write them again."""
    loaded, rows = pt.load(FORMAT_1 / f"{name}.npz"), expected["rows"]
    labels = loaded.predict(pd.DataFrame(rows) if isinstance(rows, dict) else rows)
    assert (labels.tolist(), loaded.value) == (expected["labels"], expected["value"])


def test_any_flipped_bit_is_noticed(saved):
    whole = saved.read_bytes()
    for at in range(len(whole)):
        for bit in range(8) if at >= len(whole) - 50 else [at % 8]:
            saved.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :])
            with pytest.raises(ValueError, match=r"model\.npz"):
                pt.load(saved)


@pytest.mark.parametrize("name", ["centres", "saved_reaches"])
def test_facts_of_the_wrong_shape_are_refused(saved, name):
    rewrite(
        saved,
        lambda arrays, about: arrays.update({about["facts"][name]["$array"]: np.ones((2, 9))}),
    )
    with pytest.raises(ValueError, match=f"{name} has the wrong shape"):
        pt.load(saved)


@pytest.mark.filterwarnings("ignore:.*holds those rows")
@pytest.mark.parametrize(
    "fit",
    [
        lambda X: pt.AutoClustering().fit(X).result_,
        lambda X: pt.KMedoids().fit(X).result_,
        lambda X: pt.KPlanes().fit(X).result_,
        lambda X: pt.cluster(X, 3, metric="mahalanobis", covariance=X.cov()),
        lambda X: pt.cluster(X, 3, metric="minkowski", p=Fraction(3, 2)),
        lambda X: pt.cluster(X.assign(**{"$array": 1}), 3, roles="auto"),
        lambda X: pt.cluster(X.assign(**{"$part": 1, "$sparse": 1}), 3, roles="auto"),
    ],
)
def test_every_result_can_be_saved(fit, blobs, tmp_path):
    frame = pd.DataFrame(blobs[0], columns=["x", "y", "z"])
    result = fit(frame)
    result.save(tmp_path / "model.npz")
    loaded = pt.load(tmp_path / "model.npz")
    assert loaded.settings == result.settings
    assert np.array_equal(loaded.predict(frame), result.predict(frame))
    assert np.array_equal(loaded.is_far(3 * frame), result.is_far(3 * frame))
