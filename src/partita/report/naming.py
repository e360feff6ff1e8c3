"""Clusters' names in the page. Each is an element of its own, so it can be replaced there."""

import re
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

_NAME = re.compile(r'<bdi data-cluster="(\d+)">[^<]*</bdi>')


def name_element(label: int, name: str) -> Markup:
    return Markup('<bdi data-cluster="{}">{}</bdi>').format(label, name)


def renamed_page(path: Path, names: Sequence[str]) -> bytes:
    page = path.read_bytes().decode()
    labels = {int(label) for label in _NAME.findall(page)}
    if not labels or max(labels) >= len(names):
        raise ValueError(f"{path} is of another run or an earlier version. Move it away first")
    page = _NAME.sub(lambda found: name_element(int(found[1]), names[int(found[1])]), page)
    return page.encode()
