"""Grows scikit-learn's classification trees."""

from collections.abc import Iterator
from typing import Any

from partita.blocks.kernel import Array

#: A tree's arrays, with an entry per node.
Nodes = dict[str, Any]
_MOST_RANDOM_TREES, _CELLS_OF_RANDOM_TREES = 8, 30_000


def grow(features: Array, labels: Array, weights: Array, **limits: int) -> Iterator[Nodes]:
    """The greedy tree, then some whose splits each see a random half of the features.

    The best first split need not lead to the best short tree. `masses` has each class's weight in
    each node.
    """
    from sklearn.tree import DecisionTreeClassifier

    for seed in range(1 + min(_MOST_RANDOM_TREES, _CELLS_OF_RANDOM_TREES // features.size)):
        share = 0.5 if seed else None
        model = DecisionTreeClassifier(random_state=seed, max_features=share, **limits)
        tree = model.fit(features, labels, weights).tree_
        parts = "children_left", "children_right", "feature", "threshold", "missing_go_to_left"
        masses = tree.value[:, 0] * tree.weighted_n_node_samples[:, None]
        nodes = {name: getattr(tree, name).copy() for name in parts}
        yield nodes | {"masses": masses, "classes": model.classes_}
