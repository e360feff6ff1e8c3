"""Runs partita and its peers side by side, and prints ratios and the quality of the answers."""

import argparse
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import AVX2, Skipped


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("what", nargs="*", help=f"SUITE or SUITE.PART, of: {', '.join(names)}")
    parser.add_argument("--data", type=Path, help="the folder of benchmark data sets")
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    arguments = parser.parse_args()
    if arguments.avx2 and not AVX2.items() <= os.environ.items():
        # Libraries read these as they load, which NumPy already has.
        sys.exit(subprocess.call(sys.orig_argv, executable=sys.executable, env=os.environ | AVX2))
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
