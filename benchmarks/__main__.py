"""Runs partita and its peers side by side, and prints ratios and the quality of the answers."""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import Skipped


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("what", nargs="*", help=f"SUITE or SUITE.PART, of: {', '.join(names)}")
    parser.add_argument("--data", type=Path, help="the folder of benchmark data sets")
    arguments = parser.parse_args()
    for request in arguments.what or names:
        suite, _, wanted = request.partition(".")
        if suite not in names:
            parser.error(f"there is no suite {suite!r}")
        parts = import_module(f"benchmarks.suites.{suite}").PARTS
        if wanted and wanted not in parts:
            parser.error(f"{suite} has the parts: {', '.join(parts)}")
        for part in [wanted] if wanted else parts:
            print(f"\n## {suite}.{part}\n", flush=True)
            try:
                parts[part](arguments.data)
            except Skipped as reason:
                print(f"skipped: {reason}")


if __name__ == "__main__":
    main()
