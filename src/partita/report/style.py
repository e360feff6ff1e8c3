"""Colours, markers and the handling of users' text in plots."""

import unicodedata
from colorsys import hls_to_rgb
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from partita.report.figures import shortened

# The first seven are told apart under any common form of colour blindness (Okabe and Ito's, with
# an indigo for their yellow). Markers change as colours repeat, and clusters carry numbers.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288"]
_COLOURS += ["#999933", "#882255", "#7fd1b9", "#8c5a2b", "#ddcc77", "#b39ddb"]
_DARK = {"#0072b2", "#332288", "#882255", "#8c5a2b"}
_MARKERS = "os^Dv"
#: After so many clusters, a colour and a marker come together again.
LOOKS = len(_COLOURS) * len(_MARKERS)
GREY = "#8a9099"
INK = "#1d2733"

_WIDE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)


def colour(label: int) -> str:
    """Noise is grey. Labels below -1 are pale, for clusters that only another answer has."""
    if label < -1:
        return to_hex(hls_to_rgb(label * 0.618 % 1, 0.72 + 0.08 * (label % 2), 0.6))
    return GREY if label < 0 else _COLOURS[label % len(_COLOURS)]


def ink_on(label: int) -> str:
    """The colour of text on a cluster's colour."""
    return "#fff" if colour(label) in _DARK else "#000"


def marker(label: int) -> str:
    return "x" if label < 0 else _MARKERS[label % len(_MARKERS)]


def plain(text: object, most: int = 36) -> str:
    """On one line and of bounded length. Wide characters count twice."""
    line = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in str(text))
    is_wide = any(unicodedata.east_asian_width(letter) in "WF" for letter in line)
    return shortened(line, most // 2 if is_wide else most)


def literally() -> dict[str, Any]:
    """Text properties under which dollar signs are no mathematics, and Chinese has glyphs."""
    return {"parse_math": False, "usetex": False, "family": rcParams["font.family"] + _wide_font()}


@cache
def _wide_font() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _WIDE_FONTS if name in installed][:1]


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
