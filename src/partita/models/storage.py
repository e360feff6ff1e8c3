"""The saved-model file: plain arrays and one JSON text in an `.npz`, with no pickle."""

import json
import os
import zipfile
import zlib
from dataclasses import asdict
from importlib import import_module
from typing import Any

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.output import written_whole
from partita.data.rows import as_rows, is_sparse
from partita.data.schema import Column, Schema
from partita.models.model import Model
from partita.models.parts import Part, Rule, Step

FORMAT = 2

# A file can name only these, and each is imported when a file does.
_PARTS = {
    "centres": "centres:NearestCentre",
    "mahalanobis": "mahalanobis:NearestMahalanobis",
    "members": "members:NearestMembers",
    "planes": "shapes:NearestPlane",
    "spheres": "shapes:NearestSphere",
    "trimmed": "trimmed:Trimmed",
    "mixture": "mixture:Mixture",
    "select": "transforms:Select",
    "rescale": "transforms:Rescale",
    "project": "transforms:Project",
}

_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, EOFError, NotImplementedError)


def write_model(path: str | os.PathLike[str], model: Model, facts: dict[str, Any]) -> None:
    """`facts` holds JSON values and arrays that describe the fit."""
    arrays: dict[str, Any] = {}
    contents = {"k": model.k, "steps": model.steps, "rule": model.rule, "facts": facts}
    description = {"schema": asdict(model.schema), **_packed(contents, arrays)}
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, format=FORMAT, description=json.dumps(description), **arrays)


def read_model(path: str | os.PathLike[str]) -> tuple[Model, dict[str, Any]]:
    with open(path, "rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            version = int(archive["format"])
            if 1 <= version <= FORMAT:
                return _model_in(archive)
        except (zipfile.BadZipFile, zlib.error, *_DAMAGE) as error:
            raise ValueError(f"{path} is damaged, or is not a partita model: {error}") from error
    raise ValueError(
        f"{path} has model format {version}, but this version of partita reads up to "
        f"format {FORMAT}. Upgrade partita"
    )


def _model_in(archive: Any) -> tuple[Model, dict[str, Any]]:
    stored = _unpacked(json.loads(str(archive["description"])), archive)
    columns = stored["schema"]["columns"]
    schema = Schema(stored["schema"]["width"], columns and tuple(Column(**c) for c in columns))
    steps, rule = stored["steps"], stored["rule"]
    if not isinstance(rule, Rule) or not all(isinstance(step, Step) for step in steps):
        raise ValueError("its parts are out of place")
    model = Model(stored["k"], schema, steps, rule)
    model.check()
    return model, stored["facts"]


def _packed(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, Part):
        return {"$part": value.kind, **_packed(value.contents(), arrays)}
    if is_sparse(value):
        return {"$sparse": _packed([value.data, value.indices, value.indptr, value.shape], arrays)}
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"$array": name}
    if isinstance(value, dict):
        return {name: _packed(item, arrays) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_packed(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _unpacked(value: Any, archive: Any) -> Any:
    if isinstance(value, list):
        return tuple(_unpacked(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return frozen(archive[value["$array"]])
    items = {name: _unpacked(item, archive) for name, item in value.items()}
    if "$sparse" in items:
        from scipy.sparse import csr_array

        *arrays, shape = items["$sparse"]
        matrix = csr_array(tuple(arrays), shape=shape, copy=True)
        matrix.check_format(full_check=True)
        return as_rows(matrix).values
    if "$part" in items:
        module, name = _PARTS[items.pop("$part")].split(":")
        return getattr(import_module(f"partita.models.{module}"), name)(**items)
    return items
