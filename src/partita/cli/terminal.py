"""Answers go to standard output; notices and progress to standard error."""

import json
import math
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from rich.cells import cell_len

from partita.api.source import Option, listening, worded

# Control characters in a cell or a name could otherwise rewrite the screen.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_SECONDS_BEFORE_PROGRESS = 1.0
#: The keywords whose flags have other names.
_FLAGS = {"missing_values": "missing", "roles": "as"}


def say(*lines: str) -> None:
    for line in lines:
        print(_CONTROLS.sub(" ", line).rstrip())


def tell(*lines: str) -> None:
    for line in lines:
        print(_CONTROLS.sub(" ", line), file=sys.stderr, flush=True)


def note(message: object) -> None:
    tell(f"note: {worded(message, as_flag)}")


def as_flag(option: Option) -> str:
    if option.name == "X":
        return "the table"
    name, value = _FLAGS.get(option.name, option.name).replace("_", "-"), option.value
    flag = f"-{name}" if len(name) == 1 else f"--{'no-' * (value is False)}{name}"
    if value is None or isinstance(value, bool):
        return flag
    return f"{flag} {value if str(value).isalnum() else repr(value)}"


def say_json(answer: dict[str, Any]) -> None:
    print(json.dumps(_plain(answer), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def some(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))


def aligned(rows: Iterable[Sequence[str]], sides: str) -> list[str]:
    """Lines of a table. `sides` has < or > for each column."""
    table = list(rows)
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if side == ">" else cell + gap

    return ["  ".join(map(padded, row, widths, sides)) for row in table]


@contextmanager
def working() -> Iterator[None]:
    """Says when kernels are being compiled and, on a terminal, how far long work has come."""
    from partita.api.warming import at_first_compilation

    notice = partial(tell, "note: Compiling kernels for this machine. Later runs skip this step.")
    with at_first_compilation(notice), _progress_bar() if sys.stderr.isatty() else nullcontext():
        yield


@contextmanager
def _progress_bar() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    parts = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    bar = Progress(*parts, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("working", total=None, visible=False)
    shown_from = time.monotonic() + _SECONDS_BEFORE_PROGRESS

    def update(stage: str, share_done: float) -> None:
        visible = time.monotonic() > shown_from
        bar.update(task, description=stage, total=1.001, completed=share_done, visible=visible)

    with bar, listening(update):
        yield
