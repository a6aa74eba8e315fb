import numpy as np

from demoweigh import Dataset
from demoweigh.quality.display.bands import PHASES, usual_bands


def bands_of(signals, tasks=None, keep_from=None):
    dataset = Dataset.from_arrays(signals, signals, tasks=tasks)
    return usual_bands(dataset, [dataset.states[:, 0]], np.array(keep_from or [0] * len(signals)))


def level(value):
    return np.full(10, float(value))


def test_in_a_small_set_an_episode_has_no_part_in_its_own_band():
    bands = bands_of([level(1), level(2), level(np.nan), level(100)])
    assert bands.edges[bands.index[3], 0, :, 0].tolist() == [1, 2]
    assert bands.edges[bands.index[0], 0, :, 0].tolist() == [2, 100]


def test_each_large_task_has_its_own_deciles_and_a_rare_one_those_of_all():
    values = [*range(30), *range(100, 110), 500]
    bands = bands_of([level(v) for v in values], ["a"] * 30 + ["b"] * 10 + ["c"])
    assert bands.edges[bands.index[[0, 30, 40]], 0, :, 7].tolist() == [[3, 26], [101, 108], [4, 106]]


def test_episodes_are_aligned_after_their_idle_starts():
    ramp = np.arange(float(PHASES))
    bands = bands_of([ramp, np.append(np.zeros(30), ramp), ramp], keep_from=[0, 30, 0])
    assert (bands.edges[bands.index[0], 0] == ramp).all()


def test_a_lone_episode_has_no_band():
    assert np.isnan(bands_of([level(1)]).edges).all()
