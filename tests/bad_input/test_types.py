"""Columns of the wrong type or shape, in each kind of container."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from demoweigh import InputError, audit, load
from tests.formats import builders as built
from tests.formats.builders import LENGTHS, actions, flat, rewards, states

CHANGES = {
    "text": lambda values: np.full(values.shape, b"text"),
    "complex": lambda values: values * 1j,
    "records": lambda values: np.zeros(len(values), "f4,i4"),
    "empty": lambda values: values[:0],
    "short": lambda values: values[:-2],
    "no width": lambda values: np.zeros((len(values), 0)),
    "one value": lambda values: values.flat[0],
    "half": lambda values: values.astype("f2"),
    "big-endian": lambda values: values.astype(">f8"),
}


def parquet(folder, **columns):
    table = pa.table({key: pa.array(values.tolist()) for key, values in columns.items()})
    pq.write_table(table, folder / "set.parquet")
    return folder / "set.parquet"


CASES = [(write, change) for write in (built.npz, built.flat_hdf5) for change in CHANGES]
CASES += [(parquet, change) for change in ("text", "no width")]


@pytest.mark.parametrize("key", ["observations", "actions", "rewards", "episode"])
@pytest.mark.parametrize(("write", "change"), CASES)
def test_the_steps_are_right_or_the_fault_is_named(tmp_path, key, write, change):
    columns = {"observations": flat(states), "actions": flat(actions), "rewards": flat(rewards)}
    columns["episode"] = np.repeat(np.arange(12), LENGTHS)
    path = write(tmp_path, **columns | {key: CHANGES[change](columns[key])})
    try:
        dataset = load(path)
    except InputError as error:
        assert path.name in str(error) and change not in ("half", "big-endian")
        return
    assert_array_equal(dataset.states, flat(states))
    assert_array_equal(dataset.actions, flat(actions))
    one_name = key == "episode" and change in ("text", "records")
    assert dataset.lengths.tolist() == LENGTHS or dataset.findings or one_name
    assert key != "rewards" or not audit(dataset).crashed
