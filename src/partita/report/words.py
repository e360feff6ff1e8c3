"""The findings in plain words, for the page, the terminal and the notebook alike."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from partita.data.roles import ColumnRole
from partita.report.findings import Findings
from partita.report.profiles import Profile

#: The mean Jaccard similarity under resampling from which a cluster counts as solid.
SOLID = 0.75
MOST_CLUSTERS_SHOWN = 40
BETTER = {"max": "higher", "min": "lower", "none": "neither"}

_OVERLAPPING_SILHOUETTE = 0.25
_LEAST_MARK = 0.4  # In standard deviations from the overall mean.


class ClusterLine(NamedTuple):
    label: int
    size: int
    share: str
    #: "solid", "doubtful", or empty if stability was not measured.
    verdict: str
    solidity: str
    marks: list[str]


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
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 < share < 1 - 1e-9 else f"{share:.0%}"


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


def headline(findings: Findings) -> str:
    clusters = "No clusters" if findings.k == 1 else f"{findings.k:,} clusters"
    asked_for_one = findings.k == 1 and not findings.candidates
    return f"{'One group' if asked_for_one else clusters} in {counted(findings.n, 'row')}"


def is_weak(findings: Findings) -> bool:
    return _overlapping(findings) or sum(findings.sizes[c] for c in _doubtful(findings)) > (
        sum(findings.sizes) / 2
    )


def answer(findings: Findings) -> list[str]:
    """A few sentences on how far the result can be trusted."""
    sentences = [findings.explanation] if findings.k == 1 else _trust(findings)
    if findings.outliers:
        sentences.append(outlying(findings.outliers))
    if findings.unplaced:
        sentences.append(unplaced(findings.unplaced))
    return [sentence for sentence in sentences if sentence]


def outlying(n: int) -> str:
    return f"{counted(n, 'row')} {'fits' if n == 1 else 'fit'} no cluster (label -1)."


def unplaced(n: int) -> str:
    return f"{counted(n, 'row')} {'has' if n == 1 else 'have'} no values, and so no label."


def far(n: int) -> str:
    return f"{counted(n, 'row')} {'lies' if n == 1 else 'lie'} far from every cluster (column far)."


def _trust(findings: Findings) -> list[str]:
    doubtful, sentences = _doubtful(findings), []
    if is_weak(findings):
        sentences.append("The structure is weak: these may be slices of one population.")
    if len(doubtful) == findings.k:
        sentences.append("Every cluster is doubtful: each changes when the rows are resampled.")
    elif len(doubtful) == 1:
        sentences.append(f"Cluster {doubtful[0]} is doubtful: it changes when rows are resampled.")
    elif doubtful:
        which = f"Clusters {joined(doubtful)}" if len(doubtful) < 9 else f"{len(doubtful)} clusters"
        sentences.append(f"{which} are doubtful: they change when the rows are resampled.")
    elif findings.stability is not None and not np.isnan(findings.stability).any():
        each = "Both" if findings.k == 2 else "All"
        sentences.append(f"{each} are solid: they come back when the rows are resampled.")
    if _overlapping(findings):
        sentences.append("Many rows lie almost as near to another cluster as to their own.")
    if findings.runner_up is None:
        sentences.append("The number was given, so this does not show that the groups are real.")
    return sentences


def _doubtful(findings: Findings) -> list[int]:
    return [] if findings.stability is None else np.flatnonzero(findings.stability < SOLID).tolist()


def _overlapping(findings: Findings) -> bool:
    # Silhouettes undervalue crossing shapes, and sound clusters among columns of noise.
    if findings.criterion in ("hyperplane", "hypersphere"):
        return False
    if findings.stability is not None and not _doubtful(findings):
        return False
    widths = findings.silhouettes
    return widths is not None and widths.overall < _OVERLAPPING_SILHOUETTE


def cluster_lines(findings: Findings) -> list[ClusterLine]:
    lines = []
    for label, size in enumerate(findings.sizes[:MOST_CLUSTERS_SHOWN]):
        jaccard = np.nan if findings.stability is None else findings.stability[label]
        verdict = "" if np.isnan(jaccard) else "solid" if jaccard >= SOLID else "doubtful"
        solidity = f"{math.floor(100 * jaccard + 1e-9) / 100:.2f} {verdict}" if verdict else "–"
        share = percent(size / findings.n)
        marks = _marks(findings.profiles, label)[: 3 if findings.k <= 10 else 2]
        lines.append(ClusterLine(label, size, share, verdict, solidity, marks))
    return lines


def unlisted(findings: Findings) -> list[str]:
    rest = findings.sizes[MOST_CLUSTERS_SHOWN:]
    said = f"Not listed: {counted(len(rest), 'smaller cluster')}, with {counted(sum(rest), 'row')}."
    return [said] if rest else []


def _marks(profiles: Iterable[Profile], label: int) -> list[str]:
    """The clustered columns in which the cluster departs most from the whole."""
    marks, shown = [], False
    for profile in (profile for profile in profiles if profile.used):
        departures = profile.departures[:, label]
        if np.isnan(departures).all():
            continue
        shown = True
        line = int(np.nanargmax(departures))
        mean, name = profile.means[line, label], shortened(profile.name, 36)
        if profile.levels:
            text = f"{name}: {shortened(profile.levels[line], 40)} ({percent(mean)})"
        else:
            side = "high" if departures[line] > 0 else "low"
            text = f"{side} {name} ({rounded(mean, profile.overall_spread[line])})"
        marks.append((abs(departures[line]), text))
    strong = [text for size, text in sorted(marks, key=lambda m: -m[0]) if size >= _LEAST_MARK]
    if not shown:
        return ["too few rows to describe"] if any(profiles) else []
    return strong or ["near the overall averages"]


def grouped_by_role(columns: Iterable[ColumnRole]) -> dict[str, list[str]]:
    """The names of the features."""
    groups = defaultdict(list)
    for column in columns:
        if not column.left_out:
            groups[column.role].append(column.name)
    return {str(role): names for role, names in groups.items()}


def grouped_by_reason(columns: Iterable[ColumnRole]) -> dict[str, list[str]]:
    """The names of the other columns, under their role and the reason."""
    groups = defaultdict(list)
    for column in columns:
        if column.left_out:
            groups[f"{column.role}: {column.left_out}"].append(column.name)
    return dict(groups)
