"""Disjoint sets, in which each node points to a parent, and a set's root to itself."""

from typing import Any

from partita.blocks.kernel import Array, inlined


@inlined
def find_root(parents: Array, node: Any) -> Any:
    """It halves the path on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
