"""Every public name documents its arguments and its result, and has an example that runs."""

import doctest
import inspect
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name

import pytest
from matplotlib import pyplot
from sklearn.base import BaseEstimator

import partita as pt
from partita.data.files.table import Table
from partita.measures import matching
from partita.measures import registry as metrics
from partita.models import sets
from partita.selection import criteria

#: Classes that calls return, though users need not import them.
RETURNED = [
    "partita.api.features.Features",
    "partita.api.scatter.ScatterMatrices",
    "partita.data.files.table.ScannedTable",
    "partita.data.files.table.Table",
    "partita.report.drift.Drift",
    "partita.report.rules.Rules",
    "partita.selection.stability.Stability",
]
#: Members without an underscore that only partita's own modules use.
INTERNAL = {
    "Clustering": "as_judged assigned baseline clustered_rows default_names excerpt fit_notices "
    "given_names labels_and_weights measurable metric_class model of offer on one_population "
    "own_distances reaches row_labels rows rows_like saved_baseline saved_reaches saved_verdict "
    "weights without_rows",
    "Rules": "names rules schema",
    "Scores": "get",
}


def members(kind):
    """The public methods and attributes that partita gives a class."""
    if issubclass(kind, Table):
        return {}  # All but the attributes that it lists are for the readers and the command.
    found = {field.name: None for field in fields(kind)} if is_dataclass(kind) else {}
    for parent in reversed(kind.__mro__):
        if parent.__module__.startswith("partita."):
            found |= vars(parent)
    hidden = INTERNAL.get(kind.__name__, "").split()
    return {name: each for name, each in found.items() if name[0] != "_" and name not in hidden}


def public_names():
    names = [f"{home.__name__}.{n}" for home in (pt, pt.plot, pt.metrics) for n in home.__all__]
    for name in names + RETURNED:
        yield name
        if inspect.isclass(kind := resolve_name(name)) and not issubclass(kind, BaseEstimator):
            yield from (f"{name}.{m}" for m, it in members(kind).items() if inspect.isfunction(it))


PUBLIC = {name: resolve_name(name) for name in public_names()}
RESULTS = [
    name for name, it in PUBLIC.items() if inspect.isclass(it) and not issubclass(it, BaseEstimator)
]
#: An estimator's class has the example for all its methods.
CALLS = {name: it for name, it in PUBLIC.items() if name not in RESULTS} | {
    f"{name}.{method}": it
    for name, kind in PUBLIC.items()
    if inspect.isclass(kind) and issubclass(kind, BaseEstimator)
    for method, it in members(kind).items()
    if inspect.isfunction(it)
}


def section(subject, title):
    """A numpydoc section, as a mapping from each name in it to its type and description."""
    pattern = rf"^{title}\n-+\n(.*?)(?=^[\w ]+\n-+$|\Z)"
    found = re.search(pattern, inspect.getdoc(subject), re.M | re.S)
    entries = re.findall(r"^(\S.*?)( : .*)?\n((?:    .*\n?|\n)+)", found[1] if found else "", re.M)
    return {
        name.strip("* "): kind + text for names, kind, text in entries for name in names.split(",")
    }


@pytest.mark.parametrize("name", CALLS)
def test_a_call_documents_its_arguments_and_result(name):
    subject = CALLS[name]
    signature = inspect.signature(subject)
    arguments = [each for each in signature.parameters if each != "self"]
    assert sorted(section(subject, "Parameters")) == sorted(arguments)
    if inspect.isclass(subject):
        assert section(subject, "Attributes")
    else:
        assert bool(section(subject, "Returns")) == (signature.return_annotation is not None)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_documents_its_attributes(name):
    attributes = {member for member, it in members(PUBLIC[name]).items() if not callable(it)}
    assert attributes <= section(PUBLIC[name], "Attributes").keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(PUBLIC[name])
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    pyplot.close("all")
    assert attempted
    assert not failed


@pytest.mark.parametrize(
    ("call", "argument", "allowed"),
    [
        (pt.cluster, "criterion", [*criteria.MODULE_OF, *criteria.SYNONYMS]),
        (pt.cluster, "metric", [*metrics.METRICS, *metrics.SYNONYMS, "j_w", "density", "graph"]),
        (pt.pairwise, "metric", [*metrics.METRICS, *metrics.SYNONYMS]),
        (pt.point_to_set, "model", sets.MODELS),
        (pt.linkage, "method", [*sets.LINKAGES, *sets.METHOD_SYNONYMS]),
        (
            pt.similarity,
            "measure",
            [*matching.SIMILARITIES, "cosine", "correlation", "exponential", "jaccard"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else getattr(value, "__name__", ""),
)
def test_the_listed_values_are_the_registry_s(call, argument, allowed):
    assert set(re.findall(r'"(\w+)"', section(call, "Parameters")[argument])) == set(allowed)


def test_the_manual_s_reference_lists_every_name():
    page = (Path(__file__).resolve().parents[1] / "docs" / "reference.rst").read_text("utf-8")
    listed = {f"partita.{name}" for name in re.findall(r"^   ~?([\w.]+)$", page, re.M)}
    assert listed == {*RETURNED, *(f"partita.{name}" for name in [*pt.__all__, "plot", "metrics"])}
