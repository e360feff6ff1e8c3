"""Checks for plain arguments."""

import difflib
import numbers
from collections.abc import Collection

from partita.data.advice import Advice, Option, listed


def one_of(argument: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    near = difflib.get_close_matches(str(value).lower(), choices, n=1)
    hint = f"Did you mean {near[0]!r}? " if near else ""
    raise ValueError(f"unknown {argument} {value!r}. {hint}Choose from: {listed(choices, 30, str)}")


def whole_number(argument: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, numbers.Integral)):
        raise TypeError(f"{argument} must be a whole number, not {value!r}")
    if int(value) < least:
        fault = f" must be at least {least}, not {value}"
        raise ValueError(Advice(Option(argument, bare=True), fault))
    return int(value)
