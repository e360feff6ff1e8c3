"""A few if-then rules, in the original units, that come close to a result's labels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.chunked import delivered, rows_from
from partita.data.labels import cluster_sums
from partita.data.positions import stratified
from partita.data.rows import Matrix, is_frame
from partita.data.schema import Schema
from partita.report.cart import Nodes, grow
from partita.report.conditions import Condition
from partita.report.description import Description
from partita.report.profiles import column_of

_LEARNT_ROWS, _TESTED_ROWS, _FOLDS = 4000, 4000, 10
_MOST_COLUMNS, _MOST_LEVELS = 40, 20
_SLACK = 0.01
# Below this share of a rule's rows, blanks are left to the SQL and spare the words.
_FEW_BLANKS = 0.05
#: A further rule must put this share of the rows right, or else much of a small cluster.
_LEAST_GAIN, _LEAST_GAIN_OF_CLUSTER = 0.01, 0.4


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    cluster: int
    #: The share of the rows that meet it, and the share of those that are in its cluster.
    coverage: float
    precision: float

    @property
    def text(self) -> str:
        return " and ".join(each.text for each in self.conditions) or "any row"


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Sequence[Rule]):
    """The if-then rules of `Clustering.rules`. Every row meets exactly one of them.

    It is a sequence. Each rule has its `text`, its `cluster`, its `coverage` (the share of the
    rows that meet it) and its `precision` (the share of those that are in its cluster).

    Attributes
    ----------
    text : str
        The rules in words, one to a line.
    sql : str
        A `CASE` expression in standard SQL, which gives the cluster's number.
    agreement : float
        The share of held-out rows, by weight, to which the rules give their own label.

    Examples
    --------
    >>> import partita as pt
    >>> rules = pt.cluster([*range(30), *range(100, 120)], 2, "kmeans").rules()
    >>> rules.agreement, [(rule.cluster, rule.precision) for rule in rules]
    (1.0, [(0, 1.0), (1, 1.0)])
    """

    rules: tuple[Rule, ...]
    agreement: float
    names: tuple[str, ...]
    schema: Schema

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, at: Any) -> Any:
        return self.rules[at]

    def __repr__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        return "\n".join(
            f"If {rule.text}, then cluster {rule.cluster} ({self.names[rule.cluster]})."
            for rule in self.rules
        )

    @property
    def sql(self) -> str:
        tests = (" AND ".join(each.sql for each in rule.conditions) for rule in self.rules)
        cases = zip(tests, self.rules, strict=True)
        lines = (f"  WHEN {test or '1 = 1'} THEN {rule.cluster}" for test, rule in cases)
        return "\n".join(["CASE", *lines, "END"])

    def predict(self, X: Any) -> Array:
        """Assigns rows by the rules.

        Parameters
        ----------
        X : array, frame or any other input of `Clustering.predict`
            The rows. A frame needs only the columns that the rules name.

        Returns
        -------
        ndarray of shape (n,)
            Each row's cluster.

        Examples
        --------
        >>> import partita as pt
        >>> pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").rules().predict([3, 7]).tolist()
        [0, 1]
        """
        schema, columns = self.schema, self.schema.columns
        used = sorted({each.position for rule in self.rules for each in rule.conditions})
        places = {at: at for at in used}
        if columns and used and is_frame(X):
            schema = Schema(len(used), tuple(columns[at] for at in used))
            places = {at: place for place, at in enumerate(used)}
        rows = rows_from(X, allow_missing=True, like=schema)
        return delivered(rows.map(partial(_labels, self.rules, places)))


class _Feature(NamedTuple):
    """What the tree sees of a column: its ranks, or whether it has one `level`."""

    anything: Condition
    cells: Array
    level: int | None = None

    def coded(self) -> Array:
        if self.level is not None:
            return self.cells == self.level
        # The tree works in float32, which ranks survive and timestamps would not.
        ranks = np.unique(self.cells, return_inverse=True)[1]
        return np.where(self.anything.is_blank(self.cells), np.nan, ranks)


def rules_for(described: Description, names: tuple[str, ...]) -> Rules:
    """The leaves of a pruned CART tree. Agreement is cross-validated, or from spare rows."""
    result, rows, rng = described.result, described.rows, np.random.default_rng(0)
    if described.metric.is_matrix:
        raise ValueError("rules are about columns, and a matrix of distances has none")
    counted = np.ones(rows.n) if result.weights is None else result.weights
    counted = np.where(result.labels >= 0, counted, 0)
    usable = np.flatnonzero(counted)
    drawn = usable[stratified(result.labels[usable], _LEARNT_ROWS + _TESTED_ROWS, rng)]
    labels, values, k = result.labels[drawn], rows.take(drawn).values, result.k
    # Small clusters were drawn more often, which their weights undo.
    totals = cluster_sums(result.labels, k, counted)
    weights = counted[drawn] * totals[labels] / cluster_sums(labels, k, counted[drawn])[labels]
    weights /= weights.sum()
    features = list(_features(described, values))
    if k == 1 or not features:
        share = float(totals.max() / totals.sum())
        return Rules((Rule((), int(totals.argmax()), 1.0, share),), share, names, rows.schema)

    folds = np.empty(len(drawn), np.int64)
    folds[np.lexsort((rng.random(len(drawn)), labels))] = np.arange(len(drawn))
    if len(drawn) > 1.5 * _LEARNT_ROWS:
        subsets = [folds % 2 == 0]
    else:
        # Fewer folds serve more rows, whose trees differ less.
        count = int(np.clip(_FOLDS * 1000 // len(drawn), 3, min(_FOLDS, len(drawn))))
        subsets = [folds >= 0, *(folds % count != at for at in range(count))]
    coded = np.column_stack([feature.coded() for feature in features]).astype(np.float32)
    least = int(np.clip(np.bincount(labels).min() // 2, 1, 5))
    limits = {"max_leaf_nodes": 2 * k + 4, "min_samples_leaf": least}
    price = min(_LEAST_GAIN, _LEAST_GAIN_OF_CLUSTER * float(np.median(totals) / totals.sum()))

    def learnt(kept: Array) -> tuple[Rule, ...]:
        trees = grow(coded[kept], labels[kept], weights[kept], **limits)
        pruned = (_PrunedTree(nodes, features, coded, kept, price) for nodes in trees)
        return max(pruned, key=lambda tree: round(tree.worth, 9)).rules()

    found = [*map(learnt, subsets)]
    places = {each.anything.position: each.anything.position for each in features}
    right = tested = 0.0
    for rules, kept in zip(found, subsets, strict=True):
        held_out = weights * ~kept
        right += held_out @ (_labels(rules, places, values) == labels)
        tested += held_out.sum()
    return Rules(found[0], min(float(right / tested), 1.0), names, rows.schema)


def _features(described: Description, values: Matrix) -> Iterator[_Feature]:
    """Of the columns that carry the clusters and may be shown, those that separate most."""
    columns, places = described.rows.schema.shown_columns, described.carrying
    for name in [each.name for each in described.profiles if each.name in places][:_MOST_COLUMNS]:
        anything = Condition.on(at := places[name], columns[at])
        cells = column_of(values, at)
        if columns[at].role != "category" or not columns[at].levels:
            yield _Feature(anything, cells)
            continue
        counts = np.bincount(cells[cells >= 0].astype(np.int64))
        for level in np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist():
            if counts[level] >= described.grouping.least_rows:
                yield _Feature(anything, cells, level)


def _labels(rules: Sequence[Rule], places: dict[int, int], values: Matrix) -> Array:
    labels = np.empty(values.shape[0], np.int32)
    cells = {at: column_of(values, place) for at, place in places.items()}
    for rule in rules:
        met = np.ones(len(labels), bool)
        for condition in rule.conditions:
            met &= condition.holds(cells[condition.position])
        labels[met] = rule.cluster
    return labels


class _PrunedTree:
    """Cost-complexity pruning: a split stays if it gains more than `price` of the weight."""

    def __init__(
        self, nodes: Nodes, features: list[_Feature], coded: Array, learnt: Array, price: float
    ) -> None:
        self.nodes, self.features, self.coded, self.learnt = nodes, features, coded, learnt
        self.masses = nodes["masses"] / nodes["masses"][0].sum()
        self.children = np.column_stack([nodes["children_left"], nodes["children_right"]])
        worth = self.masses.max(axis=1) - price
        # Children come after their parent, so this prunes from the leaves up.
        for node in np.flatnonzero(self.children[:, 0] >= 0)[::-1]:
            if (split := worth[self.children[node]].sum()) > worth[node]:
                worth[node] = split
            else:
                self.children[node] = -1
        #: The share of the weight that it labels rightly, less the price of its leaves.
        self.worth = float(worth[0])

    def rules(self) -> tuple[Rule, ...]:
        found, waiting = [], [(0, np.flatnonzero(self.learnt), dict[int, Condition]())]
        while waiting:
            node, rows, conditions = waiting.pop()
            if self.children[node, 0] < 0:
                found.append(self._leaf(node, rows, conditions))
                continue
            sides = zip(self.children[node], *self._split(node, rows, conditions), strict=True)
            waiting += [(child, own, conditions | {c.position: c}) for child, own, c in sides]
        return tuple(sorted(found, key=lambda rule: (rule.cluster, -rule.coverage)))

    def _split(
        self, node: int, rows: Array, conditions: dict[int, Condition]
    ) -> tuple[tuple[Array, Array], tuple[Condition, Condition]]:
        at, blank_left = self.nodes["feature"][node], bool(self.nodes["missing_go_to_left"][node])
        feature, coded = self.features[at], self.coded[rows, at]
        so_far = conditions.get(feature.anything.position, feature.anything)
        below, above = coded <= self.nodes["threshold"][node], coded > self.nodes["threshold"][node]
        left = ~above if blank_left else below
        if feature.level is not None:
            return (rows[left], rows[~left]), so_far.split_off(feature.level)
        cells, threshold = feature.cells[rows], so_far.high
        if above.any():
            # A rounder number is worth moving a few rows for.
            slack = 0 if so_far.column.levels else int(_SLACK * min(below.sum(), above.sum()))
            low, high = np.sort(cells[below])[-1 - slack], np.sort(cells[above])[slack]
            threshold = min(max(_roundest(float(low), float(high)), so_far.low), so_far.high)
        return (rows[left], rows[~left]), so_far.split(threshold, blank_left)

    def _leaf(self, node: int, rows: Array, conditions: dict[int, Condition]) -> Rule:
        cells = {feature.anything.position: feature.cells for feature in self.features}
        seen = tuple(
            replace(each, blank_seen=bool(each.is_blank(cells[at][rows]).mean() > _FEW_BLANKS))
            for at, each in conditions.items()
        )
        masses = self.masses[node]
        cluster = int(self.nodes["classes"][masses.argmax()])
        return Rule(seen, cluster, float(masses.sum()), float(masses.max() / masses.sum()))


def _roundest(low: float, high: float) -> float:
    """The number of fewest digits near the middle of a gap, which includes its low end."""
    gap = high - low
    if low == 0 or (low.is_integer() and gap == 1):
        return low
    coarsest = -math.ceil(math.log10(gap)) - 1
    tries = (round(low + gap / 2, digits) + 0.0 for digits in range(coarsest, coarsest + 4))
    return next((each for each in tries if low + gap / 10 <= each < high - gap / 10), low)
