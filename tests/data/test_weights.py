import numpy as np
import pyarrow.parquet as pq
import pytest

from demoweigh import Dataset, InputError, Weights


@pytest.fixture
def dataset():
    return Dataset.from_arrays(
        np.arange(10.0).reshape(5, 2), np.ones(5), episode_ends=[2, 5], ids=["é", "=1"]
    )


def test_the_file_has_a_row_a_step_with_mean_one(dataset, tmp_path):
    Weights.of(dataset, [0, 1, 2, 3, 4]).save(tmp_path / "weights.parquet")
    assert pq.read_table(tmp_path / "weights.parquet").to_pydict() == {
        "episode": ["é", "é", "=1", "=1", "=1"],
        "step": [0, 1, 0, 1, 2],
        "weight": [0.0, 0.5, 1.0, 1.5, 2.0],
    }
    assert Weights.load(tmp_path).values_for(dataset).tolist() == [0.0, 0.5, 1.0, 1.5, 2.0]


def test_effective_sample_size(dataset):
    assert Weights.of(dataset, [1, 1, 0, 0, 0]).effective_sample_size == pytest.approx(2)


@pytest.mark.parametrize("values", [[0] * 5, [1, 1, 1, 1, -1], [1, 1, 1, 1, np.nan], [1, 1], np.ones((5, 1))])
def test_unusable_weights_are_refused(dataset, values):
    with pytest.raises(InputError):
        Weights.of(dataset, values)


def test_weights_of_changed_data_are_refused(dataset):
    changed = Dataset.from_arrays(dataset.states, [1, 1, 1, 1, 1.01], episode_ends=[2, 5], ids=dataset.ids)
    with pytest.raises(InputError, match="other data"):
        Weights.of(dataset, np.ones(5)).values_for(changed)


def test_newer_damaged_and_reordered_files_are_refused(dataset, tmp_path):
    file = tmp_path / "weights.parquet"
    Weights.of(dataset, [0, 1, 2, 3, 4]).save(file)
    table = pq.read_table(file)
    pq.write_table(table.replace_schema_metadata({"format_version": "2"}), file)
    with pytest.raises(InputError, match="newer"):
        Weights.load(file)
    pq.write_table(table.sort_by([("weight", "descending")]), file)
    with pytest.raises(InputError, match="order"):
        Weights.load(file)
    pq.write_table(table.take([2, 3, 4, 0, 1]), file)
    with pytest.raises(InputError, match="other data"):
        Weights.load(file).values_for(dataset)
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match="not a usable"):
        Weights.load(file)
