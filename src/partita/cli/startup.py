"""What the command does to start sooner. It owns its process, which a Python call does not."""

import atexit
import gc
import sys
import threading
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

#: Packages that SciPy or scikit-learn's tree import and never use here. Together they take as
#: long as clustering a small table.
_DEFERRED = (
    "numpy.f2py",
    "numpy.testing",
    "scipy.spatial.transform",
    "scipy.stats",
    "sklearn.neighbors",
)


def start_lean() -> None:
    # Searching the libraries' objects for cycles, as they load and at exit, is slow.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    sys.meta_path.insert(0, _Finder())


def owns_the_process() -> bool:
    return any(isinstance(finder, _Finder) for finder in sys.meta_path)


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in (*_DEFERRED, "sklearn"):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = (_Deferred if name in _DEFERRED else _WithoutPandas)(name, spec.loader.path)
        return spec


class _Deferred(SourceFileLoader):
    """Runs a package when one of its names is first needed.

    The standard `LazyLoader` would run it at the second `import`, or for a submodule.
    """

    def exec_module(self, module: ModuleType) -> None:
        names, waiting, lock = vars(module), [super().exec_module], threading.RLock()

        def __getattr__(name: str) -> Any:
            with lock:
                if waiting:
                    waiting.pop()(module)
                    return getattr(module, name)
            if name in names:
                return names[name]
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")

        names["__getattr__"] = __getattr__


class _WithoutPandas(SourceFileLoader):
    """scikit-learn imports pandas if it can, and the command gives it only arrays."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
        try:
            super().exec_module(module)
        finally:
            if sys.modules["pandas"] is None:
                del sys.modules["pandas"]
