"""Grows scikit-learn's classification trees."""

from collections.abc import Sequence
from typing import Any

from partita.blocks.kernel import Array

#: A tree's arrays, with an entry per node.
Nodes = dict[str, Any]


def grow(
    features: Array, labels: Array, weights: Array, subsets: Sequence[Array], **limits: int
) -> list[Nodes]:
    """A tree for each subset of the rows. `masses` has each class's weight in each node."""
    from sklearn.tree import DecisionTreeClassifier

    grown = []
    for kept in subsets:
        model = DecisionTreeClassifier(random_state=0, **limits)
        tree = model.fit(features[kept], labels[kept], weights[kept]).tree_
        parts = "children_left", "children_right", "feature", "threshold", "missing_go_to_left"
        masses = tree.value[:, 0] * tree.weighted_n_node_samples[:, None]
        nodes = {name: getattr(tree, name).copy() for name in parts}
        grown.append(nodes | {"masses": masses, "classes": model.classes_})
    return grown
