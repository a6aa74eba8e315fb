import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from demoweigh.atomic import refuse_overlap, staged_directory, staged_file
from demoweigh.errors import InputError


def test_a_failed_job_leaves_the_earlier_output_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged_file(tmp_path / "out") as draft:
        draft.write_text("new")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out", "old")]


def test_a_folder_is_replaced_only_when_it_holds_the_jobs_own_files(tmp_path):
    out = tmp_path / "out"
    for text in ("first", "second"):
        with staged_directory(out, replaceable=["result"]) as draft:
            (draft / "result").write_text(text)
    (out / "notes").write_text("mine")
    with pytest.raises(InputError, match="notes"), staged_directory(out, replaceable=["result"]):
        pass
    assert (out / "result").read_text() == "second"


@pytest.mark.parametrize("out", ["data", "data/inside", ".", "link/inside"])
def test_an_output_may_not_overlap_an_input(tmp_path, out):
    (tmp_path / "data").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "data")
    with pytest.raises(InputError, match="overlaps"):
        refuse_overlap(tmp_path / out, [tmp_path / "data"])


WRITER = """
import pathlib, sys
from demoweigh.atomic import staged_directory

with staged_directory(pathlib.Path(sys.argv[1])) as draft:
    print(draft, flush=True)
    sys.stdin.read()
"""


def test_a_draft_is_cleared_once_its_writer_is_dead_and_not_before(tmp_path):
    def write():
        with staged_directory(tmp_path / "out [1]", replaceable=["result"]):
            pass

    (tmp_path / ".out [1].mine.partial").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "out [1]"], **pipes) as writer:
        draft = Path(writer.stdout.readline().strip())
        write()
        assert draft.is_dir()
        writer.kill()
    write()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".out [1].mine.partial", "out [1]"]


@pytest.mark.parametrize("killed", [False, True])
def test_a_stop_between_the_two_renames_keeps_the_earlier_folder(tmp_path, monkeypatch, killed):
    out, rename = tmp_path / "place/out", Path.rename
    out.mkdir(parents=True)
    (out / "labels").write_text("mine")

    def stopping(path, target):
        if path.name == "new":
            shutil.copytree(out.parent, tmp_path / "left")
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", stopping)
    with pytest.raises(KeyboardInterrupt), staged_directory(out, replaceable=["labels"]):
        pass
    if killed:
        out = tmp_path / "left/out"
        with pytest.raises(InputError, match="already exists"), staged_directory(out):
            pass
    assert (list(out.parent.iterdir()), (out / "labels").read_text()) == ([out], "mine")
