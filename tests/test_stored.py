"""What an earlier release wrote still opens, and what a later one writes is refused by its version."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import demoweigh
from demoweigh import InputError, Weights
from demoweigh.api.matching import matched
from tests.bad_input.edits import Record, edited
from tests.curation.samples import hashes
from tests.stored import samples
from tests.stored.samples import stored  # noqa: F401

pytestmark = pytest.mark.usefixtures("stored")


def test_a_collected_set_and_its_weights():
    dataset, weights = matched("collected", "audit")
    assert (len(dataset), dataset.steps, dataset.env["id"]) == (3, 113, "PMObstacle-v0")
    assert_allclose(dataset.states[:2], [[0.1, 0.1], [0.15235896, 0.13314807]])
    assert weights.values.tolist() == pq.read_table("audit/weights.parquet")["weight"].to_pylist()


def test_an_audit_is_curated_and_a_curated_set_has_its_weights():
    again = samples.curate("again")
    dataset, weights = matched("curated", "curated")
    assert (dataset.steps, dataset.fingerprint) == (79, again.manifest.dataset.fingerprint)
    assert_allclose(weights.values, again.weights.values)


def test_a_policy_acts_as_it_did_and_its_run_is_finished():
    before = hashes(Path("bc-run"))
    actions = demoweigh.load_policy("bc-run")(demoweigh.load("collected").states[:2])
    assert_allclose(actions, [[0.7533779, 0.42052808], [0.7321396, 0.44118345]], rtol=1e-5)
    assert demoweigh.evaluate("bc-run/checkpoints/250.safetensors", 2).env == "PMObstacle-v0"
    assert [row["steps"] for row in samples.train_bc().log] == [250, 500]
    assert hashes(Path("bc-run")) == before


def test_an_unfinished_run_resumes():
    earlier = Record(Path("wgail-run/state.safetensors")).value["log"]
    run = samples.train_wgail()
    assert [row["steps"] for row in earlier] == [126, 250]
    assert [row["seconds"] for row in run.log[:2]] == [row["seconds"] for row in earlier]
    assert run.log[2]["steps"] > 250 and run.log[-1]["steps"] >= 512
    assert len(Weights.load(run.path).values_for(demoweigh.load("collected"))) == 113


def test_a_study_reuses_its_cells():
    cells, table = hashes(Path("study/cells")), Path("study/study.csv").read_text()
    [row] = samples.study().rows.values()
    assert (row.overall.mean, row.state_similarity) == (20, 0.056512)
    assert (hashes(Path("study/cells")), Path("study/study.csv").read_text()) == (cells, table)


@pytest.mark.parametrize(
    ("pattern", "place", "use"),
    [
        ("audit/audit.json", (), lambda: samples.curate("again")),
        ("curated/manifest.json", (), lambda: matched("curated", "curated")),
        ("collected/data/metadata.json", ("demoweigh",), lambda: demoweigh.load("collected")),
        ("bc-run/config.json", (), samples.train_bc),
        ("bc-run/state.safetensors", (), samples.train_bc),
        ("bc-run/policy.safetensors", (), lambda: demoweigh.evaluate("bc-run")),
        ("study/cells/3_*", (), samples.study),
    ],
)
def test_a_newer_version_is_refused_whatever_else_it_holds(pattern, place, use):
    record = Record(next(Path().glob(pattern)))
    record.write(edited(record.value, place, {"format_version": 2}))
    before = hashes(Path())
    with pytest.raises(InputError, match=r"newer demoweigh\. Upgrade"):
        use()
    assert hashes(Path()) == before


def test_newer_weights_are_refused():
    table = pq.read_table("audit/weights.parquet").select(["step"])
    pq.write_table(table.replace_schema_metadata({"format_version": "2"}), "audit/weights.parquet")
    with pytest.raises(InputError, match=r"newer demoweigh\. Upgrade"):
        samples.train_bc("again")
