from itertools import chain, islice, repeat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demoweigh.errors import InputError
from demoweigh.integrations.sampler import WeightedFrameSampler

WEIGHTS = np.random.default_rng(0).exponential(size=101) * (np.arange(101) % 5 > 0)


def stream(sampler, count):
    return list(islice(chain.from_iterable(repeat(sampler)), count))


@given(
    st.lists(st.sampled_from([0, 1e-3, 0.3, 1, 7]), min_size=1, max_size=60).filter(any), st.integers(0, 99)
)
def test_an_epoch_holds_each_frame_its_expected_number_of_times_rounded(weights, seed):
    counts = np.bincount(list(WeightedFrameSampler(weights, seed=seed)), minlength=len(weights))
    expected = np.array(weights) / np.mean(weights)
    assert counts.sum() == len(weights)
    assert (np.abs(counts - expected) < 1).all()
    assert not counts[expected == 0].any()


def test_rounding_evens_out_over_epochs():
    counts = np.bincount(stream(WeightedFrameSampler(WEIGHTS), 2000 * 101), minlength=101)
    np.testing.assert_allclose(counts / 2000, WEIGHTS / WEIGHTS.mean(), atol=0.04)


def test_equal_weights_are_a_plain_shuffle():
    order = list(WeightedFrameSampler(np.full(500, 0.1)))
    assert sorted(order) == list(range(500))
    assert abs(np.corrcoef(order, range(500))[0, 1]) < 0.15


def test_copies_of_a_frame_are_spread_over_the_epoch():
    order = np.array(list(WeightedFrameSampler([4.0] * 250 + [0.0] * 750)))
    assert (order[1:] == order[:-1]).mean() < 0.02


def test_only_the_listed_indices_are_drawn_each_by_its_own_weight():
    assert sorted(WeightedFrameSampler([9, 1, 9, 0, 2], indices=[1, 3, 4])) == [1, 4, 4]


def test_the_order_depends_on_the_seed_and_the_epoch_alone():
    sampler, jumper = WeightedFrameSampler(WEIGHTS, seed=3), WeightedFrameSampler(WEIGHTS, seed=3)
    first, second = list(sampler), list(sampler)
    jumper.set_epoch(1)
    assert list(jumper) == second != first
    assert list(WeightedFrameSampler(WEIGHTS, seed=4)) not in (first, second)


def test_ranks_share_one_epoch_in_equal_parts():
    shares = [list(WeightedFrameSampler(WEIGHTS, rank=rank, world_size=3)) for rank in range(3)]
    counts = np.bincount(np.concatenate(shares), minlength=101)
    assert [len(share) for share in shares] == [34] * 3
    assert (np.abs(counts - 102 * WEIGHTS / WEIGHTS.sum()) < 1).all()


@pytest.mark.parametrize("used", [0, 7, 51, 130])
def test_a_resumed_run_continues_frame_for_frame(used):
    whole, stopped, restored = (WeightedFrameSampler(WEIGHTS, rank=1, world_size=2) for _ in range(3))
    stopped.resume_after(used)
    restored.load_state_dict(stopped.state_dict())
    restored.set_epoch(used // 51)
    assert stream(restored, 200) == stream(stopped, 200) == stream(whole, used + 200)[used:]


@pytest.mark.parametrize("batch_size", [None, 8])
def test_torchs_loader_takes_one_epoch_a_pass(batch_size):
    from torch.utils.data import DataLoader

    loader = DataLoader(range(101), batch_size, sampler=WeightedFrameSampler(WEIGHTS))
    drawn = np.hstack([*loader, *loader])
    assert drawn.tolist() == stream(WeightedFrameSampler(WEIGHTS), 202)


@pytest.mark.parametrize(
    "arguments",
    [
        {"weights": [1, np.nan]},
        {"weights": [1, -1]},
        {"weights": [[1], [2]]},
        {"weights": []},
        {"weights": [0, 1], "indices": [0]},
        {"weights": [1, 1], "indices": [-1]},
        {"weights": [1, 1], "indices": [2]},
        {"weights": [1, 1], "rank": 2, "world_size": 2},
        {"weights": [1, 1], "seed": -1},
    ],
)
def test_unusable_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        WeightedFrameSampler(**arguments)
