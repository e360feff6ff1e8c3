"""The result of `cluster`."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Integral
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Self
from unicodedata import category

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.chunked import source_of
from partita.blocks.kernel import Array
from partita.data.arguments import whole_number
from partita.data.chunked import alongside, delivered
from partita.data.labels import Headcount
from partita.data.output import written_whole
from partita.models.model import Model
from partita.models.storage import built, read_model, require_types, write_model
from partita.selection.choice import Candidate
from partita.selection.result import Result

if TYPE_CHECKING:
    import polars as pl

    from partita.indices.scores import Scores
    from partita.models.baseline import Baseline
    from partita.report.drift import Drift
    from partita.report.rules import Rules

_LONGEST_NAME = 200
_ROWS_TO_CHECK = 20

#: What a saved model holds besides its parts and candidates, and the type of each.
_FACTS: dict[str, Any] = {
    "criterion": str,
    "value": float | int,
    "sizes": tuple[int, ...],
    "centres": np.ndarray,
    "centre_rows": np.ndarray | None,
    "history": tuple,
    "converged": bool,
    "explanation": str,
    "notices": tuple[str, ...],
    "metric": str,
    "metric_options": dict,
    "settings": dict,
}
_SETTINGS = {"criterion", "metric", "missing", "left_out", "k", "min_size", "outliers", "seed"}


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Result):
    """A partition, the evidence for it, and a model that assigns new rows.

    `cluster` and `load` return one. Clusters are numbered from 0 by falling size. For a Dask
    collection, whatever has an entry for each row is a lazy Dask array.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Each row's cluster, or -1 for a row that is in none. It is empty in a loaded model.
    k : int
        The number of clusters.
    sizes : tuple of int
        The number of rows in each.
    names : tuple of str
        A name for each: the one given to `renamed`, or one made from what marks the cluster out.
    centres : ndarray of shape (k, d)
        Each cluster's centre, in the original units.
    centre_rows : ndarray or None
        Where the centres are rows of the data, as medoids are, their positions.
    models : tuple
        Each cluster's fitted plane or sphere, under "hyperplane" and "hypersphere".
    verdict : {"clear", "weak", "none"} or None
        "clear" if the whole call, repeated with other seeds and without a fifth of the rows, gives
        the same answer. "weak" if it does not. "none" if the rows are one population, however they
        were cut. The reruns happen when this is first read. A loaded model has the verdict
        that it was saved with, or None.
    reruns : named tuple
        What the verdict rests on. `agreements` has each rerun's adjusted Rand index with the
        answer, and `per_cluster` each cluster's mean Jaccard similarity to its best match.
    alternatives : mapping
        From k to a whole `Clustering`: the other answers worth a look, best first. With a range of
        k it has every k in the range. A loaded model has none.
    explanation : str
        How the answer was reached, in words.
    notices : tuple of str
        What else you should know, such as a column that was left out or that decides alone.
    candidates : tuple
        The partitions that were tried, best first. Each has its `k`, `criterion` and
        `description`, a `score` of which higher is better, and what it was `scored_by`.
    runner_up : candidate or None
        The best candidate with another number of clusters.
    criterion : str
        The criterion that was optimised. Under "auto" it is the family that won.
    value : float
        That criterion for exactly these labels, in the columns that `transform` gives.
    history : tuple of float
        The value after each pass of the winning search.
    converged : bool
        False if the search ran out of passes.
    columns : list of str or None
        The names of the columns that were clustered, if they had names.
    carrying : list of str or list of int
        The columns that shape the clusters: their names, or their positions if they have none.
    describing : list of str or list of int
        The other columns, which have no say in a row's cluster.
    metric : str
        The distance that was used.
    metric_options : dict
        Its options.
    settings : dict
        The main arguments of the call, and under "left_out" why each unused column was left out.

    Examples
    --------
    >>> import partita as pt
    >>> result = pt.cluster([[0, 7], [1, 7], [2, 7], [8, 7], [10, 7]], 2, "kmeans")
    >>> result
    Clustering(k=2, criterion='j_w', value=4, sizes=[3, 2])
    >>> result.centres.tolist()
    [[1.0, 7.0], [9.0, 7.0]]
    """

    #: An entry per cluster, which is "" where the user gave no name. Empty if none was given.
    given_names: tuple[str, ...] = ()
    #: These two are worked out from the rows, unless they are given.
    default_names: tuple[str, ...] = ()
    saved_baseline: "Baseline | None" = None

    @property
    def columns(self) -> list[str] | None:
        """The names of the columns that were clustered, if they had names."""
        return self.model.schema.names

    @property
    def carrying(self) -> list[str] | list[int]:
        """The columns that shape the clusters: their names, or positions if they have none."""
        return self._named(self.model.sources() if self.k > 1 else np.arange(0))

    @property
    def describing(self) -> list[str] | list[int]:
        """The other `columns`. They were offered, and have no say in a row's cluster."""
        carrying = set(self.carrying)
        return [c for c in self._named(np.arange(self.model.schema.width)) if c not in carrying]

    def _named(self, positions: Array) -> list[Any]:
        names = self.columns
        return [names[at] for at in positions] if names else positions.tolist()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name for each cluster: the one given by `renamed`, or one from what marks it out."""
        given = self.given_names or [""] * self.k
        return tuple(own or usual for own, usual in zip(given, self._usual_names, strict=True))

    def renamed(self, names: Mapping[int, str]) -> Self:
        """Gives the same result with other names, which its report, profile, rules and file keep.

        Parameters
        ----------
        names : mapping
            From a cluster's number to its new name, of up to 200 characters. The other clusters
            keep theirs.

        Returns
        -------
        Clustering
            A new result. Nothing is clustered again.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").renamed({0: "Savers"}).names[0]
        'Savers'
        """
        if not isinstance(names, Mapping):
            raise TypeError("names must map clusters' numbers to text, such as {0: 'Savers'}")
        given = list(self.given_names or [""] * self.k)
        for label, name in names.items():
            if not isinstance(label, Integral) or not 0 <= int(label) < self.k:
                raise ValueError(f"there is no cluster {label!r}: they are 0 to {self.k - 1}")
            text = " ".join(name.split()) if isinstance(name, str) else ""
            if not 0 < len(text) <= _LONGEST_NAME or any(category(c) in ("Cc", "Cs") for c in text):
                raise ValueError(
                    f"the name of cluster {label} must be text of 1 to {_LONGEST_NAME} characters"
                )
            given[label] = text
        result = self._with_names(tuple(given), self._usual_names)
        if (commonest := Counter(result.names).most_common(1)[0])[1] > 1:
            raise ValueError(f"several clusters would be called {commonest[0]!r}")
        return result

    def _with_names(self, given: tuple[str, ...], usual: tuple[str, ...]) -> Self:
        """A copy that keeps all that has been worked out, and so need not be clustered again."""
        result = copy(self)
        for name in ("names", "_usual_names", "alternatives", "excerpt"):
            vars(result).pop(name, None)
        vars(result).update(given_names=given, default_names=usual)
        return result

    def profile(self, data: Any = None) -> "pl.DataFrame":
        """Describes the clusters by every column, clustered or not.

        Numbers get means, and skewed amounts medians too. Scales get the share of their top two
        answers, categories the share of each answer, and free text the shares of its telling
        words. Unlike the report, it withholds nothing.

        Parameters
        ----------
        data : frame, optional
            The same rows with further columns. A loaded model needs it, and labels its rows.

        Returns
        -------
        polars.DataFrame
            A row for each `column`, `level`, `statistic` and `cluster`. It has the `value`, the
            `overall` value, and an `index` on which the overall value is 100. For a column that
            was not `clustered`, `p_value` tests the cluster against the rest, adjusted for all the
            tests, and `significant` says whether it is under 0.05. The first rows have no
            `column`: they are the clusters' sizes.

        References
        ----------
        Holm (1979), "A simple sequentially rejective multiple test procedure".

        Examples
        --------
        >>> import partita as pt
        >>> table = pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").profile()
        >>> table.filter(statistic="mean")["value"].to_list()
        [1.0, 9.0]
        """
        from partita.report.description import Description
        from partita.report.sheets import profile_frame

        result = self._on(data)
        described = Description(result, data, details=True, unabridged=True)
        return profile_frame(
            described.profiles, self.names, result.sizes, described.weighted_shares
        )

    def typical(self, n: int = 5) -> dict[int, Array]:
        """Finds each cluster's most typical rows: the complete ones that lie nearest its middle.

        Parameters
        ----------
        n : int, default 5
            The most rows to give for a cluster.

        Returns
        -------
        dict
            From each cluster to positions among the clustered rows, the most typical first. For
            streamed rows, they come from a sample of every cluster.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([0, 1, 2, 8, 9, 13], 2, "kmeans").typical(1)
        {0: array([1]), 1: array([4])}
        """
        from partita.report.members import typical_rows

        part, positions, _ = self._fitted("typical rows").excerpt
        with single_threaded_blas():
            found = typical_rows(part, whole_number("n", n, 1))
        return {label: positions[own] for label, own in found.items()}

    def rules(self) -> "Rules":
        """Gives a few if-then rules, in the original units, that come close to the labels.

        They are the leaves of a pruned classification tree. They leave out any column whose
        answers may be people's names.

        Returns
        -------
        Rules
            The rules as `text` and as `sql`, and their `agreement` with the labels.

        References
        ----------
        Breiman, Friedman, Olshen and Stone (1984), "Classification and Regression Trees".

        Examples
        --------
        >>> import partita as pt
        >>> print(pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").rules().sql)
        CASE
          WHEN ("column 0" <= 5.0 OR "column 0" IS NULL) THEN 0
          WHEN "column 0" > 5.0 THEN 1
        END
        """
        from partita.report.description import Description
        from partita.report.rules import rules_for

        return rules_for(Description(self._fitted("rules")), self.names)

    def methods(self) -> str:
        """Says what this run did, for the methods section of a paper.

        It reports the `verdict`'s reruns, and so runs them if they have not yet been run.

        Returns
        -------
        str
            One paragraph on the data, their preparation, the method and the choice of k.

        Examples
        --------
        >>> import partita as pt
        >>> "k-means" in pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").methods()
        True
        """
        from partita.report.description import Description
        from partita.report.methods import methods

        return methods(Description(self._fitted("an account of its fit")))

    def drift(self, X: Any) -> "Drift":
        """Says how new rows differ from those that were clustered.

        Parameters
        ----------
        X : array, frame or any other input of `predict`
            The new rows.

        Returns
        -------
        Drift
            It is true if anything has changed. A model saved by partita 0.1 can compare only the
            clusters' shares.

        Examples
        --------
        >>> import numpy as np, partita as pt
        >>> X = np.random.default_rng(0).lognormal(size=(300, 2))
        >>> pt.cluster(X, 2, "kmeans").drift(X * [1, 1000]).columns
        {1: 'scale'}
        """
        from partita.report.drift import drift_of

        rows = self.rows_like(X)
        sizes = Headcount.of_all(self.assigned(rows), self.k).sizes
        return drift_of(self, self.baseline, rows, sizes)

    @cached_property
    def baseline(self) -> "Baseline | None":
        """What the clustered columns were like, which `drift` compares new rows with."""
        from partita.report.drift import baseline_of

        return self.saved_baseline or baseline_of(self)

    def certainty(self, X: Any = None, labels: Any = None) -> Array:
        """Says how sure each row's label is.

        Parameters
        ----------
        X : array, frame or any other input of `predict`, optional
            New rows. By default they are those that were clustered.
        labels : array of int, optional
            The clusters to ask about for the rows of X. By default they are those of `predict`.

        Returns
        -------
        ndarray of shape (n,)
            From 0 to 1, or NaN for the label -1. For a mixture it is the probability of the label.
            Other models set the distance to the row's own cluster against that to the next.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").certainty([1, 5]).round(2).tolist()
        [1.0, 0.5]
        """
        rows = self.rows_like(X)
        if X is None:
            labels = self.labels_and_weights(rows)[0]
        elif labels is None:
            labels = self.model.assign(rows)
        else:
            labels = alongside(labels, rows.source, "labels")
        return delivered(self.model.certainty(rows, labels))

    def probabilities(self, X: Any = None) -> Array:
        """Gives each row's chance of belonging to each cluster.

        A mixture gives its posterior probabilities. Other models have none, so the nearest cluster
        gets the row's `certainty`, and the others share the rest by inverse squared distance.

        Parameters
        ----------
        X : array, frame or any other input of `predict`, optional
            New rows. By default they are those that were clustered.

        Returns
        -------
        ndarray of shape (n, k)
            Each row sums to 1, or is NaN if all its cells were missing.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").probabilities([3]).round(1).tolist()
        [[0.9, 0.1]]
        """
        with single_threaded_blas():
            return delivered(self.model.probabilities(self.rows_like(X)))

    def predict(self, X: Any) -> Array:
        """Assigns rows to the clusters.

        A row gets the same label alone or in a batch. On the border between two clusters, it can
        differ from the label that the search gave. A model that was loaded, or has named columns,
        warns of a column that has gone blank or is in another unit; `drift` says more.

        Parameters
        ----------
        X : array, list of rows, frame, sparse matrix, scanned table or Dask collection
            Rows in the original units. A frame's columns are matched by name, and those that
            only describe the clusters may be absent. After "precomputed", each row holds its
            distances to all the clustered rows.

        Returns
        -------
        ndarray of shape (n,)
            Each row's cluster. It is -1 for a row with no values, and for an outlier if the model
            was fitted with `outliers=True`.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").predict([3, 7]).tolist()
        [0, 1]
        """
        rows = self.rows_like(X)
        for notice in self.model.notices_for(rows):
            warnings.warn(notice, stacklevel=2)
        # Beside a bare array in a loop over a fresh fit, even a glance would double the time.
        if rows.n >= _ROWS_TO_CHECK and (
            self.saved_baseline or (self.rows and rows.schema.columns)
        ):
            from partita.report.drift import can_glance, faults_in

            for fault in faults_in(rows, self.baseline) if can_glance(self, rows) else ():
                warnings.warn(fault, stacklevel=2)
        return delivered(self.assigned(rows))

    def distances(self, X: Any) -> Array:
        """Gives the distance from each row to each cluster, as `predict` measures it.

        Parameters
        ----------
        X : array, frame or any other input of `predict`
            The rows.

        Returns
        -------
        ndarray of shape (n, k)
            The distances, on the model's own scale.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").distances([3]).tolist()
        [[2.0, 6.0]]
        """
        with single_threaded_blas():
            return delivered(self.model.distances(self.rows_like(X)))

    def transform(self, X: Any) -> Any:
        """Gives rows in the columns that were clustered.

        Under "auto" those may be standardised, logged or reduced to principal axes. A named
        criterion leaves them as they are, unless `standardise` was asked for.

        Parameters
        ----------
        X : array, frame or any other input of `predict`
            Rows in the original units.

        Returns
        -------
        ndarray or sparse matrix
            A new matrix with a row for each row of X.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([0, 0, 10, 10], 2, "kmeans", standardise=True).transform([0, 5]).tolist()
        [[-1.0], [0.0]]
        """
        values = self.model.transform(self.rows_like(X))
        return delivered(source_of(values).stacked(methodcaller("copy")))

    def is_far(self, X: Any = None) -> Array:
        """Flags the rows that lie farther from every cluster than its own rows do.

        Parameters
        ----------
        X : array, frame or any other input of `predict`, optional
            New rows. By default they are those that were clustered.

        Returns
        -------
        ndarray of bool
            True for a row that no cluster describes, though `predict` may give it a label.

        Examples
        --------
        >>> import partita as pt
        >>> result = pt.cluster([*range(20), *range(100, 120)], 2, "kmeans")
        >>> result.is_far([5, 900]).tolist()
        [False, True]
        """
        rows = self.rows_like(X)
        with single_threaded_blas():
            return delivered(self.model.beyond(rows, self.reaches))

    def score(self, X: Any = None, indices: str | Iterable[str] | None = None) -> "Scores":
        """Judges the partition by internal indices, in the columns that were clustered.

        Rows with missing cells take no part.

        Parameters
        ----------
        X : array, frame or any other input of `predict`, optional
            By default, the clustered rows with their `labels` and weights. Other rows are labelled
            by `predict`.
        indices : str, list of str, "all" or None, default None
            As for `partita.score`.

        Returns
        -------
        Scores
            A dict from name to value.

        Examples
        --------
        >>> import partita as pt
        >>> round(pt.cluster([0, 2, 8, 10], 2, "kmeans").score()["silhouette"], 2)
        0.75
        """
        from partita.api.score import score

        rows, labels, weights = self.as_judged(self.rows_like(X))
        options = self.metric_options
        return score(rows, labels, indices, metric=self.metric, weights=weights, **options)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        data: Any = None,
        title: str = "",
        details: bool = False,
        describe: str | Iterable[str] = (),
        name_by: str | None = None,
        workbook: str | os.PathLike[str] | None = None,
    ) -> None:
        """Writes one HTML page that explains the result, and works offline.

        Parameters
        ----------
        path : str or path
            The file to write.
        data : frame, optional
            The same rows with further columns, which then describe the clusters too.
        title : str, optional
            What the rows are, for the heading.
        details : bool, default False
            Whether to show what could reveal single rows: the picture's scales, clusters of under
            five rows, rare answers, and columns that may name people.
        describe : str or list of str, optional
            Columns of `data` to show whatever they seem to hold, such as free text.
        name_by : str, optional
            The column of `data` that names the rows, so that each cluster's members are listed.
        workbook : str or path, optional
            An `.xlsx` file to write the whole of the profiles to.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([*range(20), *range(100, 120)], 2, "kmeans").report("clusters.html")
        """
        from partita.report.examination import Brief, gather_findings
        from partita.report.page import render
        from partita.report.sheets import sheets_of, write_workbook

        if data is not None and self.rows and self.excerpt.result is not self:
            raise ValueError("data cannot describe rows that come in chunks. Leave it out")
        wanted = [describe] if isinstance(describe, str) else list(describe)
        given = {label: name for label, name in enumerate(self.given_names) if name}
        brief = Brief(
            data, title=title, details=details, describe=wanted, name_by=name_by, names=given
        )
        with written_whole(path) as draft:
            findings = gather_findings(self, brief)
            draft.write_bytes(render(findings))
            if workbook is not None:
                with written_whole(workbook) as sheets:
                    write_workbook(sheets, sheets_of(findings))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model to a file, which `load` reads.

        The file has no labels and no rows. The exception is a model that is made of rows, as
        medoids are, and a warning then says so.

        Parameters
        ----------
        path : str or path
            The file to write, by custom an `.npz`. No suffix is added.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").save("model.npz")
        >>> pt.load("model.npz").k
        2
        """
        if self.model.rule.holds_rows:
            warnings.warn(
                f"a {self.criterion} model is made of rows of the data, so {path} holds those rows",
                stacklevel=2,
            )
        facts = {name: getattr(self, name) for name in _FACTS}
        facts |= {"candidates": [*map(asdict, self.candidates)], "saved_reaches": self.reaches}
        facts |= {"given_names": self.given_names, "default_names": self._usual_names}
        facts |= {"saved_baseline": self.baseline}
        # The automatic rule has done half the work. For another criterion it could dwarf the fit.
        if self.one_population is not None or "verdict" in vars(self) or self.saved_verdict:
            facts["saved_verdict"] = self.verdict
        write_model(path, self.model, facts)

    @cached_property
    def _usual_names(self) -> tuple[str, ...]:
        if self.default_names or self.rows is None:
            return self.default_names or tuple(f"Cluster {label}" for label in range(self.k))
        from partita.report.description import Description

        return Description(self).names()

    def _fitted(self, wanted: str) -> Self:
        if self.rows is None:
            raise ValueError(f"a loaded model holds no rows, so it cannot give {wanted}")
        return self

    def _on(self, data: Any) -> Self:
        """A loaded model takes these rows for its own."""
        if self.rows is not None or data is None:
            return self._fitted("a profile without data")
        return self.on(self.rows_like(data))

    def _repr_html_(self) -> str:
        from partita.report.notebook import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        return (
            f"Clustering(k={self.k}, criterion={self.criterion!r}, value={self.value:.6g}, "
            f"sizes={list(self.sizes)})"
        )


def load(path: str | os.PathLike[str]) -> Clustering:
    """Reads a model that `Clustering.save` or the command wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
        The file. A damaged one is a `ValueError`.

    Returns
    -------
    Clustering
        It is ready to `predict`. It holds no rows, so its `labels` are empty.

    Examples
    --------
    >>> import partita as pt
    >>> pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").save("model.npz")
    >>> pt.load("model.npz").predict([3, 7]).tolist()
    [0, 1]
    """
    return read_model(path, _restored)


def _restored(model: Model, facts: dict[str, Any]) -> Clustering:
    candidates = tuple(built(Candidate, each) for each in facts.pop("candidates"))
    from partita.models.baseline import Baseline

    require_types(facts, _FACTS | {"saved_baseline": Baseline | None, "saved_reaches": Array})
    result = Clustering(model, candidates=candidates, fit_notices=facts.pop("notices"), **facts)
    k, width = model.k, model.schema.width
    # The centres of a matrix of distances have a column for each row that was learnt from.
    width = result.centres.shape[-1] if result.metric_class.is_matrix else width
    shapes = {"centres": (k, width), "sizes": (k,), "centre_rows": (k,), "saved_reaches": (k,)}
    for name, shape in shapes.items():
        if facts[name] is not None and np.shape(facts[name]) != shape:
            raise ValueError(f"{name} has the wrong shape, {np.shape(facts[name])}")
    for names in (result.given_names, result.default_names):
        if len(names) not in (0, k) or not all(isinstance(name, str) for name in names):
            raise ValueError("its names do not match its clusters")
    if result.saved_baseline is not None:
        result.saved_baseline.check(k, model.schema.width)
    if result.saved_verdict not in (None, "clear", "weak", "none"):
        raise ValueError("its verdict is unknown")
    if not result.settings.keys() >= _SETTINGS:
        raise ValueError("some of its settings are missing")
    return result
