from pathlib import Path

from partita.indices.listing import with_tables
from partita.indices.registry import by_name


def test_the_manual_s_tables_are_the_registry_s():
    docs = Path(__file__).resolve().parents[2] / "docs"
    text = "".join((docs / name).read_text("utf-8") for name in ("indices.md", "sweep.md"))
    assert with_tables(text) == text, (
        "run: python -m partita.indices.listing docs/{indices,sweep}.md"
    )
    assert all(f"`{name}`" in text for name in by_name())
