from pathlib import Path

from partita.indices.listing import cited, with_tables
from partita.indices.registry import all_indices, by_name
from partita.indices.sources import SOURCES


def test_the_manual_s_tables_are_the_registry_s():
    docs = Path(__file__).resolve().parents[2] / "docs"
    text = "".join((docs / name).read_text("utf-8") for name in ("indices.md", "sweep.md"))
    assert with_tables(text) == text, (
        "run: python -m partita.indices.listing docs/{indices,sweep}.md"
    )
    assert all(f"`{name}`" in text for name in by_name())


def test_each_index_has_a_source_but_for_textbook_ones():
    assert {name for each in SOURCES for name in each.indices.split()} <= by_name().keys()
    uncited = {entry.name for entry in all_indices() if not cited(entry)}
    assert uncited == {"j_b", "j_b2"}
