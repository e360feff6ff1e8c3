"""The manual's examples run, and its links and benchmarks' commands lead somewhere."""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import pytest

from benchmarks import suites
from benchmarks.pictures import with_output

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIALS = [page for page in PAGES if page.parent.name == "tutorials"]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and page not in TUTORIALS], ids=name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(examples(page)), str(page), "exec"), {"__name__": "example"})


@pytest.mark.parametrize("page", TUTORIALS, ids=name)
def test_a_tutorial_prints_and_draws_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    assert with_output(text) == text, "run: python -m benchmarks.pictures"
    assert (tmp_path / f"{page.stem}.png").exists()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_benchmark_loads_and_the_manual_names_only_those():
    parts = {
        each.name: import_module(f"benchmarks.suites.{each.name}").PARTS
        for each in iter_modules(suites.__path__)
    }
    known = {*parts, *(f"{suite}.{part}" for suite in parts for part in parts[suite])}
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert {*" ".join(re.findall(r"python -m benchmarks ([a-z][\w. ]*)", text)).split()} <= known
