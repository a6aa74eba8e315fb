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
