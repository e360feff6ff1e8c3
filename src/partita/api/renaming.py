"""Gives the clusters in a folder of results new names, without clustering again."""

from collections.abc import Mapping
from pathlib import Path

from partita.api.clustering import Clustering, load
from partita.api.labelling import LABELS, MODEL, PROFILES, REPORT, save_quietly
from partita.data.files.labelled import copy_with_names
from partita.data.output import written_together
from partita.report.naming import renamed_page
from partita.report.sheets import rename_in_workbook


def rename_folder(folder: Path, names: Mapping[int, str]) -> tuple[Clustering, list[Path]]:
    """All of its files change, or none does."""
    if not (folder / MODEL).is_file():
        raise FileNotFoundError(f"{folder} has no {MODEL}: name the folder that cluster wrote")
    earlier = load(folder / MODEL)
    result = earlier.renamed(names)
    present = [name for name in (*LABELS, REPORT, PROFILES, MODEL) if (folder / name).is_file()]
    with written_together(folder, present, overwrite=True) as drafts:
        for name in present:
            source, draft = folder / name, drafts / name
            if name in LABELS:
                copy_with_names(source, draft, result.names, any(earlier.given_names))
            elif name == REPORT:
                draft.write_bytes(renamed_page(source, result.names))
            elif name == PROFILES:
                rename_in_workbook(source, draft, result.names)
            else:
                save_quietly(result, draft)
    return result, [folder / name for name in present]
