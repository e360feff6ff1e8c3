"""Numbers and lists as people write them."""

import math
from collections.abc import Iterable


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def joined(words: Iterable[object]) -> str:
    *most, last = map(str, words)
    return f"{', '.join(most)} and {last}" if most else last


def shortened(text: str, most: int) -> str:
    """Long names often differ only at their ends, so the middle goes."""
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def percent(share: float) -> str:
    if not math.isfinite(share):
        return "–"
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def rounded(value: float, spread: float | None = None) -> str:
    """With as many digits as show differences of a few hundredths of `spread`."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else f"{'-' * (value < 0)}∞"
    scale = spread or abs(value) / 10 or 10
    decimals = 1 - math.floor(math.log10(scale))
    if decimals > 8 or abs(value) >= 1e13:
        digits = math.floor(math.log10(abs(value) or scale)) + decimals
        return f"{value:.{min(max(digits, 1), 15)}e}"
    return f"{round(value, max(decimals, 0)) + 0.0:,.{max(decimals, 0)}f}"
