"""The findings in plain words, for the page, the terminal and the notebook alike."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.roles import ColumnRole
from partita.report.figures import counted, joined, percent
from partita.report.findings import Findings
from partita.report.marks import Portrait

#: The mean Jaccard similarity under resampling from which a cluster counts as solid.
SOLID = 0.75
#: The most clusters in a chart with a bar for each, and in a list.
MOST_CLUSTERS_SHOWN, MOST_CLUSTERS_LISTED = 40, 300
BETTER = {"max": "higher", "min": "lower", "none": "neither"}
#: The heading of `answer`, by verdict.
HEADINGS = {"clear": "Clear", "weak": "Weak", "none": "One population"}

_OVERLAPPING_SILHOUETTE = 0.25


class ClusterLine(NamedTuple):
    label: int
    name: str
    size: int
    share: str
    #: Empty without weights.
    weighted_share: str
    #: "solid", "doubtful", "slice", or empty if stability was not measured.
    verdict: str
    solidity: str
    portrait: Portrait


def headline(findings: Findings) -> str:
    clusters = "No clusters" if findings.k == 1 else f"{findings.k:,} clusters"
    asked_for_one = findings.k == 1 and not findings.candidates
    return f"{'One group' if asked_for_one else clusters} in {counted(findings.n, 'row')}"


def answer(findings: Findings) -> list[str]:
    """A few sentences on how far the result can be trusted."""
    sentences = [findings.explanation, _offer(findings)] if findings.k == 1 else _trust(findings)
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


def _offer(findings: Findings) -> str:
    if findings.slicing is None:
        return ""
    k, option = findings.slicing
    return f"If you need segments, a cut into {k} slices is the most repeatable: use {option}."


def _trust(findings: Findings) -> list[str]:
    doubtful, sentences = _doubtful(findings), []
    if findings.verdict == "none":
        return [
            "The structure is weak: these are slices of one population, with no gaps between them.",
            "They can serve as segments, but other borders would serve as well.",
        ]
    if findings.verdict == "weak":
        sentences.append("The answer can change when a fifth of the rows are left out.")
    if len(doubtful) == findings.k:
        sentences.append("Every cluster is doubtful: each changes when the rows are resampled.")
    elif len(doubtful) == 1:
        sentences.append(f"Cluster {doubtful[0]} is doubtful: it changes when rows are resampled.")
    elif doubtful:
        which = f"Clusters {joined(doubtful)}" if len(doubtful) < 9 else f"{len(doubtful)} clusters"
        sentences.append(f"{which} are doubtful: they change when the rows are resampled.")
    elif findings.verdict == "weak":
        sentences.append("The cores of the clusters come back; their borders or number may not.")
    elif findings.stability is not None and not np.isnan(findings.stability).any():
        each = "Both" if findings.k == 2 else "All"
        sentences.append(f"{each} are solid: they come back when the rows are resampled.")
    if _overlapping(findings):
        sentences.append("Many rows lie almost as near to another cluster as to their own.")
    if findings.runner_up is None:
        sentences.append("The number was given, so this does not show that the groups are real.")
    return sentences


def solid(findings: Findings) -> Array | None:
    """A slice of one population is not solid, however well it repeats."""
    stability = findings.stability
    return None if stability is None else (stability >= SOLID) & (findings.verdict != "none")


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


def cluster_lines(findings: Findings, most: int = MOST_CLUSTERS_LISTED) -> list[ClusterLine]:
    lines, weighted = [], findings.weighted_shares
    for label, size in enumerate(findings.sizes[:most]):
        jaccard = np.nan if findings.stability is None else findings.stability[label]
        verdict = "" if np.isnan(jaccard) else "solid" if jaccard >= SOLID else "doubtful"
        verdict = "slice" if verdict and findings.verdict == "none" else verdict
        solidity = f"{math.floor(100 * jaccard + 1e-9) / 100:.2f} {verdict}" if verdict else "–"
        shares = percent(size / sum(findings.sizes)), ""
        shares = shares if weighted is None else (shares[0], percent(weighted[label]))
        name, portrait = findings.names[label], findings.portraits[label]
        lines.append(ClusterLine(label, name, size, *shares, verdict, solidity, portrait))
    return lines


def unlisted(findings: Findings, most: int = MOST_CLUSTERS_LISTED) -> list[str]:
    rest = findings.sizes[most:]
    said = f"Not listed: {counted(len(rest), 'smaller cluster')}, with {counted(sum(rest), 'row')}."
    return [said] if rest else []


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
