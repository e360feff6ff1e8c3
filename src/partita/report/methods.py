"""A paragraph for a paper's methods, made only of what this run did."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from partita import __version__
from partita.blocks.kernel import Array
from partita.data.rows import rows_with_gaps
from partita.models.sets import LINKAGES
from partita.report.description import Description
from partita.report.figures import counted, joined
from partita.selection.choice import Candidate
from partita.selection.result import Result

_MOST_NAMES = 12
_LINKAGES = {"ward": "Ward's", "nearest": "single", "farthest": "complete"}
_SCATTER = "a search for the best value of {}, for the within, between and total scatter W, B and T"
_METHODS = {
    "j_w": "k-means",
    "mixture": "a mixture of multivariate t distributions, fitted by EM",
    "density": "cutting the minimum spanning tree of mutual reachability distances",
    "graph": "partitioning the graph of each row's nearest neighbours",
    "medoid": "k-medoids",
    "median_centre": "clustering around the rows of least median distance",
    "hyperplane": "fitting a hyperplane to each cluster",
    "hypersphere": "fitting a hypersphere to each cluster",
    "scott_symons": "minimising Scott and Symons's criterion, with a covariance for each cluster",
} | {
    name: f"agglomerative hierarchical clustering with {_LINKAGES.get(name, name)} linkage"
    for name in LINKAGES
}
_FITTED = {
    "mixture": _METHODS["mixture"],
    "mixed_mixture": "a latent class mixture of the numbers and answers together, fitted by EM",
}
#: The part of a candidate's description that `_preparation` gives, unless it is of axes.
_VIEW = re.compile(r", on .*?(?=, and \d+ more split off|$)")
_UNIT_ROWS = "scaled to give each row length 1"
_DISTANCES = {"euclidean": "Euclidean", "gower": "Gower", "haversine": "great-circle"}
_ROLES = {"number": "numeric", "ordinal": "ordinal", "category": "categorical"}


def method_of(result: Result) -> str:
    """A mixture has a likelihood, and no distance."""
    if fitted := _FITTED.get(_kind(result)):
        return fitted
    if result.criterion == "j_w" and result.metric_class.spherical:
        return "spherical k-means, under cosine distance"
    if result.criterion not in _METHODS:
        return _SCATTER.format(f"the criterion {result.criterion}")
    options = "".join(f", p = {p:g}" for name, p in result.metric_options.items() if name == "p")
    distance = _DISTANCES.get(result.metric, result.metric.replace("_", " "))
    return f"{_METHODS[result.criterion]}, under {distance} distance{options}"


def methods(described: Description) -> str:
    whole = described.whole
    parts = _data(described), _preparation(whole), _fit(whole), _leftovers(described), _check(whole)
    return " ".join(sentence for part in parts for sentence in part)


def _kind(result: Result) -> str:
    return result.model.rule.untrimmed.kind


def _data(described: Description) -> Iterator[str]:
    whole, schema = described.whole, described.whole.model.schema
    roles = Counter(_ROLES[c.role] for c in schema.columns or ()) or {"numeric": schema.width}
    columns = (
        f"{joined(f'{n:,} {role}' for role, n in roles.items())} column{'s' * (schema.width > 1)}"
    )
    if schema.names and schema.width <= _MOST_NAMES:
        columns += f" ({', '.join(schema.names)})"
    on = "a matrix of their distances" if described.metric.is_matrix else columns
    weighted = ", each with a weight," * (whole.weights is not None)
    rows = counted(whole.clustered_rows().n, "row")
    tool = f"partita {__version__} (seed {whole.settings['seed']})"
    yield f"We clustered {rows}{weighted} on {on}, with {tool}."


def _preparation(result: Result) -> Iterator[str]:
    names, said = result.model.schema.names, []
    for step in result.model.steps:
        parts = step.contents()
        if step.kind == "select" and not result.metric_class.is_matrix:
            said.append(f"narrowed to {_some(names, parts['columns'])}")
            names = names and [names[at] for at in parts["columns"]]
        elif step.kind == "standardise":
            said.append("standardised" if parts["centres"].any() else "scaled to unit variance")
        elif step.kind == "rescale":
            if len(logged := np.flatnonzero(parts["logged"])):
                said.append(f"taken as logarithms where skewed ({_some(names, logged)})")
            said.append("put on a common scale, with extreme values compressed")
        elif step.kind in ("project", "directions"):
            width, count = parts["axes"].shape
            said += [_UNIT_ROWS] * (step.kind == "directions")
            if not np.array_equal(parts["axes"], parts["axes"][0, 0] * np.eye(width, count)):
                said.append(f"projected on {count} axes")
                names = None
        elif step.kind == "normalise":
            said.append(_UNIT_ROWS)
        elif step.kind == "join_dummies":
            said.append("joined where they coded one category")
        elif step.kind == "mixed_embedding":
            said.append("coded as standardised numbers and indicators of levels")
            said.append(f"reduced to {parts['number_axes'].shape[1]} principal axes")
    kept = result.model.sources()
    if _kind(result) == "mixed_mixture" and 0 < len(kept) < result.model.schema.width:
        said.append(f"narrowed to {_some(names, kept)}")
    if said:
        yield f"The columns were {'; then '.join(said)}."
    elif _kind(result) not in _FITTED and result.metric_class.is_euclidean:
        yield "The columns were taken in their own units."


def _some(names: list[str] | None, positions: Array) -> str:
    if names and 0 < len(positions) <= _MOST_NAMES:
        return joined(names[at] for at in positions)
    return f"{len(positions):,} of them"


def _fit(result: Result) -> Iterator[str]:
    candidates, asked = result.candidates, result.settings["k"]
    rivals = [each for each in candidates if each.k > 1]
    if result.k > 1:
        yield f"The {result.k:,} clusters come from {method_of(result)}."
    elif asked == 1:
        yield "One cluster was asked for."
    else:
        yield "The rows form a single population."
        if rivals:
            yield f"That answer was preferred to {_partitions(rivals)}."
    if isinstance(asked, int) and result.k > 1:
        yield "Their number was fixed in advance."
    if len(rivals) > 1 and result.k > 1:
        measure = candidates[0].scored_by
        yield f"This was chosen among {_partitions(rivals)}, by {measure}."
        if "true groups" in measure:
            yield "That is an estimate from the rows and the partitions: no known groups were used."
    chosen = candidates[0].description if candidates and result.k > 1 else ""
    if ", on " in chosen and any(step.kind == "project" for step in result.model.steps):
        yield f"The chosen model has {chosen}."
    elif ", on " in chosen and (_kind(result) == "mixture" or "split off" in chosen):
        yield f"The chosen model has {_VIEW.sub('', chosen)}."
    if (least := result.settings["min_size"]) > 1:
        yield f"Each cluster had to have at least {least:,} rows."
    if most := result.settings.get("max_size"):
        yield f"No cluster could have more than {most:,} rows."


def _partitions(candidates: Sequence[Candidate]) -> str:
    ks, families = {each.k for each in candidates}, {each.criterion for each in candidates}
    span = "" if len(ks) == 1 else f" with {min(ks)} to {max(ks)} clusters"
    of = f" from {len(families)} families of methods" * (len(families) > 1)
    return f"{counted(len(candidates), 'partition')}{span}{of}"


def _check(result: Result) -> Iterator[str]:
    """What the verdict rests on."""
    if result.k == 1:
        return
    if result.verdict == "none":
        yield "A test found the rows to be a single population, so the clusters are slices of it."
    agreements = result.reruns.agreements
    low, high = f"{agreements.min():.2f}", f"{agreements.max():.2f}"
    yield (
        f"The whole analysis was repeated on {len(agreements)} subsamples of the rows, with other "
        "seeds. The adjusted Rand index between those answers and this one was "
        f"{low if low == high else f'{low} to {high}'}."
    )


def _leftovers(described: Description) -> Iterator[str]:
    whole, rows = described.whole, described.rows
    unplaced = whole.excerpt.unplaced
    cells = rows.values if rows.sparse else rows.values[:, [*described.carrying.values()]]
    gaps = int((rows_with_gaps(cells) & (described.result.labels >= 0)).sum())
    if gaps:
        which = counted(gaps, "row") if described.result is whole else "Rows"
        were = "was" if gaps == 1 and described.result is whole else "were"
        yield f"{which} with missing values {were} assigned by the values present."
    if unplaced:
        yield f"{counted(unplaced, 'row')} had no values, and got no label."
    if outliers := whole.clustered_rows().n - sum(whole.sizes) - unplaced:
        yield f"{counted(outliers, 'row')} fitted no cluster, and got no label."
