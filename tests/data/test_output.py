from pathlib import Path

import pytest

from partita.data.output import written_together

NAMES = ["a", "b"]


def write(folder, text, overwrite=True, meanwhile=lambda: None, inputs=()):
    with written_together(folder, NAMES, overwrite, inputs) as drafts:
        for name in NAMES:
            (drafts / name).write_text(text)
        meanwhile()


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def interrupt():
    raise KeyboardInterrupt


def test_other_files_are_left_alone(tmp_path):
    (tmp_path / "mine").write_text("kept")
    write(tmp_path, "old")
    write(tmp_path, "new")
    assert contents(tmp_path) == {"a": "new", "b": "new", "mine": "kept"}


def test_an_interrupted_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "deep" / "out", "new", meanwhile=interrupt)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("failing_move", range(4))
def test_a_failure_at_any_move_leaves_the_earlier_set(tmp_path, monkeypatch, failing_move):
    write(tmp_path, "old")
    moves, replace = iter(range(99)), Path.replace

    def faulty(source, target):
        return interrupt() if next(moves) == failing_move else replace(source, target)

    monkeypatch.setattr(Path, "replace", faulty)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, "new")
    assert contents(tmp_path) == {"a": "old", "b": "old"}


def test_of_two_runs_at_once_the_first_to_finish_stays(tmp_path):
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write(tmp_path, "slow", False, meanwhile=lambda: write(tmp_path, "quick", False))
    assert contents(tmp_path) == {"a": "quick", "b": "quick"}


def test_refusals_come_before_the_work(tmp_path):
    write(tmp_path, "old")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write(tmp_path, "new", False, interrupt)
    with pytest.raises(FileExistsError, match="is the input"):
        write(tmp_path, "new", True, interrupt, [(tmp_path / "b").stat()])
