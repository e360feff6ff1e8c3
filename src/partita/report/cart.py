"""Grows scikit-learn's classification trees.

Importing scikit-learn takes about as long as a whole run of the command on a small table. So the
command has a second process import it meanwhile, which then grows the trees.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

#: A tree's arrays, with an entry per node.
Nodes = dict[str, Any]
Grower = Callable[..., list[Nodes]]


def grow(features: Any, labels: Any, weights: Any, subsets: Any, **limits: int) -> list[Nodes]:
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


@contextmanager
def grower_in_waiting() -> Iterator[Grower]:
    """Starts the second process. What it yields serves for one call of `grow`."""
    with ExitStack() as stack:
        worker = None
        if "sklearn" not in sys.modules:
            with suppress(OSError):
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
                command = [sys.executable, "-P", __file__]
                worker = subprocess.Popen(command, stderr=subprocess.DEVNULL, **pipes)  # type: ignore[call-overload]
                stack.enter_context(worker)
                stack.callback(worker.kill)

        def grow_there(*arguments: Any, **limits: int) -> list[Nodes]:
            answer = worker and worker.communicate(pickle.dumps((arguments, limits)))[0]
            return pickle.loads(answer) if answer else grow(*arguments, **limits)

        yield grow_there


if __name__ == "__main__":
    # It does without pandas, which would take a third of the time.
    sys.modules["pandas"] = None  # type: ignore[assignment]
    import sklearn.tree  # noqa: F401

    del sys.modules["pandas"]
    given, options = pickle.load(sys.stdin.buffer)
    sys.stdout.buffer.write(pickle.dumps(grow(*given, **options)))
    sys.stdout.flush()
    os._exit(0)  # The command is waiting, and an orderly exit takes longer than the trees.
