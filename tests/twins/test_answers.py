"""The automatic rule's quality on generated and bundled tables, for where others are absent."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import adjusted_rand_score as ari

import partita as pt
from partita.cli import main

MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.fixture(params=range(3))
def birds(request):
    """Like the Palmer penguins: males are larger, islands go with species, and some cells lack."""
    rng = np.random.default_rng(request.param)
    species, male = np.repeat([0, 1, 2], [152, 124, 68]), rng.random(344) < 0.5
    means = np.array([[38.8, 18.3, 190, 3700], [47.5, 15, 217, 5080], [48.8, 18.4, 196, 3730]])
    by_sex = (male[:, None] - 0.5) * [3.7, 1.5, 7, 670]
    within = 0.55 * rng.normal(size=(344, 1)) + 0.84 * rng.normal(size=(344, 4))
    cells = means[species] + by_sex + within * [2.3, 0.83, 5.6, 310]
    frame = pd.DataFrame(cells.round(1), columns=MEASURES).assign(
        island=np.array(["Torgersen", "Biscoe", "Dream"])[
            np.where(species, species, rng.integers(3, size=344))
        ],
        sex=np.where(male, "male", "female"),
        year=rng.integers(2007, 2010, 344),
    )
    frame.loc[rng.choice(344, 9, replace=False), "sex"] = None
    return frame, species


def test_species_are_not_split_by_sex_or_island(birds):
    frame, species = birds
    result = pt.cluster(frame, roles="auto", missing="place")
    assert result.k == 3
    assert ari(species, result.labels) > 0.95


def test_the_species_are_a_clear_answer(birds):
    assert pt.cluster(birds[0], roles="auto", missing="place").verdict == "clear"


def test_four_rules_describe_the_species(birds):
    rules = pt.cluster(birds[0], roles="auto", missing="place").rules()
    assert len(rules) <= 4
    assert rules.agreement >= 0.95


def test_the_command_finds_the_species(birds, tmp_path, capsys):
    frame, species = birds
    frame.loc[[3, 271], [*MEASURES, "sex"]] = None
    frame.to_csv(tmp_path / "birds.csv", index=False, na_rep="NA")
    assert (
        main(["cluster", str(tmp_path / "birds.csv"), "--json", "--out", str(tmp_path / "out")])
        == 0
    )
    answer = json.loads(capsys.readouterr().out)
    assert (answer["k"], len(answer["columns"])) == (3, 6)
    assert set(MEASURES) <= set(answer["carrying"])
    labels = pd.read_csv(tmp_path / "out" / "labels.csv").cluster
    assert ari(species[labels.notna()], labels.dropna()) >= 0.9


def test_an_inventory_of_five_traits_as_words_and_as_numbers():
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(600, 5)).repeat(5, axis=1) * rng.choice([-1, 1], 25)
    codes = pd.DataFrame(rng.normal(4 + traits, 1.1).round().clip(1, 6)).add_prefix("q")
    codes = codes.mask(rng.random(codes.shape) < 0.01)
    degrees = ["Very", "Moderately", "Slightly"]
    scale = [f"{d} Inaccurate" for d in degrees] + [f"{d} Accurate" for d in degrees[::-1]]
    words = codes.map(dict(enumerate(scale, 1)).get)
    ours, theirs = (pt.cluster(each, 3, roles="auto", missing="place") for each in (codes, words))
    assert ari(ours.labels, theirs.labels) == 1
    assert ours.value == pytest.approx(theirs.value)


def test_a_column_is_used_for_what_it_adds_however_it_is_spelt():
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 1500, p=[0.45, 0.35, 0.2])

    def mostly(*levels):
        return np.array(levels)[np.where(rng.random(1500) < 0.8, kind, rng.integers(3, size=1500))]

    frame = pd.DataFrame(
        {
            "female": rng.integers(2, size=1500),
            "tenure": rng.gamma(3, np.array([5, 16, 10])[kind]).round(),
            "monthly_charges": rng.normal(np.array([88, 62, 21])[kind], 12).round(2),
            "contract": mostly("Month-to-month", "Two year", "One year"),
            "internet_service": mostly("Fiber optic", "DSL", "No"),
            "tech_support": mostly("No", "Yes", "No internet service"),
        }
    )
    carrying = set(pt.cluster(frame, roles="auto", missing="place").carrying)
    assert {"contract", "internet_service", "tech_support"} <= carrying
    assert "female" not in carrying


@pytest.mark.parametrize(("k", "size"), [(20, 150), (31, 100), (50, 150)])
def test_the_count_of_round_clusters_that_touch(k, size):
    rng = np.random.default_rng(k)
    centres = np.zeros((1, 2))
    while len(centres) < k:
        place = rng.uniform(-3.5, 3.5, 2) * np.sqrt(k)
        if np.linalg.norm(centres - place, axis=1).min() > 4.5:
            centres = np.vstack([centres, place])
    assert pt.cluster(rng.normal(centres.repeat(size, axis=0))).k == k


def test_the_bundled_labelled_tables(iris, wine):
    labelled = [iris, wine, load_breast_cancer(return_X_y=True)]
    assert np.mean([ari(y, pt.cluster(X).labels) for X, y in labelled]) >= 0.80
    assert np.mean([ari(y, pt.cluster(X, y.max() + 1).labels) for X, y in labelled]) >= 0.87
